import { once } from 'node:events';
import { createInterface } from 'node:readline';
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
  /** Each line of standard output. */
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
  /** Standard output alone, under the same bound. */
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
  const [output, stdout] = [new BoundedOutput(), new BoundedOutput()];
  let heard = '';
  side.on('data', (chunk: Buffer) => (heard += chunk.toString()));
  started.stdout.on('data', (chunk: Buffer) => [output, stdout].forEach((sink) => sink.add(chunk)));
  started.stderr.on('data', (chunk: Buffer) => output.add(chunk));
  if (command.onLine) createInterface({ input: started.stdout }).on('line', command.onLine);
  for (const stream of [started.stdout, started.stderr]) if (command.onAnyLine) onLines(stream, command.onAnyLine);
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

const HALF = LIMITS.logBytes / 2;

/** Keeps the start and the end of a stream of any length. */
export class BoundedOutput {
  private readonly head: Buffer[] = [];
  private readonly tail: Buffer[] = [];
  private tailBytes = 0;
  private totalBytes = 0;

  add(chunk: Buffer): void {
    const room = Math.max(0, HALF - this.totalBytes);
    this.totalBytes += chunk.length;
    if (room > 0) this.head.push(chunk.subarray(0, room));
    if (chunk.length <= room) return;
    this.tail.push(chunk.subarray(room));
    this.tailBytes += chunk.length - room;
    this.trimTail();
  }

  /** Drops the oldest chunks for as long as the others fill the tail. */
  private trimTail(): void {
    let oldest = this.tail[0];
    while (oldest && this.tailBytes - oldest.length >= HALF) {
      this.tailBytes -= oldest.length;
      this.tail.shift();
      oldest = this.tail[0];
    }
  }

  text(): string {
    const missing = this.totalBytes - LIMITS.logBytes;
    const gap = missing > 0 ? `\n[… ${missing} bytes left out …]\n` : '';
    return Buffer.concat([...this.head, Buffer.from(gap), Buffer.concat(this.tail).subarray(-HALF)]).toString();
  }
}

const LINE_CHARS = 100_000;

/** Reports each line of a stream, and holds no more of one than its start, however long it grows. */
function onLines(stream: Readable, report: (line: string) => void): void {
  const decoder = new StringDecoder();
  let pending = '';
  stream.on('data', (chunk: Buffer) => {
    const lines = (pending + decoder.write(chunk)).split('\n');
    pending = (lines.pop() ?? '').slice(0, LINE_CHARS);
    for (const line of lines) report(line.slice(0, LINE_CHARS));
  });
  stream.on('end', () => pending !== '' && report(pending));
}
