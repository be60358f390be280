import { appendFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Landing, Loop, LoopHandle, StartOptions } from '../../client/index.js';
import { LIMITS } from '../../lib/common/limits.js';
import { Ledger } from '../../lib/ledger/ledger.js';
import { type Bench, COMMIT, expectAll, type Figure } from './bench.js';
import { withDashboard } from './morning.js';
import { copy } from './scale.js';

// Each command at a usual size and at ten times that. None may take over ten times as long.

const TIMES = 10;
const CHECKS = { checks: [{ name: 'test', run: 'true' }] };
const ITEM = '1. It is right.\n';
const PASSES = `command:echo '{"items":[{"id":"1","status":"PASS","reason":"So it is."}]}'`;

/** Notes how long things take at one size. */
class Clock {
  readonly times = new Map<string, number>();

  constructor(private readonly bench: Bench) {}

  async time<T>(name: string, work: () => Promise<T>): Promise<T> {
    const startedMs = performance.now();
    const result = await work();
    this.times.set(name, (performance.now() - startedMs) / 1000);
    return result;
  }

  /** It is named by the words of `command`, and gives what that printed. */
  cli(command: string, args: string[] = [], cwd?: string): Promise<string> {
    return this.time(`\`${command}\``, () => this.bench.cli([...command.split(' '), ...args], cwd));
  }

  page(name: string, path: string): Promise<unknown> {
    return withDashboard(this.bench, (ask) => this.time(name, () => ask(path)));
  }

  /** The commands that read one loop. */
  async reads(loop: LoopHandle): Promise<void> {
    for (const command of ['status', 'diff', 'log', 'report']) await this.cli(command, [loop.id]);
    await this.time('`status()`', () => loop.status());
    await this.page("The loop's page", `/loops/${loop.id}`);
  }

  async land(repo: string, count: number): Promise<Landing> {
    const landing = JSON.parse(await this.cli('land --all', ['--json'], repo)) as Landing;
    if (landing.landed.length !== count) throw new Error(`${landing.landed.length} of ${count} results landed.`);
    return landing;
  }

  async verify(repo: string, ref: string | null): Promise<void> {
    const signers = join(this.bench.dir, 'signers');
    writeFileSync(signers, (await this.bench.countersign.key()).line);
    await this.cli('verify', [ref ?? '', '--signers', signers], repo);
  }
}

type Job = (bench: Bench, size: number, clock: Clock) => Promise<void>;

const upTo = (count: number): number[] => Array.from({ length: count }, (_, i) => i);

function batchFile(repo: string, loops: object[], defaults: Partial<StartOptions>): string {
  writeFileSync(`${repo}.json`, JSON.stringify({ defaults: { repo, ...defaults }, loops }, null, 1));
  return `${repo}.json`;
}

/** The first step never ends, so this times all that a plan does before its work. */
const heldPlan =
  (shape: string, before: (step: number, count: number) => number[]): Job =>
  async (bench, count, clock) => {
    const repo = await bench.repository({}, CHECKS);
    const idOf = (step: number): string => `${shape}-${count}-${step}`;
    const steps = upTo(count).map((i) => ({
      id: idOf(i),
      task: `Do step ${i}`,
      ...(i > 0 && { after: before(i, count).map(idOf) }),
    }));
    const file = batchFile(repo, steps, { writer: 'command:sleep 600' });
    await clock.cli('batch --detach', [file]);
    await clock.time('`batch()` again', () => bench.countersign.batch(file));
    await clock.cli('status', [idOf(count - 1)]);
    await clock.page("A step's page", `/loops/${idOf(count - 1)}`);
    await clock.time('`cancel()` of the first', () => bench.countersign.get(idOf(0)).cancel());
    await clock.cli('list --needs-me');
    await clock.cli('cancel', upTo(count).slice(1).map(idOf));
  };

const heldChain = heldPlan('chain', (i) => [i - 1]);
/** One step, then all the others side by side, and one after all of those. */
const heldDiamond = heldPlan('diamond', (i, count) => (i < count - 1 ? [0] : upTo(i).slice(1)));

const wholePlan: Job = async (bench, count, clock) => {
  const repo = await bench.repository({}, CHECKS);
  const steps = upTo(count).map((i) => ({
    id: `whole-${count}-${i}`,
    task: `Do step ${i}`,
    ...(i > 0 && { after: `whole-${count}-${i - 1}` }),
  }));
  await clock.cli('batch', [batchFile(repo, steps, { writer: 'command:touch "$COUNTERSIGN_LOOP"' })]);
  await clock.page('The Land page', '/landings');
  await clock.land(repo, count);
};

const results: Job = async (bench, count, clock) => {
  const repo = await bench.repository({}, CHECKS);
  const options = { repo, writer: 'command:touch "$COUNTERSIGN_LOOP"', shipIt: 'required' } as const;
  const loops = await Promise.all(upTo(count).map((i) => bench.countersign.start({ task: `Add ${i}`, ...options })));
  expectAll(await Promise.all(loops.map((loop) => loop.wait())), 'waiting', 1);
  const ids = loops.map(({ id }) => id);
  await clock.cli('ship', ids);
  await clock.cli('wait', ids);
  const { id, branch } = await clock.land(repo, count);
  for (const command of ['status', 'report']) await clock.cli(command, [id]);
  await clock.page("The landing's page", `/landings/${id}`);
  await clock.verify(repo, branch);
  await bench.exec('git', ['merge', '-q', '--ff-only', branch ?? ''], repo);
  await clock.cli('prune --branches');
};

const draft =
  (writeOf: (size: number) => string): Job =>
  async (bench, size, clock) => {
    const repo = await bench.repository({}, CHECKS, ITEM);
    const agents = ['--writer', `command:${writeOf(size)}`, '--reviewer', PASSES, '--json'];
    const { id } = JSON.parse(await clock.cli('run', ['Add them', ...agents], repo)) as Loop;
    await clock.reads(bench.countersign.get(id));
    await clock.cli('export', [id, `${repo}-export`]);
    await clock.verify(repo, (await clock.land(repo, 1)).branch);
    await bench.bash(`cd "$1"; ${writeOf(size)}`, repo);
    await clock.cli('check', [], repo);
    await clock.cli('review', ['--task', 'Add them', '--reviewer', PASSES], repo);
  };

/** The reviewer objects to each of ten items in every round. */
const rounds: Job = async (bench, maxRounds, clock) => {
  const items = upTo(10).map((i) => ({ id: `${i + 1}`, status: 'FAIL', reason: `Part ${i} is wrong in round ROUND.` }));
  const repo = await bench.repository({}, CHECKS, items.map(({ id }) => `${id}. Part ${id} is right.\n`).join(''));
  const reviewer = `command:echo '${JSON.stringify({ items })}' | sed "s/ROUND/$COUNTERSIGN_ROUND/g"`;
  const writer = 'command:echo "$COUNTERSIGN_ROUND" > answer.txt';
  const loop = await bench.countersign.start({ task: 'Change it', repo, maxRounds, writer, reviewer });
  expectAll([await clock.time('`wait()`', () => loop.wait())], 'escalated', maxRounds);
  await clock.reads(loop);
  await clock.cli('split', [loop.id]);
  await clock.cli('continue --detach', [loop.id, '--writer', 'command:sleep 600', '--id', `on-${maxRounds}`]);
  await clock.cli('revise', [`on-${maxRounds}`, '--note', 'Try again']);
  await clock.cli('cancel', [`on-${maxRounds}`]);
};

const continued: Job = async (bench, count, clock) => {
  const repo = await bench.repository({}, CHECKS);
  const writer = 'command:touch "$COUNTERSIGN_LOOP"';
  let loop = await bench.countersign.start({ task: 'Add one', repo, writer });
  await clock.time('All of them', async () => {
    for (let n = 1; n < count; n++) loop = await loop.wait().then(() => loop.continue({ note: `Add number ${n}` }));
    await loop.wait();
  });
  await clock.reads(loop);
  await clock.cli('list');
  await clock.land(repo, 1);
};

/** Main gains these commits, and a branch for each, after the loop has delivered. */
const history: Job = async (bench, count, clock) => {
  const repo = await bench.repository({}, CHECKS);
  const loop = await bench.countersign.start({ task: 'Add one', repo, writer: 'command:touch one' });
  const { base } = await loop.wait();
  const commits = upTo(count).map(
    (i) =>
      `commit refs/heads/main\nmark :${i + 1}\ncommitter Bench <bench@example.com> ${1_900_000_000 + i} +0000\ndata 5\nNews\n` +
      `${i === 0 ? `from ${base.commit}\n` : ''}M 644 inline news/${i % 100}\ndata <<.\n${i}\n.\n\nreset refs/heads/old/${i}\nfrom :${i + 1}\n`,
  );
  writeFileSync(`${repo}.history`, commits.join(''));
  await bench.bash('cd "$1"; git fast-import --quiet < "$1.history"; git pack-refs --all; git reset -q --hard', repo);
  await clock.cli('status', [loop.id]);
  await clock.cli('list');
  await clock.verify(repo, (await clock.land(repo, 1)).branch);
  await clock.cli('run', ['Add two', '--writer', 'command:touch two'], repo);
  await clock.cli('prune --branches');
};

const versions: Job = async (bench, count, clock) => {
  const repo = await bench.repository({}, { name: `versions-${count}`, ...CHECKS }, ITEM);
  const file = join(repo, 'rubrics/default.md');
  const rubric = bench.countersign.rubric(file);
  for (const i of upTo(count)) {
    if (i > 1) await rubric.approve({ as: 'Bench' });
    appendFileSync(file, `\nRemark ${i}.\n`);
    await rubric.propose();
  }
  for (const command of ['show', 'diff', 'history']) await clock.cli(`rubric ${command}`, [file], repo);
  await clock.page("The rubric's page", `/rubrics/${(await rubric.status()).id}`);
  await clock.cli('rubric approve', [file, '--as', 'Bench'], repo);
  await bench.bash(`cd "$1"; git add -A; ${COMMIT}`, repo);
  await clock.cli('run', ['Add one', '--writer', 'command:touch one', '--reviewer', PASSES], repo);
};

const schedules: Job = async (bench, count, clock) => {
  const repo = await bench.repository({}, CHECKS);
  const add = ['Add one', '--cron', '0 0 1 1 *', '--writer', 'command:touch one'];
  for (const i of upTo(count)) await clock.cli('schedule add', [`yearly-${count}-${i}`, ...add], repo);
  await clock.cli('schedule list');
  await clock.cli('schedule remove', [`yearly-${count}-0`]);
};

/** Copies of one approved loop. */
const ledger: Job = async (bench, count, clock) => {
  const repo = await bench.repository({}, CHECKS);
  const loop = await (await bench.countersign.start({ task: 'Add one', repo, writer: 'command:touch one' })).wait();
  const db = new Ledger((await bench.up()).postgres.url, { patienceMs: 0 });
  await copy(db, loop.id, count + 1, 2 * count);
  await db.close();
  for (const command of ['list', 'list --json', 'doctor', 'up', 'migrate', 'key']) await clock.cli(command);
  await clock.page('The inbox', '/loops');
  await clock.page('The Land page', '/landings');
  await clock.page('The Spend page', '/spend');
  await clock.cli('prune', ['--older-than', '1s']);
};

/** What is counted, how many of that are usual, and what is timed. */
const JOBS: Record<string, [string, number, Job]> = {
  results: ['results', 8, results],
  files: ['changed files', 300, draft((count) => `seq ${count * 10} | split -a 4 -l 10 - file-`)],
  lines: ['changed lines', 20_000, draft((count) => `seq ${count} > numbers.txt`)],
  rounds: ['rounds of 10 findings', 2, rounds],
  continued: ['loops that continue one another', 3, continued],
  history: ['commits and branches', 1000, history],
  versions: ['rubric versions', 10, versions],
  schedules: ['schedules', 2, schedules],
  steps: ['steps, run one after another', 5, wholePlan],
  chain: ['steps in a chain', LIMITS.batchLoops / TIMES, heldChain],
  diamond: ['steps in a diamond', LIMITS.batchLoops / TIMES, heldDiamond],
  loops: ['loops in the ledger', 1000, ledger],
};

/** A measure for each kind of size. */
export const SIZES = Object.fromEntries(
  Object.entries(JOBS).map(([kind, [what, usual, job]]) => {
    const measure = async (bench: Bench): Promise<Figure[]> => {
      await bench.up();
      const [small, large] = [new Clock(bench), new Clock(bench)];
      await job(bench, usual, small);
      await job(bench, usual * TIMES, large);
      const sizes = `${(usual * TIMES).toLocaleString('en')} ${what}, against ${usual.toLocaleString('en')}`;
      return [...large.times].map(([name, ours]) => {
        return { name: `${name} with ${sizes}`, ours, baseline: small.times.get(name), unit: 's', target: TIMES };
      });
    };
    return [`sizes-${kind}`, measure];
  }),
);
