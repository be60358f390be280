import { posix } from 'node:path';
import picomatch from 'picomatch';
import { ancestors } from '../common/paths.js';
import type { Base } from '../git/base.js';

/** Files that mark their folder as a virtualenv or a cache, whatever its name. */
const MARKERS = new Set(['pyvenv.cfg', 'CACHEDIR.TAG']);

/** The new files among `paths` that are by-products of running commands. `reports` are globs from the root. */
export function leftovers(base: Pick<Base, 'files'>, paths: string[], reports: string[]): Set<string> {
  const fresh = paths.filter((path) => !base.files.has(path));
  const marked = new Set(fresh.filter((path) => MARKERS.has(posix.basename(path))).map((path) => posix.dirname(path)));
  if (marked.size > 0)
    for (const path of base.files.keys()) for (const folder of ancestors(path)) marked.delete(folder);
  const isReport = picomatch(reports, { dot: true });
  return new Set(fresh.filter((path) => isReport(path) || ancestors(path).some((folder) => marked.has(folder))));
}
