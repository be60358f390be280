import { posix } from 'node:path';
import { ancestors } from '../common/paths.js';
import type { Base } from '../git/base.js';
import { type Changes, contentOf, type Dropped, type FileChange, only } from '../types/draft.js';
import { isTest, type Protection } from './protection.js';
import { standsInFor } from './stand-ins.js';

export interface Guard {
  base: Base;
  confinement: { dir: string };
  protection: Protection;
  isLifted: (path: string) => boolean;
}

/** Takes out of a writer's changes all that it may not make. */
export function dropProtected(
  { base, confinement, protection, isLifted }: Guard,
  raw: Changes,
): { kept: Changes; dropped: Dropped[] } {
  const reasons = new Map<string, string>();
  const disguised = disguises(base, raw, confinement.dir);
  for (const change of raw.files) {
    const reason = protection(change.path) ?? (isLifted(change.path) ? null : disguised(change));
    if (reason) reasons.set(change.path, reason);
  }
  // A file cannot take the place of a folder that keeps protected files, nor a folder that of a protected file.
  const staying = new Set(
    raw.files.flatMap(({ path, file }) => (!file && reasons.has(path) ? [path.toLowerCase()] : [])),
  );
  const stayingFolders = new Set([...staying].flatMap(ancestors));
  for (const { path, file } of raw.files) {
    if (!file || reasons.has(path)) continue;
    const folded = path.toLowerCase();
    const collides = stayingFolders.has(folded) || ancestors(folded).some((folder) => staying.has(folder));
    if (collides) reasons.set(path, 'it would replace a protected path');
  }
  const dropped = [...reasons]
    .map(([path, reason]) => ({ path, reason }))
    .toSorted((a, b) => (a.path < b.path ? -1 : 1));
  return { kept: only(raw, ({ path }) => !reasons.has(path)), dropped };
}

const MODULE = /(\/(index|__init__))?\.([cm]?[jt]sx?|json|py)$/;
const NEVER_IMPORTED = /\.(test|spec)\.\w+$/;

/** New files that look like welcome tests, but decide how the existing tests run. */
function disguises(base: Base, raw: Changes, dir: string): (change: FileChange) => string | null {
  let helpers: Set<string> | undefined;
  let standsIn: ((path: string) => boolean) | undefined;
  const helperNames = (): Set<string> => {
    const paths = [...base.files.keys()].filter((path) => MODULE.test(path) && !NEVER_IMPORTED.test(path));
    return new Set(paths.filter(isTest).map((path) => path.replace(MODULE, '')));
  };
  return ({ path, file }) => {
    if (!file || base.files.has(path) || !isTest(path)) return null;
    const text = (): string => Buffer.from(contentOf(raw, file.blob)).toString();
    if (path.endsWith('_test.go') && /\bTestMain\b/.test(text()))
      return 'a new TestMain decides how the existing tests run';
    if (posix.basename(path) === '__init__.py' && text().trim() !== '') {
      const folder = `${posix.dirname(path)}/`;
      if ([...base.files.keys()].some((one) => one.startsWith(folder)))
        return 'Python would run it before the existing tests';
    }
    standsIn ??= standsInFor([...base.files.keys(), ...raw.files.map((change) => change.path)], dir);
    if (standsIn(path)) return 'the tests would load it in place of the code of that name';
    const shadows = (helpers ??= helperNames()).has(path.replace(MODULE, ''));
    return shadows ? 'the existing tests would import it in place of their own file' : null;
  };
}
