import { createHmac, randomBytes, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, linkSync, renameSync } from 'node:fs';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import pLimit from 'p-limit';
import { codeOf, InputError, messageOf, ServiceError } from '../lib/common/errors.js';
import type { Variables } from '../lib/spec/spec.js';
import type { TemporalTarget } from '../lib/temporal/client.js';
import { lockFolder, prepareHome, readJson, writeJson } from './files.js';
import { type Holder, holderOf } from './processes.js';
import { withAbsolutePaths } from './settings.js';

// How commands and workers talk to the supervisor.

export interface Stack {
  temporal: TemporalTarget & { pid: number | null };
  ui: { url: string | null };
  postgres: { url: string; pid: number | null };
  worker: { pid: number; taskQueue: string } | null;
}

export interface Build {
  id: string;
  builtAtMs: number;
  /** How many migrations it has. A worker's record may lack it. */
  schema?: number;
}

/** One installed copy of the worker. */
export interface WorkerCopy {
  node: string;
  script: string;
  build: Build | null;
}

/** The settings and the build of the command that asks for the stack. */
export interface Caller {
  env: NodeJS.ProcessEnv;
  databaseUrl: string | null;
  taskQueue: string;
  copy: WorkerCopy;
  refreshWorker: boolean;
  /** Whether the servers alone will do, where the worker does not start. */
  canLackWorker?: boolean;
}

export type Request = { kind: 'ensure'; caller: Caller } | { kind: 'peek' } | { kind: 'values'; digests: string[] };

/** The version of these messages. A supervisor that speaks an older version is replaced. */
export const PROTOCOL = 2;

export type Answer = { kind: 'stack'; stack: Stack | null } | { kind: 'values'; values: Record<string, string> };

/** One line of JSON each. An answer or an error comes last. */
type Reply =
  { kind: 'progress'; text: string } | { kind: 'busy' } | Answer | { kind: 'error'; isInput: boolean; message: string };

export type Progress = (text: string) => void;

/** A busy supervisor sends a line every second, so one that is silent for this long is stuck. */
const SILENCE_MS = 30_000;
/** A script may start thousands of loops at once. The system drops connections beyond its backlog, which may be 128. */
const inTurn = pLimit(64);

/** Null when the supervisor is not there to answer, or has no stack to show. */
export async function ask(holder: Holder | null, request: Request, onProgress?: Progress): Promise<Stack | null> {
  const answer = await inTurn(() => askNow(holder, request, onProgress));
  return answer?.kind === 'stack' ? answer.stack : null;
}

/** Asks the supervisor for the values of variables, by their digests. */
async function askForValues(holder: Holder | null, digests: string[]): Promise<Record<string, string>> {
  const answer = await inTurn(() => askNow(holder, { kind: 'values', digests }));
  return answer?.kind === 'values' ? answer.values : {};
}

function askNow(holder: Holder | null, request: Request, onProgress?: Progress): Promise<Answer | null> {
  const control = holder?.control;
  if (!control) return Promise.resolve(null);
  return new Promise((resolve, reject) => {
    const socket = connect(control.port, '127.0.0.1');
    socket.write(`${JSON.stringify({ token: control.token, request })}\n`);
    socket.on('close', () => resolve(null));
    socket.setTimeout(SILENCE_MS, () => {
      const found = `The local stack's supervisor (pid ${holder.pid}) does not answer.`;
      reject(new ServiceError(`${found} Run \`countersign down\`, then try again.`));
      socket.destroy();
    });
    const lines = createInterface({ input: socket });
    lines.on('error', () => socket.destroy());
    lines.on('line', (line) => {
      try {
        const reply = JSON.parse(line) as Reply;
        if (reply.kind === 'progress') onProgress?.(reply.text);
        if (reply.kind === 'stack' || reply.kind === 'values') resolve(reply);
        if (reply.kind === 'error') reject(new (reply.isInput ? InputError : ServiceError)(reply.message));
      } catch (error) {
        // A supervisor that is killed can leave half a line.
        if (!(error instanceof SyntaxError)) reject(error);
        socket.destroy();
      }
    });
  });
}

const MAX_REQUEST_CHARS = 4 * 1024 * 1024;

type Handler = (request: Request, progress: Progress) => Promise<Answer>;

/** Loopback TCP, since a Unix socket's path can be too long. Other users can reach the port, hence the token. */
export async function serveControl(handle: Handler): Promise<Holder['control']> {
  const token = randomBytes(32).toString('hex');
  const server = createServer((socket) => {
    let received = '';
    socket.setEncoding('utf8').setNoDelay();
    socket.on('error', () => socket.destroy());
    socket.setTimeout(30_000, () => socket.destroy());
    socket.on('data', function onData(chunk: string) {
      received += chunk;
      if (!chunk.includes('\n') && received.length < MAX_REQUEST_CHARS) return;
      socket.off('data', onData);
      const request = authenticate(received, token);
      if (request) void answer(socket, request, handle);
      else socket.destroy();
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { port: (server.address() as AddressInfo).port, token, protocol: PROTOCOL };
}

function authenticate(line: string, token: string): Request | null {
  try {
    const message = JSON.parse(line) as { token: string; request: Request };
    return timingSafeEqual(Buffer.from(message.token), Buffer.from(token)) ? message.request : null;
  } catch {
    return null;
  }
}

async function answer(socket: Socket, request: Request, handle: Handler): Promise<void> {
  const send = (reply: Reply): void => {
    if (socket.writable) socket.write(`${JSON.stringify(reply)}\n`);
  };
  const pulse = setInterval(() => send({ kind: 'busy' }), 1000);
  try {
    send(await handle(request, (text) => send({ kind: 'progress', text })));
  } catch (error) {
    send({ kind: 'error', isInput: error instanceof InputError, message: messageOf(error) });
  } finally {
    clearInterval(pulse);
    socket.end();
  }
}

// A loop knows its variables by their digests. The values stay in the supervisor's memory, to which every command adds
// those of its shell. So no loop can get another's, and after a restart any command with the same values will do.

/** Looks values up by digest. The map lacks those that are unknown, and may hold more than was asked for. */
export type Keyring = (digests: string[]) => Promise<ReadonlyMap<string, string>>;

/** The digests of a shell's variables. An empty one counts as unset. */
export function digestsOf(home: string, env: NodeJS.ProcessEnv): Variables {
  const salt = saltOf(home);
  const digest = (name: string, value: string): string =>
    createHmac('sha256', salt).update(`${name}=${value}`).digest('base64url').slice(0, 16);
  const entries = Object.entries(withAbsolutePaths(env));
  return Object.fromEntries(entries.flatMap(([name, value]) => (value ? [[name, digest(name, value)]] : [])));
}

/** Keeps whoever has only the ledger from guessing a value. */
function saltOf(home: string): string {
  const path = join(home, 'salt');
  const known = readJson<string>(path);
  if (known) return known;
  prepareHome(home);
  try {
    // A link fails if another process has made the salt first, so that salt stays.
    // A damaged file is replaced by a rename.
    writeJson(path, randomBytes(32).toString('hex'), existsSync(path) && !readJson(path) ? renameSync : linkSync);
  } catch (error) {
    if (codeOf(error) !== 'EEXIST') throw error;
  }
  return saltOf(home);
}

/** A worker's keyring. It keeps every value that it has fetched, so its loops go on if the supervisor dies. */
export function keyringOf(home: string): Keyring {
  const values = new Map<string, string>();
  return async (digests) => {
    const unknown = digests.filter((digest) => !values.has(digest));
    const found = unknown.length > 0 ? await askForValues(holderOf(lockFolder(home)), unknown) : {};
    for (const [digest, value] of Object.entries(found)) values.set(digest, value);
    return values;
  };
}
