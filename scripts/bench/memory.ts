import { setTimeout } from 'node:timers/promises';
import { type Bench, expectAll, type Figure } from './bench.js';

const LOOPS = 2000;
const SETTLE_MS = 45_000;

/** The resident size of the very worker that took each loop through a round. */
export async function memory(bench: Bench): Promise<Figure[]> {
  const { worker } = await bench.up();
  const repo = await bench.repository(
    { 'answer.txt': '0\n' },
    { checks: [{ name: 'test', run: 'grep -q 42 answer.txt' }] },
  );
  const options = { repo, writer: 'command:echo 42 > answer.txt', shipIt: 'required' } as const;
  const loops = await Promise.all(
    Array.from({ length: LOOPS }, (_, i) => bench.countersign.start({ task: `Change it ${i}`, ...options })),
  );
  expectAll(await Promise.all(loops.map((loop) => loop.wait())), 'waiting', 1);
  await setTimeout(SETTLE_MS);
  const residentKib = Number(await bench.exec('ps', ['-o', 'rss=', '-p', String(worker?.pid)]));
  return [
    { name: 'Worker memory with 2,000 loops waiting', ours: (residentKib * 1024) / 1e6, unit: 'MB', target: 400 },
  ];
}
