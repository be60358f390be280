import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import type { Loop, StartOptions } from '../../client/index.js';
import { type Bench, expectAll, type Figure } from './bench.js';

const SETTLE_MS = 45_000;
const TARGET_MB = 400;
/** What "flat" allows for, since the garbage collector does not hand all memory back. */
const FLAT = 1.1;

/** The first 2,000 go through a round, and wait for `ship`. The rest wait from their start, for an edit of their rubric. */
export async function memory(bench: Bench): Promise<Figure[]> {
  const pid = await bench.workerPid();
  await runAtOnce(
    bench,
    2000,
    { repo: await memoryRepository(bench), shipIt: 'required' },
    { status: 'waiting', round: 1 },
  );
  const few = await residentMb(bench, pid);

  const repo = await memoryRepository(bench);
  const rubric = join(repo, 'rubrics/default.md');
  await bench.countersign.rubric(rubric).propose();
  appendFileSync(rubric, '\n');
  await runAtOnce(bench, 8000, { repo }, { status: 'waiting', round: 0 });
  const many = await residentMb(bench, pid);
  return [
    { name: 'Worker memory with 2,000 loops waiting', ours: few, unit: 'MB', target: TARGET_MB },
    { name: 'Worker memory with 10,000 loops waiting', ours: many, unit: 'MB', target: TARGET_MB },
  ];
}

/** The first 200 fill the worker's caches. */
export async function growth(bench: Bench): Promise<Figure[]> {
  const pid = await bench.workerPid();
  const repo = await memoryRepository(bench);
  const afterMore = async (count: number): Promise<number> => {
    await runAtOnce(bench, count, { repo }, { status: 'approved', round: 1 });
    return residentMb(bench, pid);
  };
  const [baseline, ours] = [await afterMore(200), await afterMore(2000)];
  return [{ name: 'Worker memory after 2,000 more finished loops', ours, baseline, unit: 'MB', target: FLAT }];
}

function memoryRepository(bench: Bench): Promise<string> {
  return bench.repository({ 'answer.txt': '0\n' }, { checks: [{ name: 'test', run: 'grep -q 42 answer.txt' }] });
}

async function runAtOnce(
  bench: Bench,
  count: number,
  options: Partial<StartOptions>,
  { status, round }: Pick<Loop, 'status' | 'round'>,
): Promise<void> {
  // No two drafts are alike, so no cache spares a loop its work.
  const writer = 'command:echo 42 $COUNTERSIGN_LOOP > answer.txt';
  const start = (_: unknown, n: number): ReturnType<Bench['countersign']['start']> =>
    bench.countersign.start({ task: `Change it ${n}`, writer, ...options });
  const loops = await Promise.all(Array.from({ length: count }, start));
  expectAll(await Promise.all(loops.map((loop) => loop.wait())), status, round);
}

async function residentMb(bench: Bench, pid: number): Promise<number> {
  await setTimeout(SETTLE_MS);
  const residentKib = Number(await bench.exec('ps', ['-o', 'rss=', '-p', String(pid)]));
  return (residentKib * 1024) / 1e6;
}
