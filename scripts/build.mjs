// Compiles the sources into dist/, bundles the workflow, and stamps the build.
import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { root, sourceHash } from './sources.mjs';

const dist = join(root, 'dist');
const stamp = join(dist, 'build.json');
const id = sourceHash();

if (!existsSync(stamp) || JSON.parse(readFileSync(stamp, 'utf8')).id !== id) {
  rmSync(dist, { recursive: true, force: true });
  const tsc = join(dirname(createRequire(import.meta.url).resolve('typescript/package.json')), 'bin/tsc');
  execFileSync(process.execPath, [tsc], { cwd: root, stdio: 'inherit' });
  chmodSync(join(dist, 'cli/main.js'), 0o755);

  // Prebuilt, because a worker starts three times faster from it, and the bundler skips what is under node_modules.
  const { bundleWorkflowCode, DefaultLogger } = await import('@temporalio/worker');
  const workflowsPath = join(dist, 'workflows/index.js');
  const { code } = await bundleWorkflowCode({ workflowsPath, logger: new DefaultLogger('WARN') });
  writeFileSync(join(dist, 'workflow-bundle.js'), code);

  // Written last, so that a build which was cut short is made again. A newer one restarts the local worker.
  writeFileSync(stamp, JSON.stringify({ id, builtAtMs: Date.now() }));
}
