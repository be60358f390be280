import { posix } from 'node:path';
import type { Base } from '../../git/base.js';
import { type Changes, contentOf, type FileChange } from '../../types/draft.js';
import { standsInFor } from './stand-ins.js';
import { isTest } from './test-names.js';

const MODULE = /(\/(index|__init__))?\.([cm]?[jt]sx?|json|py)$/;
const NEVER_IMPORTED = /\.(test|spec)\.\w+$/;

/** New files that look like welcome tests, but decide how the existing tests run. */
export function disguises(base: Base, raw: Changes, dir: string): (change: FileChange) => string | null {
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
