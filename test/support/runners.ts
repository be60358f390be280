import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, realpathSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { packagePath } from '../../lib/common/package.js';
import { detect } from '../../lib/rubric/detect/detect.js';
import { forDownloads } from './environment.js';
import { type Files, folder, repository, rubric } from './files.js';
import { PYTHON } from './guard.js';
import { need } from './needs.js';

const OWN_MODULES = realpathSync(packagePath('node_modules'));
const VERSIONS = { jest: '29.7.0', mocha: '10.8.2', c8: '10.1.3', nyc: '17.1.0' };

/** Keeps a project's `npm install` away from any registry. */
export const OFFLINE_NPMRC = 'offline=true\nupdate-notifier=false\naudit=false\nfund=false\n';
/** Borrows the system's pip and pytest, which takes no time and no network. */
export const VIRTUALENV = `${PYTHON} -m venv --system-site-packages --without-pip .venv`;
export const PIP_INSTALL = '.venv/bin/python -m pip install -q --no-index --no-build-isolation';

/** Real test runners, installed once and lent to every project through the worker's PATH. */
export class Runners {
  private readonly dir = folder({ 'package.json': '{}' });
  readonly env = { PATH: `${join(this.dir, 'bin')}:${process.env.PATH}` };

  install(...names: (keyof typeof VERSIONS)[]) {
    const packages = names.map((name) => `${name}@${VERSIONS[name]}`);
    const flags = ['--prefer-offline', '--ignore-scripts', '--no-audit', '--no-fund'];
    const options = { cwd: this.dir, stdio: 'pipe', env: forDownloads() } as const;
    execFileSync('npm', ['install', '--prefix', this.dir, ...flags, ...packages], options);
    mkdirSync(join(this.dir, 'bin'));
    for (const name of names) symlinkSync(join(this.dir, 'node_modules/.bin', name), join(this.dir, 'bin', name));
    symlinkSync(join(OWN_MODULES, 'vitest/vitest.mjs'), join(this.dir, 'bin/vitest'));
  }

  /** A repository with the set-up and the checks that `init` detects, and no reviewer. */
  async project(files: Files, overrides: object = {}): Promise<string> {
    if (Object.keys(files).some((path) => path.endsWith('.py'))) need('python');
    const read = async (path: string) => (path in files ? Buffer.from(files[path]).toString() : null);
    const { setup, checks } = await detect({ files: Object.keys(files), read });
    const bar = rubric({ ...(setup && { setup }), checks, mount: [this.dir, OWN_MODULES], ...overrides });
    return repository({ ...files, 'rubrics/default.md': bar });
  }
}

/** An npm package that exports one value. */
export function tarball(name: string, value: number): Buffer {
  const cwd = folder({
    'package/package.json': JSON.stringify({ name, version: '1.0.0' }),
    'package/index.js': `module.exports = ${value};\n`,
  });
  return execFileSync('tar', ['czf', '-', 'package'], { cwd });
}

/** A Python module whose VALUE is that. pip wants it in a file named NAME-1.0-py3-none-any.whl. */
export function wheel(name: string, value: number): Buffer {
  const info = `${name}-1.0.dist-info`;
  const cwd = folder({
    [`${name}.py`]: `VALUE = ${value}\n`,
    [`${info}/METADATA`]: `Metadata-Version: 2.1\nName: ${name}\nVersion: 1.0\n`,
    [`${info}/WHEEL`]: 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n',
    [`${info}/RECORD`]: '',
  });
  execFileSync(need('python'), ['-m', 'zipfile', '-c', 'out.whl', `${name}.py`, info], { cwd });
  return readFileSync(join(cwd, 'out.whl'));
}
