import type { Desk } from './desk.js';

const TOOLS_FOLDER =
  /(^|\/)(node_modules|\.venv|\.tox|__pycache__|\.(\w+_)?cache|\.nyc_output|coverage|htmlcov|dist|target|\.next|\.gradle|[^/]+\.egg-info)\//;
const TOOLS_FILE = /(^|\/)\.(coverage|eslintcache)$|\.(tsbuildinfo|pyc|o|class|log)$/;
const MAX_TOLD = 10;

/** A source file under an ignored folder is a surprise. What a build, a test run or a package manager leaves is not. */
export function worthTelling(desk: Desk, ignored: string[]): string[] {
  const isRoutine = (path: string): boolean =>
    TOOLS_FOLDER.test(path) || TOOLS_FILE.test(path) || desk.isMadeBySetup(path);
  return ignored.filter((path) => !isRoutine(path)).slice(0, MAX_TOLD);
}
