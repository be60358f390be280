// Lets `npm start`, `npm test` and `npm pack` work alone in a fresh clone: installs what is missing, then builds what has changed.
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { root } from './sources.mjs';

const readJson = (path) => JSON.parse(readFileSync(join(root, path), 'utf8'));

const { dependencies, devDependencies } = readJson('package.json');
const { packages } = readJson('package-lock.json');
const isInstalled = (name) => {
  const manifest = `node_modules/${name}/package.json`;
  return existsSync(join(root, manifest)) && readJson(manifest).version === packages[`node_modules/${name}`].version;
};

if (!Object.keys({ ...dependencies, ...devDependencies }).every(isInstalled)) {
  execFileSync('npm', ['ci', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund', '--no-dry-run'], {
    cwd: root,
    stdio: ['ignore', 2, 2],
  });
}
await import('./build.mjs');
