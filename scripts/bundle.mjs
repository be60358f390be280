import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { root } from './sources.mjs';

// Native code, or loaded too rarely to be worth the size.
const EXTERNAL = [
  '@temporalio/activity',
  '@temporalio/testing',
  '@temporalio/worker',
  '@anthropic-ai/sandbox-runtime',
  '@anthropic-ai/sdk',
  '@hono/*',
  'hono',
  'ajv',
  'ajv-formats',
  'node-pg-migrate',
  'pg-native',
  'pino',
  'tinypool',
  'undici',
];

/** For the CommonJS packages in a bundle. */
const REQUIRE =
  "import { createRequire as makeRequire } from 'node:module'; const require = makeRequire(import.meta.url);";
/** As from Node 21 on. Without it, `pg` loads all of `fetch` to tell where it runs. */
const NAVIGATOR = "globalThis.navigator ??= { userAgent: 'Node.js' };";

/** Finding and compiling hundreds of modules is half of the time that a program takes to start. */
export async function bundlePrograms(dist) {
  const bundles = await Promise.all([
    bundle(join(dist, 'cli'), []),
    // Temporal's worker loads the rest of its SDK from disk anyway.
    bundle(join(dist, 'workers'), ['@temporalio/*']),
  ]);
  writeFileSync(join(dist, 'LICENSES.md'), noticesOf(bundles));
}

/** Replaces the folder's main.js. */
async function bundle(outdir, external) {
  const { metafile } = await build({
    absWorkingDir: root,
    entryPoints: [join(outdir, 'main.js')],
    outdir,
    chunkNames: 'chunks/[name]-[hash]',
    allowOverwrite: true,
    bundle: true,
    splitting: true,
    format: 'esm',
    platform: 'node',
    minifyWhitespace: true,
    metafile: true,
    external: [...EXTERNAL, ...external],
    banner: { js: REQUIRE + NAVIGATOR },
  });
  return metafile;
}

function noticesOf(bundles) {
  const inputs = bundles.flatMap((metafile) => Object.keys(metafile.inputs));
  const folders = inputs.flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []);
  const notices = [...new Set(folders)].map((folder) => {
    const { name, license } = JSON.parse(readFileSync(join(root, folder, 'package.json'), 'utf8'));
    const file = readdirSync(join(root, folder)).find((entry) => /^licen[cs]e/i.test(entry));
    return `# ${name}\n\n${file ? readFileSync(join(root, folder, file), 'utf8') : license}`;
  });
  return notices.join('\n\n');
}
