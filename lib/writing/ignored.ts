import type { WorkingCopy } from './desk.js';

const CACHE =
  /(^|\/)(\.venv|\.tox|__pycache__|\.(\w+_)?cache|[^/]+\.egg-info|node_modules\/\.[^/]+)\/|\.(pyc|o|class)$/;
const OUTPUT =
  /(^|\/)(node_modules|\.nyc_output|coverage|htmlcov|dist|target|\.next|\.gradle)\/|(^|\/)\.(coverage|eslintcache)$|\.(tsbuildinfo|log)$/;
const AMONG_SOURCE = /(^|\/)(src|lib|tests?|__tests__|spec|fixtures)(\/|$)/;
const MAX_TOLD = 10;

/**
 * The ignored files to warn of: those that look like source, and not like the output of a build, test run or install.
 */
export function notableIgnored(workingCopy: WorkingCopy, ignored: string[]): string[] {
  const isRoutine = (path: string): boolean => CACHE.test(path) || isOutput(path) || workingCopy.isMadeBySetup(path);
  return ignored.filter((path) => !isRoutine(path)).slice(0, MAX_TOLD);
}

/** `src/dist/a.js` and `test/fixture.log` only have the names of output. */
function isOutput(path: string): boolean {
  const found = OUTPUT.exec(path);
  return found !== null && !AMONG_SOURCE.test(path.slice(0, found.index));
}
