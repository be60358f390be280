import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { constants, tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { connect, type Countersign } from '../../client/index.js';
import { type Script, startModelServer } from '../../examples/model/server.js';
import { Ledger } from '../../lib/ledger/ledger.js';
import { readSettings, type Settings } from '../../stack/settings.js';
import { ensureStack, type Stack, stopStack } from '../../stack/stack.js';

/** A local stack in a temporary home, whose model is a script. */
export interface Playground {
  folder: string;
  settings: Settings;
  /** As it was first started. */
  stack: Stack;
  countersign: Countersign;
  ledger: Ledger;
  /** Makes a repository with one commit, and gives its path. */
  repository(name: string, files: Record<string, string>): string;
  git(repo: string, ...args: string[]): string;
}

const OWN_SETTINGS = /^(ANTHROPIC_|CLAUDE_|TEMPORAL_|GIT_|COUNTERSIGN_(?!TEMPORAL_CLI$|POSTGRES_BIN$))/;

/** Reaches neither a real model nor the user's own stack, and leaves nothing behind, even when interrupted. */
export async function withPlayground<T>(script: Script, use: (playground: Playground) => Promise<T>): Promise<T> {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'countersign-')));
  const model = await startModelServer(script, { record: false });
  const env = {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !OWN_SETTINGS.test(name))),
    COUNTERSIGN_HOME: join(folder, 'home'),
    ANTHROPIC_API_KEY: 'sk-ant-dummy-for-the-scripted-model',
    ANTHROPIC_BASE_URL: model.url,
    GIT_CONFIG_GLOBAL: '/dev/null',
  };
  const settings = readSettings(env);
  const remove = async (): Promise<void> => {
    await model.close();
    await stopStack(settings);
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  };
  for (const signal of ['SIGINT', 'SIGTERM'] as const)
    process.once(signal, () => void remove().finally(() => process.exit(128 + constants.signals[signal])));

  const git = (cwd: string, ...args: string[]): string =>
    execFileSync('git', args, { cwd, env, encoding: 'utf8', stdio: 'pipe' }).trim();
  const repository = (name: string, files: Record<string, string>): string => {
    const repo = join(folder, name);
    for (const [path, content] of Object.entries(files)) {
      mkdirSync(dirname(join(repo, path)), { recursive: true });
      writeFileSync(join(repo, path), content);
    }
    git(repo, 'init', '-q', '-b', 'main');
    git(repo, 'config', 'user.name', 'Owner');
    git(repo, 'config', 'user.email', 'owner@example.com');
    git(repo, 'add', '-A');
    git(repo, 'commit', '-q', '-m', 'Base');
    return repo;
  };

  try {
    const stack = await ensureStack(settings);
    const countersign = await connect({ env, cwd: folder });
    const ledger = new Ledger(stack.postgres.url, { patienceMs: 60_000, connections: 2 });
    try {
      return await use({ folder, settings, stack, countersign, ledger, repository, git });
    } finally {
      await Promise.all([countersign.close(), ledger.close()]);
    }
  } finally {
    await remove();
  }
}
