import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { root } from './sources.mjs';

// Native code, or loaded too rarely to be worth the size.
const EXTERNAL = [
  '@temporalio/activity',
  '@temporalio/testing',
  '@temporalio/worker',
  '@anthropic-ai/sdk',
  '@clack/*',
  '@hono/*',
  'hono',
  'ajv',
  'ajv-formats',
  'node-pg-migrate',
  'pg-native',
  'pino',
  'undici',
];

/** Finding and compiling hundreds of modules is half of the time that a program takes to start. */
export async function bundlePrograms(dist) {
  await bundle(join(dist, 'cli'), EXTERNAL);
  // Temporal's worker loads the rest of its SDK from disk anyway.
  await bundle(join(dist, 'workers'), [...EXTERNAL, '@temporalio/*']);
}

/** Replaces the folder's main.js with a bundle. */
async function bundle(outdir, external) {
  const { metafile } = await build({
    entryPoints: [join(outdir, 'main.js')],
    absWorkingDir: root,
    outdir,
    chunkNames: 'chunks/[name]-[hash]',
    allowOverwrite: true,
    bundle: true,
    splitting: true,
    minifyWhitespace: true,
    metafile: true,
    format: 'esm',
    platform: 'node',
    external,
    // For the CommonJS packages among them.
    banner: {
      js: "import { createRequire as makeRequire } from 'node:module'; const require = makeRequire(import.meta.url);",
    },
  });

  const folders = Object.keys(metafile.inputs).flatMap(
    (path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? [],
  );
  const notices = [...new Set(folders)].map((folder) => {
    const { name, license } = JSON.parse(readFileSync(join(root, folder, 'package.json'), 'utf8'));
    const file = readdirSync(join(root, folder)).find((entry) => /^licen[cs]e/i.test(entry));
    return `# ${name}\n\n${file ? readFileSync(join(root, folder, file), 'utf8') : license}`;
  });
  writeFileSync(join(outdir, 'chunks/LICENSES.md'), notices.join('\n\n'));
}
