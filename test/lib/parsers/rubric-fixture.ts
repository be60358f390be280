import { parseRubric } from '../../../lib/rubric/parser/parse.js';
import type { Rubric } from '../../../lib/rubric/rubric.js';

export const KEY = 'ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAcHBwcHBwcHBwcHBwcHBwcHBwcHBwcHBwcHBwcHBwcH';

/** Parses a rubric called r.md, with `files` beside it. */
export function rubricOf(source: string, files: Record<string, string | Uint8Array> = {}): Promise<Rubric> {
  return parseRubric('r.md', Buffer.from(source), async (path) => {
    const content = files[path];
    if (content === undefined) throw Object.assign(new Error('missing'), { code: 'ENOENT' });
    return Buffer.from(content);
  });
}

export function withSettings(settings: string, body = '1. It works.\n'): string {
  return `---\n${settings}\n---\n${body}`;
}
