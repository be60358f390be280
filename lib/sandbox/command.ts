import { createInterface } from 'node:readline';
import type { Duplex } from 'node:stream';
import { execa } from 'execa';
import { StepError } from '../common/errors.js';
import { signalGroup } from '../common/process.js';
import { BoundedOutput, onLines } from './output.js';
import { type Access, type Sandbox, type Shell, unconfined } from './sandbox.js';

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
  const child = execa(launch.file, launch.args, {
    cwd: launch.cwd,
    env,
    extendEnv: false,
    detached: true,
    input: command.input ?? '',
    stdio: ['pipe', 'pipe', 'pipe', 'pipe'],
    buffer: { stdout: false, stderr: false },
    reject: false,
  });
  const side = child.stdio[3] as Duplex;
  const [output, stdout] = [new BoundedOutput(), new BoundedOutput()];
  child.stdout?.on('data', (chunk: Buffer) => [output, stdout].forEach((sink) => sink.add(chunk)));
  child.stderr?.on('data', (chunk: Buffer) => output.add(chunk));
  if (command.onLine && child.stdout) createInterface({ input: child.stdout }).on('line', command.onLine);
  for (const stream of [child.stdout, child.stderr])
    if (command.onAnyLine && stream) onLines(stream, command.onAnyLine);

  let timedOut = false;
  let grace: NodeJS.Timeout | undefined;
  const stop = (): void => {
    if (launch.endedBy === 'hang-up') side.end();
    else if (child.exitCode === null) signalGroup(child.pid, 'SIGKILL');
    // A process that escaped the kill could hold the pipes open for ever, so they are closed after a grace period.
    grace ??= setTimeout(() => {
      signalGroup(child.pid, 'SIGKILL');
      child.stdio.forEach((stream) => stream?.destroy());
    }, CLOSE_GRACE_MS);
  };
  const timer = setTimeout(() => {
    timedOut = true;
    stop();
  }, command.timeoutMs);
  const signals = command.stop ? [command.signal, command.stop] : [command.signal];
  for (const signal of signals) signal.addEventListener('abort', stop);
  child.once('exit', () => {
    clearTimeout(timer);
    stop();
  });
  const ran = await child;
  clearTimeout(timer);
  clearTimeout(grace);
  for (const signal of signals) signal.removeEventListener('abort', stop);

  command.signal.throwIfAborted();
  if (child.pid === undefined) throw ran.cause;
  // A sandbox's own failure exits 1 too, and must not be taken for the command's.
  if (child.exitCode !== null && !ran.stdio[3].includes(launch.hasRunMark)) {
    throw new StepError({ kind: 'retry' }, 'The sandbox could not start.', output.text());
  }
  const exitCode = timedOut ? null : child.exitCode;
  return { exitCode, timedOut, output: output.text(), stdout: stdout.text(), durationMs: Math.round(ran.durationMs) };
}
