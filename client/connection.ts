import { resolve } from 'node:path';
import type { Client } from '@temporalio/client';
import { Ledger } from '../lib/ledger/ledger.js';
import { bindNamespace, migrate } from '../lib/ledger/migrate.js';
import { bindUnbound, resumeWith } from '../lib/ledger/variables.js';
import type { Rubric } from '../lib/rubric/rubric.js';
import type { LoopSpec, Rebinding, Variables } from '../lib/spec/spec.js';
import { ownVariables, rebind } from '../lib/workspace/commands/variables.js';
import { Disk } from '../lib/workspace/disk/disk.js';
import { lackOfRoom } from '../lib/workspace/disk/room.js';
import { digestsOf } from '../stack/control.js';
import { readSettings, type Settings } from '../stack/settings.js';
import { ensureStack, isStopped, type Stack } from '../stack/stack.js';
import type { ConnectOptions } from './api.js';
import { Watcher } from './watcher.js';

/** Longer than the local stack takes to bring a killed Postgres back. */
const PATIENCE_MS = 20_000;

/** The settings, and each service from its first use on. */
export class Connection {
  readonly settings: Settings;
  readonly cwd: string;
  readonly disk: Disk;
  readonly progress: (text: string) => void;
  /** Set by a command that follows the loop that it starts, and so need not see its workflow exist first. */
  followsItsStart = false;
  /** Set by a command that can ask a person what a red base means. */
  asksIfRed = false;
  /** False for the dashboard: nobody can type a passphrase there, and its shell's variables are not the user's. */
  isAtTerminal = true;
  /** The loops that went on because this shell had the values that they waited for. */
  readonly resumed = new Set<string>();
  private opened: Promise<{ stack: Stack; ledger: Ledger; watcher: Watcher; migrated: string[] }> | undefined;
  private client: Promise<Client> | undefined;

  constructor({ env = process.env, cwd = '.', onProgress = () => undefined }: ConnectOptions) {
    this.settings = readSettings(env);
    this.cwd = resolve(cwd);
    this.disk = new Disk(this.settings.home);
    this.progress = onProgress;
  }

  /** As `run` and `up` do it: a newer build restarts the local worker. */
  refreshStack(): Promise<Stack> {
    return ensureStack(this.settings, { refreshWorker: true, onProgress: this.progress });
  }

  /** What a loop that starts from here has. Undefined where workers have variables of their own. */
  variables(): Variables | undefined {
    const { home, env, temporal } = this.settings;
    return temporal ? undefined : ownVariables(digestsOf(home, env));
  }

  /** What a loop would have if it were bound to this shell. Undefined where it stays as it is. */
  rebindingOf(spec: LoopSpec, rubric: Rubric): Rebinding | undefined {
    const { env } = this.settings;
    const ofShell = this.isAtTerminal ? this.variables() : undefined;
    if (!ofShell) return undefined;
    return rebind(
      spec,
      rubric,
      ofShell,
      Object.keys(env).filter((name) => env[name] === ''),
    );
  }

  isStopped(): boolean {
    return isStopped(this.settings);
  }

  open(): NonNullable<Connection['opened']> {
    this.opened ??= (async () => {
      // Reading has to work, whatever keeps the worker from starting.
      const stack = await ensureStack(this.settings, { canLackWorker: true, onProgress: this.progress });
      const lack = stack.postgres.pid === null ? null : await lackOfRoom(this.settings.home);
      if (lack) this.progress(`warning: The ledger's disk is full, so no loop can go on. ${lack}`);
      const ledger = new Ledger(stack.postgres.url, { patienceMs: PATIENCE_MS });
      const migrated = await migrate(ledger);
      const brought = this.variables();
      if (brought) await bindUnbound(ledger, brought);
      for (const id of brought ? await resumeWith(ledger, Object.values(brought)) : []) this.resumed.add(id);
      return { stack, ledger, migrated, watcher: new Watcher(ledger) };
    })();
    this.opened.catch(() => (this.opened = undefined));
    return this.opened;
  }

  async ledger(): Promise<Ledger> {
    return (await this.open()).ledger;
  }

  temporal(): Promise<Client> {
    // Loaded only now: reading a loop needs the ledger alone.
    this.client ??= Promise.all([this.open(), import('../lib/temporal/client.js')]).then(
      async ([{ stack, ledger }, { connectTemporal, namespaceIdOf }]) => {
        const client = await connectTemporal(stack.temporal);
        await bindNamespace(ledger, await namespaceIdOf(client), this.settings.env).catch(async (error: unknown) => {
          await client.connection.close();
          throw error;
        });
        return client;
      },
    );
    this.client.catch(() => (this.client = undefined));
    return this.client;
  }

  async close(): Promise<void> {
    const [opened, client] = await Promise.all([this.opened?.catch(() => null), this.client?.catch(() => null)]);
    await Promise.all([opened?.watcher.close(), client?.connection.close(), this.disk.close()]);
    await opened?.ledger.close();
  }
}
