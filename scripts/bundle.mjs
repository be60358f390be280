import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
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

const COMMON = { absWorkingDir: root, bundle: true, minifyWhitespace: true, metafile: true, platform: 'node' };

/** Finding and compiling hundreds of modules is half of the time that a program takes to start. */
export async function bundlePrograms(dist) {
  const cli = join(dist, 'cli');
  const bundles = await Promise.all([bundleCli(cli), bundleTemporalClient(cli), bundleWorker(join(dist, 'workers'))]);
  writeFileSync(join(dist, 'LICENSES.md'), noticesOf(bundles));
  await compileCli(cli);
}

/** One script, in the form that cli/load-bundle.ts takes. */
async function bundleCli(folder) {
  const { metafile, outputFiles } = await build({
    ...COMMON,
    entryPoints: [join(folder, 'run-program.js')],
    write: false,
    format: 'iife',
    globalName: 'program',
    external: [...EXTERNAL, '@modelcontextprotocol/*', './temporal.cjs'],
    alias: { '@temporalio/client': './temporal.cjs', '@temporalio/common': './temporal.cjs' },
    define: { 'import.meta.url': 'bundleUrl' },
  });
  let code = outputFiles[0].text.replaceAll('await import(', 'await importModule(');
  for (const { path } of Object.values(metafile.outputs).flatMap(({ imports }) => imports))
    code = code.replaceAll(`import("${path}")`, `importModule("${path}")`);
  const left = /(?<![\w.])import\(.{0,80}/.exec(code);
  if (left) throw new Error(`The bundle cannot run this import. Write it as "await import(...)": ${left[0]}`);
  const wrapped = `(require, importModule, bundleUrl) => {"use strict";${code}\nreturn program;}`;
  writeFileSync(join(folder, 'bundle.js'), wrapped);
  return metafile;
}

/** Apart, since it is as large as all the rest, and most commands do without it. */
async function bundleTemporalClient(folder) {
  const contents = "module.exports = { ...require('@temporalio/common'), ...require('@temporalio/client') };";
  const stdin = { contents, resolveDir: root };
  return (await build({ ...COMMON, stdin, outfile: join(folder, 'temporal.cjs') })).metafile;
}

async function compileCli(folder) {
  const { loadBundle, saveCompiled } = await import(pathToFileURL(join(folder, 'load-bundle.js')).href);
  const { program, script } = loadBundle();
  await program.warmUp();
  saveCompiled(script);
}

/** Replaces the folder's main.js. */
async function bundleWorker(outdir) {
  const { metafile } = await build({
    ...COMMON,
    entryPoints: [join(outdir, 'main.js')],
    outdir,
    chunkNames: 'chunks/[name]-[hash]',
    allowOverwrite: true,
    splitting: true,
    format: 'esm',
    // Temporal's worker loads the rest of its SDK from disk anyway.
    external: [...EXTERNAL, '@temporalio/*'],
    // For the CommonJS packages among them.
    banner: {
      js: "import { createRequire as makeRequire } from 'node:module'; const require = makeRequire(import.meta.url);",
    },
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
