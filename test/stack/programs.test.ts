import { existsSync, mkdirSync, readdirSync, realpathSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterEach, beforeEach, expect, test } from 'vitest';
import { install, type InstallContext, type Source } from '../../stack/install.js';
import { findPrograms, providePostgres, provideTemporal } from '../../stack/programs.js';
import { TestHome } from './support.js';

let home: TestHome;
beforeEach(() => void (home = new TestHome()));
afterEach(() => home.remove());

const at = (path: string): string => join(realpathSync(home.folder), path);
const settings = (env: NodeJS.ProcessEnv = {}) =>
  home.settings({ PATH: at('path'), XDG_CACHE_HOME: at('cache'), COUNTERSIGN_TEMPORAL_CLI: undefined, ...env });
const context = (env?: NodeJS.ProcessEnv): InstallContext => ({
  env: settings(env).env,
  signal: new AbortController().signal,
  progress() {},
});

function program(path: string, prints = ''): string {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, `#!/bin/sh\necho '${prints}'\n`, { mode: 0o755 });
  return path;
}

function postgres(folder: string, major: number): string {
  program(at(`${folder}/initdb`));
  return program(at(`${folder}/postgres`), `postgres (PostgreSQL) ${major}.1`);
}

function dataOf(major: number): void {
  mkdirSync(join(home.home, 'postgres'), { recursive: true });
  writeFileSync(join(home.home, 'postgres/PG_VERSION'), `${major}\n`);
}

test('Temporal is taken from the setting, then PATH, then the cache', async () => {
  expect((await findPrograms(settings())).temporal).toBeNull();
  expect(existsSync(at('cache'))).toBe(false);
  for (const path of ['cache/countersign/temporal-1.7.0/bin/temporal', 'path/temporal']) {
    const expected = program(at(path));
    expect((await findPrograms(settings())).temporal).toBe(expected);
  }
  const chosen = program(at('chosen'));
  expect((await findPrograms(settings({ COUNTERSIGN_TEMPORAL_CLI: chosen }))).temporal).toBe(chosen);
});

test('a setting that names no program is an error, not a reason to install', async () => {
  const wrong = context({ COUNTERSIGN_TEMPORAL_CLI: at('none'), COUNTERSIGN_POSTGRES_BIN: at('none') });
  await expect(provideTemporal(home.home, wrong)).rejects.toThrow(/COUNTERSIGN_TEMPORAL_CLI is .*not a program/);
  await expect(providePostgres(home.home, wrong)).rejects.toThrow(/COUNTERSIGN_POSTGRES_BIN is .*no working Postgres/);
});

test('Postgres is followed through a link on PATH, and passed over when too old', async () => {
  const real = postgres('real', 97);
  postgres('old', 13);
  mkdirSync(at('path'));
  symlinkSync(real, at('path/postgres'));
  expect((await findPrograms(settings({ PATH: `${at('old')}:${at('path')}` }))).postgres).toBe(real);
});

test('existing data gets the Postgres of its own major version, or says which it needs', async () => {
  postgres('path', 97);
  const cached = postgres('cache/countersign/postgres-98/bin', 98);
  dataOf(98);
  expect((await findPrograms(settings())).postgres).toBe(cached);
  dataOf(99);
  const withoutConda = context({ MAMBA_EXE: undefined, CONDA_EXE: undefined });
  await expect(providePostgres(home.home, withoutConda)).rejects.toThrow(/was made by Postgres 99/);
});

const tool = (...sources: Source[]) => ({
  title: 'Tool',
  entry: 'tool-1',
  program: 'tool',
  sources,
  advice: 'Get it.',
});
const broken: Source = {
  name: 'a broken source',
  async install(folder) {
    program(join(folder, 'bin/tool'));
    throw new Error('cut off');
  },
};

test('two installs at once install once, past a broken source and what an interrupted install left', async () => {
  program(at('cache/countersign/tool-1+interrupted/bin/tool'));
  const folders: string[] = [];
  const working: Source = {
    name: 'a working source',
    install: async (folder) => void folders.push(program(join(folder, 'bin/tool'))),
  };
  const paths = await Promise.all([1, 2].map(() => install(tool(broken, working), context())));
  expect(folders).toHaveLength(1);
  expect(paths.map((path) => realpathSync(path))).toEqual([folders[0], folders[0]]);
  expect(readdirSync(at('cache/countersign')).filter((name) => name.includes('+'))).toHaveLength(1);
});

test('an install that fails says why and what to do, and leaves nothing', async () => {
  await expect(install(tool(broken), context())).rejects.toThrow(/From a broken source: cut off\nGet it\./);
  expect(readdirSync(at('cache/countersign'))).toEqual(['lock']);
});
