import { createRequire } from 'node:module';
import { Script } from 'node:vm';

const require = createRequire(import.meta.url);
// Importing them would load the parts that they otherwise leave until those are used.
const { createHash } = require('node:crypto') as typeof import('node:crypto');
const { existsSync, readFileSync, writeFileSync } = require('node:fs') as typeof import('node:fs');

type Program = typeof import('./run-program.js');
/** What scripts/bundle.mjs wraps the bundle in. A script has no `import()` or `import.meta` of its own. */
type Wrapper = (require: NodeJS.Require, importModule: (name: string) => Promise<unknown>, url: string) => Program;

const BUNDLE = require.resolve('./bundle.js');
/** Compiled code suits only the Node that made it, and a package may be installed under another. */
const COMPILED = new URL(`bundle-${process.version}-${process.platform}-${process.arch}.cache`, import.meta.url);
const CHECKSUM_BYTES = 20;

/** Loads the bundled command line with the code that the build compiled for it, which is a third of `check`'s time. */
export function loadBundle(): { program: Program; script: Script } {
  const source = readFileSync(BUNDLE);
  const script = new Script(source.toString(), { filename: BUNDLE, cachedData: readCompiled(source) });
  const wrapper = script.runInThisContext() as Wrapper;
  return { program: wrapper(require, (name) => import(name), import.meta.url), script };
}

export function saveCompiled(script: Script): void {
  const code = script.createCachedData();
  writeFileSync(COMPILED, Buffer.concat([checksumOf(readFileSync(BUNDLE), code), code]));
}

function readCompiled(source: Buffer): Buffer | undefined {
  if (!existsSync(COMPILED)) return undefined;
  const saved = readFileSync(COMPILED);
  const code = saved.subarray(CHECKSUM_BYTES);
  return checksumOf(source, code).equals(saved.subarray(0, CHECKSUM_BYTES)) ? code : undefined;
}

/** V8 compares lengths alone. It would crash on damaged code, and run the old code of a patched script. */
function checksumOf(source: Buffer, code: Buffer): Buffer {
  return createHash('sha1').update(source).update(code).digest();
}
