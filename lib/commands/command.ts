import { type ChildProcess, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import type { Duplex } from 'node:stream';
import { StepError } from '../common/errors.js';
import { signalGroup } from '../common/process.js';
import { BoundedOutput, onLines } from './output.js';
import { bubblewrapArgs, type Sandbox } from './sandbox.js';

export interface Command {
  shell: string;
  /** As the command sees it: inside the sandbox, where there is one. */
  cwd: string;
  /** The whole environment. */
  env: NodeJS.ProcessEnv;
  sandbox: Sandbox | null;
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
  /** Null where it was killed. */
  exitCode: number | null;
  timedOut: boolean;
  /** Standard output and standard error together, bounded by `LIMITS.logBytes`. */
  output: string;
  /** Standard output alone, under the same bound. */
  stdout: string;
  durationMs: number;
}

// Without --norc, bash reads ~/.bashrc when its input is a socket, with whatever secrets that exports.
const BASH = ['--norc', '--noprofile', '-o', 'pipefail', '-c'];

// With no sandbox to take descendants down, a watchdog does it once descriptor 3 closes, which a killed
// worker's does too. On Linux the marker also finds those that left the process group.
const WATCHDOG = `
( trap '' HUP INT TERM; read -r _ <&3
  for found in $(grep -lsaF "COUNTERSIGN_COMMAND=$1" /proc/[0-9]*/environ); do
    found=\${found#/proc/}; kill -9 "\${found%/environ}"
  done
  kill -9 0 ) </dev/null >/dev/null 2>&1 &
COUNTERSIGN_COMMAND=$1 exec bash "\${@:2}" 3<&-`;

const CLOSE_GRACE_MS = 3000;

/**
 * The one way in which a set-up, a check, a capture or an agent's program is run. A command's failure is data.
 * When this settles, the command's whole process tree is gone.
 */
export async function runCommand(command: Command): Promise<CommandResult> {
  command.signal.throwIfAborted();
  const startedMs = Date.now();
  const child = start(command);
  // Descriptor 3: bubblewrap reports its status on it. With no sandbox, closing it sets the watchdog off.
  const side = child.stdio[3] as Duplex;
  const [output, stdout] = [new BoundedOutput(), new BoundedOutput()];
  let sandboxStatus = '';
  side.on('data', (chunk: Buffer) => (sandboxStatus += chunk.toString())).on('error', () => undefined);
  child.stdout?.on('data', (chunk: Buffer) => [output, stdout].forEach((sink) => sink.add(chunk)));
  child.stderr?.on('data', (chunk: Buffer) => output.add(chunk));
  if (command.onLine && child.stdout) createInterface({ input: child.stdout }).on('line', command.onLine);
  for (const stream of [child.stdout, child.stderr])
    if (command.onAnyLine && stream) onLines(stream, command.onAnyLine);
  child.stdin?.on('error', () => undefined).end(command.input);

  let timedOut = false;
  let grace: NodeJS.Timeout | undefined;
  const stop = (): void => {
    if (!command.sandbox) side.end();
    else if (child.exitCode === null) signalGroup(child.pid, 'SIGKILL');
    // Whatever escaped may hold the pipes open for ever.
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
  try {
    await once(child, 'close');
  } finally {
    clearTimeout(timer);
    clearTimeout(grace);
    for (const signal of signals) signal.removeEventListener('abort', stop);
  }

  command.signal.throwIfAborted();
  // Bubblewrap's own failure exits 1 too, and must not be taken for the command's.
  if (command.sandbox && child.exitCode !== null && !sandboxStatus.includes('"exit-code"')) {
    throw new StepError({ kind: 'retry' }, 'The sandbox could not start.', output.text());
  }
  const exitCode = timedOut ? null : child.exitCode;
  return { exitCode, timedOut, output: output.text(), stdout: stdout.text(), durationMs: Date.now() - startedMs };
}

function start({ shell, cwd, env, sandbox }: Command): ChildProcess {
  const options = { env, detached: true, stdio: Array.from({ length: 4 }, () => 'pipe' as const) };
  if (!sandbox) return spawn('bash', [...BASH, WATCHDOG, 'bash', randomUUID(), ...BASH, shell], { ...options, cwd });
  const args = [...bubblewrapArgs(sandbox), '--json-status-fd', '3', '--chdir', cwd, '--', 'bash', ...BASH, shell];
  return spawn('bwrap', args, { ...options, cwd: '/' });
}
