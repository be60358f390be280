import { posix } from 'node:path';
import picomatch from 'picomatch';
import { ancestors } from '../common/paths.js';
import type { Base } from '../git/base.js';

/** A virtualenv and a tool's cache say what they are, whatever their folder is called. */
const MARKERS = new Set(['pyvenv.cfg', 'CACHEDIR.TAG']);

/** The new files among `paths` that came of running things, and are no work. `reports` are globs from the root. */
export function leftovers(base: Pick<Base, 'files'>, paths: string[], reports: string[]): Set<string> {
  const fresh = paths.filter((path) => !base.files.has(path));
  const marked = new Set(fresh.filter((path) => MARKERS.has(posix.basename(path))).map((path) => posix.dirname(path)));
  if (marked.size > 0)
    for (const path of base.files.keys()) for (const folder of ancestors(path)) marked.delete(folder);
  const isReport = picomatch(reports, { dot: true });
  return new Set(fresh.filter((path) => isReport(path) || ancestors(path).some((folder) => marked.has(folder))));
}
