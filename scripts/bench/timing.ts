import { setTimeout as sleep } from 'node:timers/promises';
import type { Loop } from '../../client/index.js';
import { verdict, writeFiles } from '../../examples/model/replies.js';
import {
  BARE_CALL,
  type Bench,
  COMMIT,
  expectAll,
  type Figure,
  inTurns,
  median,
  seconds,
  THIRD_TIME,
} from './bench.js';

// How long loops, landings and commands take.

const WRITE = 'sleep 1; echo "$COUNTERSIGN_ROUND" > answer.txt';
const CHECK = 'sleep 1';
const REVIEW = `sleep 1; ${THIRD_TIME}`;

// The last run of the reviewer stands for the question whether its finding is mended.
const BARE_LOOP = `
work=$(mktemp -d -p .); git clone -q "$1" "$work"; cd "$work"
bash -c "$3"
for round in 1 2 3; do
  export COUNTERSIGN_ROUND=$round
  bash -c "$2"; bash -c "$3"
  if bash -c "$4" | grep -q PASS; then break; fi
done
bash -c "$4"
git add -A; ${COMMIT}; git push -q origin "HEAD:refs/heads/bare-$$"`;

/** From the start of `countersign run` to its exit, with the stack already up. */
export async function single(bench: Bench): Promise<Figure[]> {
  await bench.up();
  const repo = await bench.repository(
    { 'answer.txt': '0\n' },
    { checks: [{ name: 'test', run: CHECK }] },
    '1. It is right.\n',
  );
  const args = ['run', 'Change it', '--json', '--writer', `command:${WRITE}`, '--reviewer', `command:${REVIEW}`];
  const [ours = NaN, baseline] = await inTurns(3, [
    async () => expectAll([JSON.parse(await bench.cli(args, repo)) as Loop], 'approved', 3),
    () => bench.bash(BARE_LOOP, repo, WRITE, CHECK, REVIEW),
  ]);
  return [{ name: 'One 3-round loop of 1 s steps', ours, baseline, unit: 's', target: null }];
}

/** From the start of `countersign ship` to its exit, which follows the branch. */
export async function ship(bench: Bench): Promise<Figure[]> {
  const repo = await bench.repository({ 'answer.txt': '0\n' }, { checks: [{ name: 'test', run: 'false' }] });
  const writer = 'command:echo 1 > answer.txt; [ "$COUNTERSIGN_ROUND" = 1 ] || sleep 600';
  const samples: number[] = [];
  for (let i = 0; i < 5; i++) {
    const loop = await bench.countersign.start({ task: 'Change it', repo, writer });
    for await (const event of loop.events()) if (event.kind === 'step' && event.round === 2) break;
    samples.push(await seconds(() => bench.cli(['ship', loop.id])));
    await bench.exec('git', ['rev-parse', '--verify', `countersign/${loop.id}`], repo);
  }
  return [{ name: '"Ship it" in a long writer step, to the branch', ours: median(samples), unit: 's', target: 3 }];
}

/** As many as a worker runs agents at once. */
const AT_ONCE = 100;
const ANSWER_MS = 5000;
const TEST = 'node --test';
const FILES = {
  'sum.js': 'exports.sum = (a, b) => a + b;\n',
  'sum.test.js': `require('node:test')('sums', () => require('node:assert').equal(require('./sum').sum(1, 2), 3));\n`,
};

// As many calls as a loop makes: two for the writer (its edit, then its end) and one for the reviewer. One more
// closes its finding.
const BARE_CALLS = `${BARE_CALL}
one() {
  git clone -q "$1" "bare-$2"; cd "bare-$2"
  ${TEST} >/dev/null
  for round in 1 2 3; do call; echo "// Round $round" >> sum.js; call; ${TEST} >/dev/null; call; done
  call
  git add -A; ${COMMIT}; git push -q origin "HEAD:refs/heads/bare-$2"
}
export -f call one
seq "$2" | xargs -P ${AT_ONCE} -n 1 bash --norc -ec 'one "$@"' bare "$1"`;

export async function parallel(bench: Bench, count: number, other?: typeof Bench): Promise<Figure[]> {
  const baseline = await (other ? onOtherBuild(other, count) : bareLoops(bench, count));
  const name = `${count.toLocaleString('en')} parallel 3-round loops${other ? ', against the other build' : ''}`;
  return [{ name, ours: await loopsAtOnce(bench, count), baseline, unit: 's', target: other ? 1 : null }];
}

function repositoryOfSums(bench: Bench): Promise<string> {
  return bench.repository(FILES, { checks: [{ name: 'test', run: TEST }] }, '1. It is right.\n');
}

async function bareLoops(bench: Bench, count: number): Promise<number> {
  const repo = await repositoryOfSums(bench);
  bench.script = () => ({ text: 'Done.', delayMs: ANSWER_MS });
  return seconds(() => bench.bash(BARE_CALLS, repo, String(count)));
}

async function onOtherBuild(other: typeof Bench, count: number): Promise<number> {
  const bench = await other.open();
  return loopsAtOnce(bench, count).finally(() => bench.close());
}

async function loopsAtOnce(bench: Bench, count: number): Promise<number> {
  const repo = await repositoryOfSums(bench);
  await bench.up();
  bench.script = (request) => {
    // No two loops have the same draft, so no cache spares one its work.
    const task = /Change it \d+/.exec(request.prompt)?.[0];
    const edit = { 'sum.js': `${FILES['sum.js']}// Round ${request.round} of ${task}\n` };
    const isContent = request.prompt.includes('// Round 3');
    const reply =
      request.role === 'writer'
        ? writeFiles(request, edit)
        : verdict(request, isContent ? {} : { 1: ['FAIL', 'Not yet.'] });
    return { ...reply, delayMs: ANSWER_MS };
  };
  return seconds(async () => {
    const loops = await Promise.all(
      Array.from({ length: count }, (_, i) => bench.countersign.start({ task: `Change it ${i}`, repo })),
    );
    expectAll(await Promise.all(loops.map((loop) => loop.wait())), 'approved', 3);
  });
}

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

const LOOPS = 50;

/** Counts the runs of the gate that a landing needs. Nothing is timed. */
export async function landing(bench: Bench): Promise<Figure[]> {
  const { countersign } = bench;
  const check = { name: 'test', run: 'test ! -e file-0 || test ! -e clash' };
  const repo = await bench.repository({}, { checks: [check] });
  const approved = async (name: string): Promise<string> => {
    const loop = await (await countersign.start({ task: `Add ${name}`, repo, writer: `command:touch ${name}` })).wait();
    expectAll([loop], 'approved', 1);
    return loop.id;
  };
  const ids = await Promise.all(Array.from({ length: LOOPS }, (_, i) => approved(`file-${i}`)));
  const withClash = ids.with(LOOPS - 15, await approved('clash'));

  const runsFor = async (entries: string[], left: number): Promise<number> => {
    const result = await countersign.land(entries, { repair: false });
    if (result.left.length !== left) throw new Error(`${result.id} left out ${JSON.stringify(result.left)}.`);
    return result.gateRuns;
  };
  return [
    { name: `Gate runs to land ${LOOPS} independent results`, ours: await runsFor(ids, 0), unit: 'runs', target: 1 },
    { name: 'The same, where one breaks another', ours: await runsFor(withClash, 1), unit: 'runs', target: 8 },
  ];
}

/** `check` runs one command that does nothing, on a working tree with one changed file. */
export async function cli(bench: Bench): Promise<Figure[]> {
  const repo = await bench.repository(
    { 'answer.txt': '0\n' },
    { checks: [{ name: 'test', run: 'true' }] },
    '1. It is right.\n',
  );
  await bench.bash('echo 1 > "$1/answer.txt"', repo);
  const works = [
    () => bench.exec(process.execPath, ['-e', '0']),
    () => bench.cli(['--help']),
    () => bench.cli(['check'], repo),
  ];
  const [baseline = NaN, ...ours] = (await inTurns(21, works)).map((seconds) => seconds * 1000);
  return ['`--help`', '`check`'].map((name, i) => ({
    name: `${name}, against \`node -e 0\``,
    ours: ours[i] ?? NaN,
    baseline,
    unit: 'ms',
    target: null,
  }));
}
