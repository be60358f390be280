// Runs the same loops calmly and then through kills and a failing provider, and compares. See docs/benchmarks.md.
import { setTimeout as sleep } from 'node:timers/promises';
import { Command, InvalidArgumentError } from 'commander';
import { caseOf, type RunName } from './cases.js';
import { chance, kill, type Kill, provider, type Served, victims } from './faults.js';
import { type Playground, withPlayground } from './playground.js';
import { report, seconds } from './report.js';
import { LoopSet, PLAN_ENDS, PlanSet } from './workloads.js';

const MAX_PAUSE_MS = 3000;
const LOOPS_PER_PLAN = 20;
/** With no event from any loop for this long, what is left is stuck. */
const STUCK_MS = 120_000;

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

const planCount = Math.ceil(options.loops / LOOPS_PER_PLAN);
const served: Served[] = [];
process.exitCode = (await withPlayground(provider(options.seed, served), run)) ? 0 : 1;

interface Run {
  loops: LoopSet;
  plans: PlanSet;
}

type AtWork = Record<'loops' | 'plans' | 'landings', number>;

async function run(playground: Playground): Promise<boolean> {
  const runOf = (name: RunName): Run => ({
    loops: new LoopSet(playground, name),
    plans: new PlanSet(playground, name),
  });
  const [calm, chaos] = [runOf('calm'), runOf('chaos')];
  const startedMs = Date.now();
  console.error(`Running ${options.loops} loops and ${planCount} plans calmly`);
  await finish(playground, calm);
  const calmMs = Date.now() - startedMs;
  const { kills, atWork } = await torment(playground, chaos);
  await finish(playground, chaos);
  const chaosMs = Date.now() - startedMs - calmMs;

  const oddLoops = await compare('Loop', options.loops, [calm.loops, chaos.loops], (n) => caseOf(n).ends);
  const oddPlans = await compare('Plan', planCount, [calm.plans, chaos.plans], () => PLAN_ENDS);
  const { figures, breaches } = await report(playground.ledger, served, kills);
  const busy = atWork.map(({ loops }) => loops);
  const killsThatMet = (kind: keyof AtWork): number => atWork.filter((counts) => counts[kind] > 0).length;
  const lines: [string, string][] = [
    ['Loops that ended as in the calm run', `${options.loops - oddLoops.length} of ${options.loops}`],
    ['Plans that landed as in the calm run', `${planCount - oddPlans.length} of ${planCount}`],
    ['Loops at work at a kill', kills.length > 0 ? `${Math.min(...busy)} to ${Math.max(...busy)}` : 'no kill'],
    ['Kills that met a plan, a landing', `${killsThatMet('plans')}, ${killsThatMet('landings')}`],
    ...figures,
    ['Time', `calm ${seconds(calmMs)}, chaos ${seconds(chaosMs)} (seed ${options.seed})`],
  ];
  for (const [name, value] of lines) console.log(`${name.padEnd(38)}${value}`);
  const all = [...oddLoops, ...oddPlans, ...breaches];
  for (const breach of all) console.log(`BREACH: ${breach}`);
  return all.length === 0;
}

async function atWorkIn({ loops, plans }: Run): Promise<AtWork> {
  return { loops: await loops.atWork(), ...(await plans.atWork()) };
}

/** Starts all that has yet to start, and waits until all is at rest or stuck. */
async function finish({ ledger }: Playground, run: Run): Promise<void> {
  await run.loops.grow(options.loops);
  await run.plans.grow(planCount);
  while (Object.values(await atWorkIn(run)).some((count) => count > 0)) {
    const [last] = await ledger.query<{ at: Date }>('SELECT max(at) AS at FROM events');
    if (Date.now() - Number(last?.at) > STUCK_MS) return;
    await sleep(500);
  }
}

/** Work joins between the kills, so that the last kill finds as much in flight as the first. */
async function torment({ settings }: Playground, chaos: Run): Promise<{ kills: Kill[]; atWork: AtWork[] }> {
  const kills: Kill[] = [];
  const atWork: AtWork[] = [];
  for (const [i, part] of victims(options.seed, options.kills).entries()) {
    const shareOf = (count: number): number => Math.ceil((count * (i + 1)) / options.kills);
    await chaos.loops.grow(shareOf(options.loops));
    await chaos.plans.grow(shareOf(planCount));
    await sleep(chance(options.seed, 'pause', i) * MAX_PAUSE_MS);
    atWork.push(await atWorkIn(chaos));
    const done = await kill(settings, part);
    kills.push(done);
    console.error(`Kill ${i + 1} of ${options.kills}: ${part}, back in ${seconds(done.restartMs)}`);
  }
  return { kills, atWork };
}

async function compare(
  what: string,
  count: number,
  [calm, chaos]: [LoopSet, LoopSet] | [PlanSet, PlanSet],
  endOf: (n: number) => string,
): Promise<string[]> {
  const differences: string[] = [];
  for (let n = 0; n < count; n++) {
    const [expected, found] = await Promise.all([calm.outcome(n), chaos.outcome(n)]);
    const [calmly, chaotically] = [JSON.stringify(expected), JSON.stringify(found)];
    // Two runs that fail alike prove nothing.
    if (expected.ends !== endOf(n)) differences.push(`${what} ${n} went wrong even in the calm run: ${calmly}`);
    else if (calmly !== chaotically) differences.push(`${what} ${n} ended as ${chaotically}, not as ${calmly}`);
  }
  return differences;
}
