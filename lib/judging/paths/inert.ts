import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import { type Changes, contentOf, type FileChange } from '../../workspace/draft.js';
import { type Base, textInBase } from '../../workspace/git/base.js';

// Some edits of a manifest only describe the package. An installer fetches and runs nothing for them.

const DESCRIBING = new Set(
  'version description keywords license author contributors homepage repository bugs funding files main module types exports'.split(
    ' ',
  ),
);

const OBJECT = z.record(z.string(), z.unknown());
const LOCKFILE = z.looseObject({ packages: z.record(z.string(), OBJECT) });

/** Only at the root, since a workspace's version decides whether another one takes it, or a registry's of that name. */
export function onlyDescribes(base: Base, changes: Changes, { path, file }: FileChange): boolean {
  if (!['package.json', 'package-lock.json'].includes(path) || file?.mode !== '100644') return false;
  const texts = [textInBase(base, path), Buffer.from(contentOf(changes, file.blob)).toString()];
  try {
    const [before, after] = texts.map((text) => whatIsInstalled(path, JSON.parse(text)));
    return isDeepStrictEqual(before, after);
  } catch {
    // What cannot be read may do anything.
    return false;
  }
}

function whatIsInstalled(path: string, json: unknown): object {
  if (path === 'package.json') return withoutDescription(OBJECT.parse(json));
  const { packages, ...rest } = LOCKFILE.parse(json);
  return { ...withoutDescription(rest), packages: { ...packages, '': withoutDescription(packages[''] ?? {}) } };
}

function withoutDescription(fields: Record<string, unknown>): object {
  return Object.fromEntries(Object.entries(fields).filter(([key]) => !DESCRIBING.has(key)));
}
