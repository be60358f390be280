import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, constants, mkdtempSync, openSync, rmSync, writeSync } from 'node:fs';
import { Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Duplex, Readable } from 'node:stream';
import { execa } from 'execa';
import type { Launch } from './sandbox.js';

// Starts a command's process. Node gives a child sockets for its standard streams, and Linux cannot open a socket by
// name, so `echo > /dev/stderr` and `cat /dev/stdin` would fail. There it gets real pipes and a file.

export interface Started {
  child: ChildProcess;
  stdout: Readable;
  stderr: Readable;
  /** Its descriptor 3. */
  side: Duplex;
}

export async function spawnWithStreams(
  { file, args, cwd }: Launch,
  env: NodeJS.ProcessEnv,
  input: string,
): Promise<Started> {
  const start = async (stdio: (number | 'pipe')[]): Promise<Pick<Started, 'child' | 'side'>> => {
    const child = spawn(file, args, { cwd, env, detached: true, stdio: [...stdio, 'pipe'] });
    await once(child, 'spawn');
    return { child, side: child.stdio[3] as Duplex };
  };
  if (process.platform !== 'linux') {
    const { child, side } = await start(['pipe', 'pipe', 'pipe']);
    // A command need not read its input.
    child.stdin?.on('error', () => undefined).end(input);
    return { child, side, stdout: child.stdout as Readable, stderr: child.stderr as Readable };
  }

  while (spare.length < 2) await (making ??= makePipes().finally(() => (making = undefined)));
  const stdin = input === '' ? openSync('/dev/null', 'r') : namelessFile(input);
  const [out, err] = spare.splice(0, 2) as [Pipe, Pipe];
  const descriptors = [stdin, out.write, err.write];
  const streamOf = ({ read }: Pipe): Readable => new Socket({ fd: read, readable: true, writable: false });
  try {
    return { stdout: streamOf(out), stderr: streamOf(err), ...(await start(descriptors)) };
  } finally {
    // The child has its own copies. While these are open, its streams cannot end.
    descriptors.forEach((fd) => closeSync(fd));
  }
}

interface Pipe {
  read: number;
  write: number;
}

/** Only a program can make a pipe, so one run makes several. */
const PIPES_AT_ONCE = 32;
const spare: Pipe[] = [];
let making: Promise<void> | undefined;

async function makePipes(): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), 'countersign-'));
  try {
    const paths = Array.from({ length: PIPES_AT_ONCE }, (_, i) => join(folder, String(i)));
    await execa('mkfifo', paths);
    for (const path of paths)
      spare.push({
        read: openSync(path, constants.O_RDONLY | constants.O_NONBLOCK),
        write: openSync(path, constants.O_WRONLY),
      });
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** A pipe would not do: to open `/dev/stdin` after its writer has closed it would wait for ever. */
function namelessFile(text: string): number {
  const folder = mkdtempSync(join(tmpdir(), 'countersign-'));
  const fd = openSync(join(folder, 'input'), 'wx+', 0o600);
  rmSync(folder, { recursive: true });
  const bytes = Buffer.from(text);
  // Writing at a position leaves the descriptor at the start, where the child begins to read.
  for (let at = 0; at < bytes.length;) at += writeSync(fd, bytes, at, bytes.length - at, at);
  return fd;
}
