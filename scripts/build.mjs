// Compiles the sources into dist/, bundles the CLI, the worker, the workflow and the dashboard's page, and stamps the build.
import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { root, sourceHash } from './sources.mjs';

const dist = join(root, 'dist');
const stamp = join(dist, 'build.json');
const id = sourceHash();
const packageFile = (name, file) => join(dirname(createRequire(import.meta.url).resolve(`${name}/package.json`)), file);

if (!existsSync(stamp) || JSON.parse(readFileSync(stamp, 'utf8')).id !== id) {
  if (!existsSync(join(root, 'node_modules/typescript'))) {
    console.error('The build needs the development dependencies. Run `npm install --include=dev` first.');
    process.exit(1);
  }
  rmSync(dist, { recursive: true, force: true });
  execFileSync(process.execPath, [packageFile('typescript', 'bin/tsc')], { cwd: root, stdio: 'inherit' });
  await (await import('./bundle.mjs')).bundlePrograms(dist);
  chmodSync(join(dist, 'cli/main.js'), 0o755);

  // Prebuilt, because a worker starts three times faster from it, and the bundler skips what is under node_modules.
  const { bundleWorkflowCode, DefaultLogger } = await import('@temporalio/worker');
  const workflowsPath = join(dist, 'workflows/index.js');
  const { code } = await bundleWorkflowCode({ workflowsPath, logger: new DefaultLogger('WARN') });
  writeFileSync(join(dist, 'workflow-bundle.js'), code);

  const { build } = await import('esbuild');
  await build({
    entryPoints: ['main.tsx', 'icon.svg'].map((name) => join(root, 'dashboard/page', name)),
    outdir: join(dist, 'dashboard/page'),
    loader: { '.svg': 'copy' },
    bundle: true,
    minify: true,
    format: 'esm',
    target: 'es2023',
    banner: { js: `/*! Includes Preact.\n${readFileSync(packageFile('preact', 'LICENSE'), 'utf8')}*/` },
  });

  // Written last, so that a build which was cut short is made again. A newer one restarts the local worker.
  const schema = readdirSync(join(root, 'migrations')).filter((name) => name.endsWith('.sql')).length;
  writeFileSync(stamp, JSON.stringify({ id, builtAtMs: Date.now(), schema }));
}
