import { ancestors } from '../../common/paths.js';
import { isTest } from './test-names.js';

const PYTHON = /(\/__init__)?\.py$/;
const JVM = /^(.*\/)?src\/(main|test)\/(?:java|kotlin|scala|groovy)\/(.+)\.(?:java|kt|scala|groovy)$/;

/** Whether a new file among the tests would be loaded in place of the code in `paths`. Test folders are searched first. */
export function standsInFor(paths: string[], dir: string): (path: string) => boolean {
  const roots = ['', 'src/', ...(dir ? [`${dir}/`, `${dir}/src/`] : [])];
  const code = paths.filter((path) => PYTHON.test(path) && !isTest(path)).map((path) => path.replace(PYTHON, ''));
  const names = code.flatMap((path) =>
    roots.flatMap((root) => (path.startsWith(root) ? [path.slice(root.length)] : [])),
  );
  const modules = new Set(names.flatMap((name) => [name, ...ancestors(name)]).filter((name) => name !== '__init__'));
  const classes = new Set(paths.map((path) => classOf(path, 'main')));

  return (path) => {
    if (PYTHON.test(path)) {
      const name = path.replace(PYTHON, '');
      return ancestors(name).some((folder) => isTest(`${folder}/a.py`) && modules.has(name.slice(folder.length + 1)));
    }
    const name = classOf(path, 'test');
    return name !== null && classes.has(name);
  };
}

/** A class with its project, in whichever language. `package-info` and `module-info` are none. */
function classOf(path: string, sourceSet: 'main' | 'test'): string | null {
  const [, project = '', set, name = ''] = JVM.exec(path) ?? [];
  return set === sourceSet && !name.endsWith('-info') ? `${project}:${name}` : null;
}
