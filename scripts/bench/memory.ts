import { setTimeout } from 'node:timers/promises';
import type { Loop, StartOptions } from '../../client/index.js';
import { type Bench, expectAll, type Figure } from './bench.js';

const SETTLE_MS = 45_000;
const TARGET_MB = 400;
/** What "flat" allows for, since the garbage collector does not hand all memory back. */
const FLAT = 1.1;

/** The resident size of the very worker that took each loop through a round. */
export async function memory(bench: Bench): Promise<Figure[]> {
  const afterMore = await loopsIn(bench, { shipIt: 'required' }, 'waiting');
  const [few, many] = [await afterMore(2000), await afterMore(8000)];
  return [
    { name: 'Worker memory with 2,000 loops waiting', ours: few, unit: 'MB', target: TARGET_MB },
    { name: 'Worker memory with 10,000 loops waiting', ours: many, unit: 'MB', target: TARGET_MB },
  ];
}

/** The first 200 fill the worker's caches. */
export async function growth(bench: Bench): Promise<Figure[]> {
  const afterMore = await loopsIn(bench, {}, 'approved');
  const [baseline, ours] = [await afterMore(200), await afterMore(2000)];
  return [{ name: 'Worker memory after 2,000 more finished loops', ours, baseline, unit: 'MB', target: FLAT }];
}

/** Gives a function that runs so many more loops at once, and then measures the worker in MB. */
async function loopsIn(
  bench: Bench,
  more: Partial<StartOptions>,
  status: Loop['status'],
): Promise<(count: number) => Promise<number>> {
  const pid = await bench.workerPid();
  const repo = await bench.repository(
    { 'answer.txt': '0\n' },
    { checks: [{ name: 'test', run: 'grep -q 42 answer.txt' }] },
  );
  let started = 0;
  const start = (): ReturnType<Bench['countersign']['start']> => {
    const n = ++started;
    // No two drafts are alike, so no cache spares a loop its work.
    const writer = `command:echo 42 ${n} > answer.txt`;
    return bench.countersign.start({ task: `Change it ${n}`, repo, writer, ...more });
  };
  return async (count) => {
    const loops = await Promise.all(Array.from({ length: count }, start));
    expectAll(await Promise.all(loops.map((loop) => loop.wait())), status, 1);
    await setTimeout(SETTLE_MS);
    const residentKib = Number(await bench.exec('ps', ['-o', 'rss=', '-p', String(pid)]));
    return (residentKib * 1024) / 1e6;
  };
}
