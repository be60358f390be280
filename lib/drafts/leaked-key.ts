import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { secretsIn } from '../commands/secrets.js';
import type { Base } from '../git/base.js';
import { type Changes, contentOf } from '../types/draft.js';

/** A variable whose value a draft brings into a file. One that the file held already, such as a publishable key, is no leak. */
export function leakedKey(base: Base, changes: Changes, env: NodeJS.ProcessEnv): { name: string; path: string } | null {
  const keys = secretsIn(env, 20);
  const heldBefore = (path: string, value: string): boolean =>
    base.files.get(path)?.mode.startsWith('100') === true &&
    readFileSync(join(base.template.dir, 'work', path)).includes(value);
  for (const { path, file } of keys.length > 0 ? changes.files : []) {
    if (!file) continue;
    const content = Buffer.from(contentOf(changes, file.blob));
    const key = keys.find(({ value }) => content.includes(value) && !heldBefore(path, value));
    if (key) return { name: key.name, path };
  }
  return null;
}
