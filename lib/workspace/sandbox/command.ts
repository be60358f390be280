import { once } from 'node:events';
import type { Readable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { StringDecoder } from 'node:string_decoder';
import { StepError } from '../../common/errors.js';
import { LIMITS } from '../../common/limits.js';
import { signalGroup } from '../../common/process.js';
import { type Access, type Sandbox, type Shell, unconfined } from './sandbox.js';
import { spawnWithStreams } from './spawn.js';

export interface Command extends Shell {
  /** With null, the command runs with all the worker's rights. */
  confined: { sandbox: Sandbox; access: Access } | null;
  timeoutMs: number;
  signal: AbortSignal;
  /** Kills the command as `signal` does, but gives its result and does not throw. */
  stop?: AbortSignal;
  input?: string;
  /** How much of standard output is kept. Default: as much as of a log. */
  stdoutBytes?: number;
  /** Each line of standard output. Only one of many megabytes is cut. */
  onLine?: (line: string) => void;
  /** Each line of either stream. A very long one is cut. */
  onAnyLine?: (line: string) => void;
}

export interface CommandResult {
  /** Null if the command was killed. */
  exitCode: number | null;
  timedOut: boolean;
  /** Standard output and standard error together, bounded by `LIMITS.logBytes`. */
  output: string;
  /** Standard output alone, bounded by `stdoutBytes`. */
  stdout: string;
  durationMs: number;
}

const CLOSE_GRACE_MS = 3000;

/**
 * The one way in which a set-up, a check, a capture or an agent's program is run. A command's failure is data.
 * When this settles, the command's whole process tree is gone.
 */
export async function runCommand(command: Command): Promise<CommandResult> {
  const { confined, env } = command;
  const launch = confined ? await confined.sandbox.launch(confined.access, command) : unconfined(command);
  command.signal.throwIfAborted();
  const startedAt = performance.now();
  const started = await spawnWithStreams(launch, env, command.input ?? '');
  const { child, side } = started;
  const [output, stdout] = [new BoundedOutput(), new BoundedOutput(command.stdoutBytes)];
  let heard = '';
  side.on('data', (chunk: Buffer) => (heard += chunk.toString()));
  started.stdout.on('data', (chunk: Buffer) => [output, stdout].forEach((sink) => sink.add(chunk)));
  started.stderr.on('data', (chunk: Buffer) => output.add(chunk));
  if (command.onLine) onLines(started.stdout, command.onLine, EVENT_CHARS);
  for (const stream of [started.stdout, started.stderr])
    if (command.onAnyLine) onLines(stream, command.onAnyLine, LINE_CHARS);
  const streams = [started.stdout, started.stderr, side];

  let timedOut = false;
  let grace: NodeJS.Timeout | undefined;
  const stop = (): void => {
    if (launch.endedBy === 'hang-up') side.end();
    else if (child.exitCode === null) signalGroup(child.pid, 'SIGKILL');
    // A process that escaped the kill could hold the pipes open for ever, so they are closed after a grace period.
    grace ??= setTimeout(() => {
      signalGroup(child.pid, 'SIGKILL');
      streams.forEach((stream) => stream.destroy());
    }, CLOSE_GRACE_MS);
  };
  const timer = setTimeout(() => {
    timedOut = true;
    stop();
  }, command.timeoutMs);
  const signals = command.stop ? [command.signal, command.stop] : [command.signal];
  for (const signal of signals) signal.addEventListener('abort', stop);
  if (signals.some(({ aborted }) => aborted)) stop();
  child.once('exit', () => {
    clearTimeout(timer);
    stop();
  });
  await Promise.allSettled([once(child, 'exit'), ...streams.map((stream) => finished(stream, { writable: false }))]);
  clearTimeout(timer);
  clearTimeout(grace);
  for (const signal of signals) signal.removeEventListener('abort', stop);

  command.signal.throwIfAborted();
  // A sandbox's own failure exits 1 too, and must not be taken for the command's.
  if (child.exitCode !== null && !heard.includes(launch.hasRunMark)) {
    throw new StepError({ kind: 'retry' }, 'The sandbox could not start.', output.text());
  }
  const exitCode = timedOut ? null : child.exitCode;
  return {
    exitCode,
    timedOut,
    output: output.text(),
    stdout: stdout.text(),
    durationMs: Math.round(performance.now() - startedAt),
  };
}

/** Keeps the start and the end of a stream of any length. */
export class BoundedOutput {
  private readonly head: Buffer[] = [];
  private tail: Buffer[] = [];
  private tailBytes = 0;
  private totalBytes = 0;
  private readonly half: number;

  constructor(maxBytes: number = LIMITS.logBytes) {
    this.half = maxBytes / 2;
  }

  add(chunk: Buffer): void {
    const room = Math.max(0, this.half - this.totalBytes);
    this.totalBytes += chunk.length;
    if (room > 0) this.head.push(chunk.subarray(0, room));
    if (chunk.length <= room) return;
    this.tail.push(chunk.subarray(room));
    this.tailBytes += chunk.length - room;
    if (this.tailBytes < 2 * this.half) return;
    this.tail = [Buffer.concat(this.tail).subarray(-this.half)];
    this.tailBytes = this.half;
  }

  text(): string {
    const missing = this.totalBytes - 2 * this.half;
    const gap = missing > 0 ? `\n[… ${missing} bytes left out …]\n` : '';
    return Buffer.concat([...this.head, Buffer.from(gap), Buffer.concat(this.tail).subarray(-this.half)]).toString();
  }
}

const LINE_CHARS = 100_000;
/** An agent's event may hold its answer twice, or images. */
const EVENT_CHARS = 8 * LIMITS.answerBytes;

/** Reports each line of a stream, and holds no more of one than its start, however long it grows. */
function onLines(stream: Readable, report: (line: string) => void, maxChars: number): void {
  const decoder = new StringDecoder();
  let pending = '';
  stream.on('data', (chunk: Buffer) => {
    for (const [i, part] of decoder.write(chunk).split('\n').entries()) {
      if (i > 0) {
        report(pending);
        pending = '';
      }
      pending += part.slice(0, maxChars - pending.length);
    }
  });
  stream.on('end', () => pending !== '' && report(pending));
}
