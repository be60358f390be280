import { setTimeout as sleep } from 'node:timers/promises';
import { type Bench, type Figure, median } from './bench.js';

/** The supervisor backs off from a worker that dies sooner after its start. */
const STEADY_MS = 11_000;

/** The worker is killed while a writer is at work. */
export async function recovery(bench: Bench): Promise<Figure[]> {
  const repo = await bench.repository({ 'answer.txt': '0\n' }, { checks: [{ name: 'test', run: 'true' }] });
  const loop = await bench.countersign.start({ task: 'Change it', repo, writer: 'command:sleep 600' });
  const samples: number[] = [];
  let killedMs: number | null = null;
  for await (const event of loop.events()) {
    if (event.kind !== 'step' || event.step !== 'write') continue;
    if (killedMs !== null) samples.push((Date.parse(event.at) - killedMs) / 1000);
    if (samples.length === 5) break;
    await sleep(STEADY_MS);
    const pid = await bench.workerPid();
    killedMs = Date.now();
    process.kill(pid, 'SIGKILL');
  }
  await loop.cancel();
  const name = "From kill -9 of the local worker to the loop's next step";
  return [{ name, ours: median(samples), unit: 's', target: 4 }];
}
