import { availableParallelism } from 'node:os';
import type { Tinypool } from 'tinypool';
import { packagePath } from '../package.js';

const THREADS = Math.min(4, availableParallelism());
/** More jobs than threads, since folders differ in size. */
const JOBS = 4 * THREADS;
/** Each thread holds about 10 MB. */
const IDLE_MS = 60_000;

let pool: Promise<Tinypool> | undefined;

async function openPool(): Promise<Tinypool> {
  const { Tinypool } = await import('tinypool');
  const filename = packagePath('dist/lib/disk/fingerprint.js');
  return new Tinypool({ filename, minThreads: 0, maxThreads: THREADS, idleTimeout: IDLE_MS });
}

/** The fingerprint of each folder as it is now, read on several cores. Each path ends in a slash. */
export async function fingerprintsOf(folders: string[]): Promise<(string | null)[]> {
  const threads = await (pool ??= openPool());
  const size = Math.ceil(folders.length / JOBS);
  const jobs: Promise<(string | null)[]>[] = [];
  for (let start = 0; start < folders.length; start += size) jobs.push(threads.run(folders.slice(start, start + size)));
  return (await Promise.all(jobs)).flat();
}
