import { randomBytes } from 'node:crypto';
import {
  chmodSync,
  chownSync,
  existsSync,
  mkdtempSync,
  readdirSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { messageOf, ServiceError } from '../lib/common/errors.js';
import { readText } from '../lib/common/files.js';
import { type Command, type InstallContext, runTool } from './install.js';
import { choosePort, type Launch, type State, stopProcess } from './part.js';
import { commandLineOf, identify } from './processes.js';
import { dataFolder, providePostgres } from './programs.js';
import { serverEnvironment } from './settings.js';

// Sets up and starts the local Postgres.

const NAME = 'countersign';
const PASSWORD_FILE = 'countersign.password';
const STAGING = 'postgres-init-';
const ADVICE = 'Fix that and try again, or set COUNTERSIGN_DATABASE_URL to a Postgres that is already running.';

export function postgresUrl(home: string, { ports }: State): string {
  const password = readText(join(dataFolder(home), PASSWORD_FILE));
  // Spelled out so that a PGSSLMODE meant for another database does not apply.
  return `postgres://${NAME}:${password}@127.0.0.1:${ports.postgres}/${NAME}?sslmode=disable`;
}

export async function preparePostgres(home: string, { ports }: State, context: InstallContext): Promise<Launch> {
  const data = dataFolder(home);
  const program = await providePostgres(home, context);
  // On macOS, Postgres does not start without a valid locale.
  const account = await chooseAccount(home, program, { ...serverEnvironment(context.env), LC_ALL: 'C' });
  if (!existsSync(data)) await createData(home, program, account, context.signal);
  await clearPidFile(data);
  await account.own(data);

  ports.postgres = await choosePort(ports.postgres);
  const settings = [
    `port=${ports.postgres}`,
    'listen_addresses=127.0.0.1',
    'unix_socket_directories=',
    'max_connections=200',
    'fsync=on',
    // A failed statement can hold a draft or a policy.
    'log_min_error_statement=panic',
  ];
  return {
    command: account.command(program, ['-D', data, ...settings.flatMap((setting) => ['-c', setting])]),
    isReady({ pid }) {
      const written = readPidFile(data);
      return written.pid === pid && written.status === 'ready';
    },
    advice: ADVICE,
  };
}

/** The data is made aside and renamed, so that the folder is either whole or absent. */
async function createData(home: string, program: string, account: Account, signal: AbortSignal): Promise<void> {
  const remove = (folder: string): void => rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  for (const name of readdirSync(home)) if (name.startsWith(STAGING)) remove(join(home, name));

  const staging = mkdtempSync(join(home, STAGING));
  const data = join(staging, 'data');
  const password = join(staging, PASSWORD_FILE);
  try {
    writeFileSync(password, randomBytes(24).toString('hex'), { mode: 0o600, flush: true });
    await account.own(staging);
    const flags = ['-U', NAME, '--pwfile', password, '--auth=scram-sha-256', '--encoding=UTF8', '--locale=C'];
    await runTool(account.command(join(dirname(program), 'initdb'), ['-D', data, ...flags]), { signal });
    const single = account.command(program, ['--single', '-D', data, '-c', 'exit_on_error=on', 'postgres']);
    await runTool(single, { signal, input: `CREATE DATABASE ${NAME}\n` });
    renameSync(password, join(data, PASSWORD_FILE));
    renameSync(data, dataFolder(home));
  } catch (error) {
    throw new ServiceError(`Cannot create the database in ${home}: ${messageOf(error)}\n${ADVICE}`, { cause: error });
  } finally {
    remove(staging);
  }
}

/**
 * Postgres takes a zombie or a reused pid in this file for a running server. Removing it is safe: should a process of
 * the old server linger, the new one sees its shared memory and refuses to start.
 */
async function clearPidFile(data: string): Promise<void> {
  const { pid } = readPidFile(data);
  const stray = pid > 0 ? identify(pid) : null;
  if (stray && commandLineOf(pid).includes(`postgres -D ${data} `)) {
    await stopProcess({ ...stray, part: 'postgres', phase: 'stopping' });
  }
  rmSync(join(data, 'postmaster.pid'), { force: true });
}

function readPidFile(data: string): { pid: number; status: string | undefined } {
  const lines = readText(join(data, 'postmaster.pid')).split('\n');
  return { pid: Number(lines[0]), status: lines[7]?.trim() };
}

/** Who Postgres runs as, since it refuses to run as root. */
interface Account {
  command(file: string, args: string[]): Command;
  /** Makes a folder and its content the account's own. */
  own(folder: string): Promise<void>;
}

interface Ids {
  uid: number;
  gid: number;
}

async function chooseAccount(home: string, postgres: string, env: NodeJS.ProcessEnv): Promise<Account> {
  if (process.getuid?.() !== 0) return { command: (file, args) => ({ file, args, env }), own: async () => {} };

  const ownedBy = (ids: Ids) => async (folder: string) => {
    if (statSync(folder).uid === ids.uid) return;
    await runTool({ file: 'chown', args: ['-R', `${ids.uid}:${ids.gid}`, folder], env });
  };
  // initdb looks its user up, so the id has to be a real account's.
  const ids = (await idsOf('postgres', env)) ?? (await idsOf('nobody', env));
  if (ids) {
    // In a user namespace root goes by another id and keeps its own files, even those inside a 0700 folder.
    const mapping = ['--user', `--map-user=${ids.uid}`, `--map-group=${ids.gid}`];
    const mapped: Account = {
      command: (file, args) => ({ file: 'unshare', args: [...mapping, file, ...args], env }),
      own: ownedBy({ uid: 0, gid: 0 }),
    };
    if (await canRun(mapped, home, postgres)) return mapped;

    const other: Account = { command: (file, args) => ({ file, args, env, ...ids }), own: ownedBy(ids) };
    const before = statSync(home);
    chownSync(home, before.uid, ids.gid);
    chmodSync(home, 0o710);
    if (await canRun(other, home, postgres)) return other;
    chownSync(home, before.uid, before.gid);
    chmodSync(home, 0o700);
  }
  throw new ServiceError(
    'Postgres does not run as root, `unshare --user` does not work here, and no unprivileged account can reach ' +
      `both ${home} and ${postgres}. Run as an ordinary user, or set COUNTERSIGN_HOME and XDG_CACHE_HOME to folders ` +
      'that other accounts can reach, or set COUNTERSIGN_DATABASE_URL to a Postgres that is already running.',
  );
}

function canRun(account: Account, home: string, postgres: string): Promise<boolean> {
  return runTool(account.command('/bin/sh', ['-c', 'cd "$1" && "$2" --version', 'sh', home, postgres])).then(
    () => true,
    () => false,
  );
}

async function idsOf(name: string, env: NodeJS.ProcessEnv): Promise<Ids | null> {
  const output = await runTool({ file: 'id', args: [name], env }).catch(() => '');
  const match = /uid=(\d+).*?gid=(\d+)/.exec(output);
  return match ? { uid: Number(match[1]), gid: Number(match[2]) } : null;
}
