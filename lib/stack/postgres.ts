import { randomBytes } from 'node:crypto';
import { existsSync, mkdtempSync, readdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { messageOf, ServiceError } from '../common/errors.js';
import { serverEnvironment } from './environment.js';
import { readText } from './files.js';
import type { InstallContext } from './install.js';
import type { Launch } from './part.js';
import { choosePort } from './ports.js';
import { type Account, chooseAccount } from './postgres-account.js';
import { dataFolder, providePostgres } from './postgres-program.js';
import { commandLineOf, identify } from './processes.js';
import { type State, stopProcess } from './state.js';
import { runTool } from './tools.js';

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
