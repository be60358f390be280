import { posix } from 'node:path';
import type { PackageJson } from './node-manager.js';
import { fileRunBy } from './node-runners.js';
import { type Project, readSome } from './project.js';

// node:test also runs without `--test`, as in `node test.js`. Only the file tells that.

const LOADS_NODE_TEST = /(from|require\()\s*['"]node:test['"]/;
const DECLARES_TEST = /^[^\S\r\n]*(await )?(test|it|describe|suite)\(/m;
const LOADS_OWN_FILE = /^(?:import|require\()\s*['"](\.[^'"]+)['"]/gm;

/** The files that a package's scripts hand to `node`, and that declare such tests or load files which do. */
export async function nodeTestsOf(project: Project, { scripts }: PackageJson): Promise<string[]> {
  const named = Object.values(scripts).flatMap((script) => script.split('&&').flatMap((step) => fileRunBy(step) ?? []));
  const fileAt = (path: string): string[] =>
    ['', '.js', '/index.js']
      .map((end) => posix.normalize(path + end))
      .filter((file) => project.files.includes(file))
      .slice(0, 1);
  const found: string[] = [];
  for (const path of new Set(named)) {
    const [file] = fileAt(path);
    if (file === undefined) continue;
    const source = (await project.read(file)) ?? '';
    const loaded = [...source.matchAll(LOADS_OWN_FILE)].flatMap(([, one = '']) => fileAt(posix.join(file, '..', one)));
    const sources = [source, ...(await readSome(project, loaded))];
    if (sources.some((text) => LOADS_NODE_TEST.test(text) && DECLARES_TEST.test(text))) found.push(path);
  }
  return found;
}
