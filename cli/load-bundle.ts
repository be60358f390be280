import { createRequire } from 'node:module';
import { Script } from 'node:vm';

const require = createRequire(import.meta.url);
// Importing it would load the streams and promises that it otherwise leaves until they are used.
const { existsSync, readFileSync } = require('node:fs') as typeof import('node:fs');

type Program = typeof import('./run-program.js');
/** What scripts/bundle.mjs wraps the bundle in. A script has no `import()` or `import.meta` of its own. */
type Wrapper = (require: NodeJS.Require, importModule: (name: string) => Promise<unknown>, url: string) => Program;

/** Compiled code suits only the Node that made it, and a package may be installed under another. */
export const COMPILED = new URL(`bundle-${process.version}-${process.platform}-${process.arch}.cache`, import.meta.url);

/** Loads the bundled command line with the code that the build compiled for it, which is a third of `check`'s time. */
export function loadBundle(): { program: Program; script: Script } {
  const filename = require.resolve('./bundle.js');
  const cachedData = existsSync(COMPILED) ? readFileSync(COMPILED) : undefined;
  const script = new Script(readFileSync(filename, 'utf8'), { filename, cachedData });
  const wrapper = script.runInThisContext() as Wrapper;
  return { program: wrapper(require, (name) => import(name), import.meta.url), script };
}
