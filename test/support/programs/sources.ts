import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { packagePath } from '../../../lib/common/package.js';
import { shellQuote } from '../../../lib/common/text.js';
import { condaSources, onPath, type Source } from '../../../stack/install.js';
import { forDownloads } from '../environment.js';
import type { Program } from './list.js';

function run(file: string, args: string[], env: NodeJS.ProcessEnv = {}): string {
  const all = { ...process.env, DEBIAN_FRONTEND: 'noninteractive', ...env };
  return execFileSync(file, args, { env: all, encoding: 'utf8', stdio: 'pipe', maxBuffer: 1 << 26 });
}

/** Where a program may come from, best first. Each installs it for the system, or into the `bin` of a folder. */
export function sourcesOf(program: Program): Source[] {
  const hasApt = program.debian.length > 0 && onPath('apt-get', process.env).length > 0;
  const context = { env: process.env, signal: new AbortController().signal, progress: () => {} };
  return [
    ...(hasApt && !program.isApart
      ? [{ name: "the system's packages", install: async () => installForSystem(program) }]
      : []),
    ...(program.conda.length > 0 ? condaSources(program.conda, context) : []),
    ...(hasApt
      ? [{ name: 'packages unpacked for this user', install: async (to: string) => unpack(program, to) }]
      : []),
    ...(program.names[0] === 'chromium' ? [{ name: 'Playwright', install: async (to: string) => download(to) }] : []),
  ];
}

function installForSystem({ debian }: Program) {
  // With -n, sudo never asks for a password.
  const [file, ...before] = process.getuid!() === 0 ? ['apt-get'] : ['sudo', '-n', 'apt-get'];
  run(file, [...before, 'update', '-qq']);
  run(file, [...before, 'install', '-y', '-qq', '--no-install-recommends', ...debian]);
}

/** Needs no root: apt only downloads, into folders of ours. */
function unpack({ names: [name], debian }: Program, to: string) {
  const apt = join(to, 'apt');
  for (const folder of ['apt/lists/partial', 'apt/archives/partial', 'bin', 'lib'])
    mkdirSync(join(to, folder), { recursive: true });
  const settings = [`Dir::State::Lists=${apt}/lists`, `Dir::Cache=${apt}`, 'Debug::NoLocking=1'];
  // Python finds its packages beside itself, so it comes whole, whatever parts of it the system has.
  const isPython = name === 'python3';
  const options = [...settings, ...(isPython ? ['Dir::State::status=/dev/null'] : [])].flatMap((one) => ['-o', one]);
  run('apt-get', [...options, 'update', '-qq']);
  run('apt-get', [
    ...options,
    'install',
    '-y',
    '-qq',
    '--no-install-recommends',
    '--reinstall',
    '--download-only',
    ...debian,
  ]);
  for (const file of readdirSync(join(apt, 'archives')).filter((one) => one.endsWith('.deb')))
    run('dpkg', ['-x', join(apt, 'archives', file), join(to, 'root')]);
  rmSync(apt, { recursive: true });
  if (isPython) symlinkSync('../root/usr/bin/python3', join(to, 'bin', name));
  else writeLauncher(name, to);
}

function writeLauncher(name: string, to: string) {
  const root = join(to, 'root');
  const real = [`usr/lib/${name}/${name}`, `usr/bin/${name}`].map((path) => join(root, path)).find(existsSync);
  if (!real) throw new Error(`the packages hold no ${name}`);
  const libraries = run('find', [root, '-name', '*.so*', '-printf', String.raw`%h\n`]).split('\n');
  const fonts = join(to, 'fonts.conf');
  writeFileSync(fonts, `<fontconfig><dir>${root}/usr/share/fonts</dir><dir>/usr/share/fonts</dir></fontconfig>`);
  const variables = { LD_LIBRARY_PATH: [...new Set(libraries.filter(Boolean))].join(':'), FONTCONFIG_FILE: fonts };
  const set = Object.entries(variables).map(([key, value]) => `${key}=${shellQuote(value)}`);
  writeFileSync(join(to, 'bin', name), `#!/bin/sh\n${set.join(' ')} exec ${shellQuote(real)} "$@"\n`, { mode: 0o755 });
}

function download(to: string) {
  const env = { ...forDownloads(), PLAYWRIGHT_BROWSERS_PATH: join(to, 'lib') };
  const playwright = packagePath('node_modules/playwright-core');
  run(process.execPath, [join(playwright, 'cli.js'), 'install', '--no-shell', 'chromium'], env);
  const real = run(process.execPath, ['-p', 'require(process.argv[1]).chromium.executablePath()', playwright], env);
  mkdirSync(join(to, 'bin'));
  symlinkSync(real.trim(), join(to, 'bin/chromium'));
}
