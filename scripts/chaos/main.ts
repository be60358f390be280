// Runs the same loops calmly and then through kills and a failing provider, and compares. See docs/failures.md.
import { setTimeout as sleep } from 'node:timers/promises';
import { Command, InvalidArgumentError } from 'commander';
import { caseOf } from './cases.js';
import { chance } from './chance.js';
import { kill, type Kill, victims } from './kill.js';
import { LoopSet } from './loop-set.js';
import { type Playground, withPlayground } from './playground.js';
import { provider, type Served } from './provider.js';
import { report, seconds } from './report.js';

const MAX_PAUSE_MS = 3000;

const atLeast = (least: number) => (text: string) => {
  if (/^\d+$/.test(text) && Number(text) >= least) return Number(text);
  throw new InvalidArgumentError(`It must be a whole number, ${least} or more.`);
};
const options = new Command('chaos')
  .option('--loops <n>', 'how many loops', atLeast(1), 100)
  .option('--kills <n>', 'how many kill -9s', atLeast(0), 50)
  .option('--seed <n>', 'picks the victims, the pauses and the faults', atLeast(0), 1)
  .parse()
  .opts<{ loops: number; kills: number; seed: number }>();

const served: Served[] = [];
process.exitCode = (await withPlayground(provider(options.seed, served), run)) ? 0 : 1;

async function run(playground: Playground): Promise<boolean> {
  const [calm, chaos] = [new LoopSet(playground, 'calm'), new LoopSet(playground, 'chaos')];
  const startedMs = Date.now();
  console.error(`Running ${options.loops} loops calmly`);
  await calm.grow(options.loops);
  await calm.settle();
  const calmMs = Date.now() - startedMs;
  const { kills, atWork } = await torment(playground, chaos);
  const chaosMs = Date.now() - startedMs - calmMs;

  const differences = await compare(calm, chaos);
  const { figures, breaches } = await report(playground.ledger, served, kills);
  const lines: [string, string][] = [
    ['Loops that ended as in the calm run', `${options.loops - differences.length} of ${options.loops}`],
    ['Loops at work at a kill', kills.length > 0 ? `${Math.min(...atWork)} to ${Math.max(...atWork)}` : 'no kill'],
    ...figures,
    ['Time', `calm ${seconds(calmMs)}, chaos ${seconds(chaosMs)} (seed ${options.seed})`],
  ];
  for (const [name, value] of lines) console.log(`${name.padEnd(38)}${value}`);
  for (const breach of [...differences, ...breaches]) console.log(`BREACH: ${breach}`);
  return differences.length + breaches.length === 0;
}

/** Loops join between the kills, so that the last kill finds as much work in flight as the first. */
async function torment({ settings }: Playground, chaos: LoopSet): Promise<{ kills: Kill[]; atWork: number[] }> {
  const kills: Kill[] = [];
  const atWork: number[] = [];
  for (const [i, part] of victims(options.seed, options.kills).entries()) {
    await chaos.grow(Math.ceil((options.loops * (i + 1)) / options.kills));
    await sleep(chance(options.seed, 'pause', i) * MAX_PAUSE_MS);
    atWork.push(await chaos.atWork());
    const done = await kill(settings, part);
    kills.push(done);
    console.error(`Kill ${i + 1} of ${options.kills}: ${part}, back in ${seconds(done.restartMs)}`);
  }
  await chaos.grow(options.loops);
  await chaos.settle();
  return { kills, atWork };
}

async function compare(calm: LoopSet, chaos: LoopSet): Promise<string[]> {
  const differences: string[] = [];
  for (let n = 0; n < options.loops; n++) {
    const [expected, found] = await Promise.all([calm.outcome(n), chaos.outcome(n)]);
    const [calmly, chaotically] = [JSON.stringify(expected), JSON.stringify(found)];
    // Two runs that fail alike prove nothing.
    if (expected.ends !== caseOf(n).ends) differences.push(`Loop ${n} went wrong even in the calm run: ${calmly}`);
    else if (calmly !== chaotically) differences.push(`Loop ${n} ended as ${chaotically}, not as ${calmly}`);
  }
  return differences;
}
