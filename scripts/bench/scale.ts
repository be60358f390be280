import { randomBytes } from 'node:crypto';
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { Connection } from '../../client/connection.js';
import type { Loop, StartOptions } from '../../client/index.js';
import { serveDashboard } from '../../dashboard/server.js';
import { inTurns as scripted, run } from '../../examples/model/replies.js';
import { Ledger } from '../../lib/ledger/ledger.js';
import type { SandboxMode } from '../../lib/spec/spec.js';
import { type Bench, expectAll, type Figure, inTurns, median, THIRD_TIME } from './bench.js';

// A large repository, a large ledger, and memory.

const FILES = 20_000;
const RUNS = 11;
const BUILT_FROM = 'src/0/file-0.js';

/** The steps themselves take no time, so a round's whole length is overhead. */
export async function large(bench: Bench): Promise<Figure[]> {
  const repo = await largeRepository(bench, 1, 'node_modules');
  await bench.bash(`mkdir made; cd made; ${setupOf(1, 'deps')}`);
  const [baseline] = await inTurns(3, [
    () => bench.bash('to=$(mktemp -d -p .); git clone -q "$1" "$to"; cp -a made/deps "$to"', repo),
  ]);
  const againstCopy = (name: string, ours: number): Figure => ({ name, ours, baseline, unit: 's', target: null });

  const round = await laterRound(bench, repo, 'auto');
  const unconfined = await laterRound(bench, repo, 'off');
  const writersRun = await runOfTrue(bench, repo);
  const built = await largeRepository(bench, 1, 'dist');
  const [unread, read] = [await laterRound(bench, built, 'auto'), await laterRound(bench, built, 'auto', BUILT_FROM)];
  const tenfold = await laterRound(bench, await largeRepository(bench, 10, 'node_modules'), 'auto');
  return [
    againstCopy('A later round on 20,000 files', round),
    againstCopy('The same without the sandbox', unconfined),
    againstCopy('The same, where `setup` builds from files that the draft leaves alone', unread),
    againstCopy('The same, where the draft changes one of those', read),
    { name: 'A later round on 200,000 files, against 20,000', ours: tenfold, baseline: round, unit: 's', target: 10 },
    againstCopy("A writer's `run` of `true`, with its checkpoint", writersRun),
  ];
}

/** 200 MB, in 10,000 files for each `scale`. */
function setupOf(scale: number, folder: string): string {
  const fill = `head -c ${2_000_000 / scale} /dev/urandom | split -b ${20_000 / scale} - ${folder}/$d/f`;
  return `for d in $(seq ${100 * scale}); do mkdir -p ${folder}/$d; ${fill}; done`;
}

/** A `setup` that fills `dist` is a build, and reads the sources first. */
function largeRepository(bench: Bench, scale: number, folder: string): Promise<string> {
  const files = Array.from(
    { length: FILES * scale },
    (_, i) => [`src/${i % (400 * scale)}/file-${i}.js`, `// ${randomBytes(500).toString('hex')}\n`] as const,
  );
  const setup = `${folder === 'dist' ? 'cat src/*/* >/dev/null; ' : ''}${setupOf(scale, folder)}`;
  const bar = { setup, checks: [{ name: 'test', run: `test -d ${folder}/100` }] };
  return bench.repository({ ...Object.fromEntries(files), '.gitignore': `${folder}\n` }, bar, '1. It is right.\n');
}

async function laterRound(bench: Bench, repo: string, sandbox: SandboxMode, edited = 'answer.txt'): Promise<number> {
  const samples: number[] = [];
  for (let i = 0; i < 2; i++) {
    // No two drafts are alike, so no cache spares a round its work.
    const writer = `command:echo "$COUNTERSIGN_LOOP $COUNTERSIGN_ROUND" > ${edited}`;
    const agents = { writer, reviewer: `command:${THIRD_TIME}` };
    const loop = await bench.countersign.start({ task: 'Change it', repo, sandbox, ...agents });
    const starts: number[] = [];
    for await (const event of loop.events()) {
      if (event.kind === 'step' && ['write', 'deliver'].includes(event.step)) starts.push(Date.parse(event.at) / 1000);
    }
    expectAll([await loop.status()], 'approved', 3);
    samples.push(...gapsIn(starts.slice(1)));
  }
  return median(samples);
}

/** From one request of the writer to the next, with a model that answers at once. */
async function runOfTrue(bench: Bench, repo: string): Promise<number> {
  const asked: number[] = [];
  const turns = [...Array.from({ length: RUNS }, () => [run('true')]), [run('touch answer.txt')]];
  bench.script = (request) => {
    asked.push(performance.now() / 1000);
    return scripted(request, turns);
  };
  const reviewer = `command:COUNTERSIGN_ROUND=3; ${THIRD_TIME}`;
  const loop = await bench.countersign.start({ task: 'Change it', repo, reviewer });
  expectAll([await loop.wait()], 'approved', 1);
  return median(gapsIn(asked.slice(0, RUNS + 1)));
}

function gapsIn(moments: number[]): number[] {
  return moments.slice(1).map((end, n) => end - (moments[n] ?? NaN));
}

const TABLES = ['writes', 'drafts', 'verdicts', 'calls', 'events', 'logs'];

/** The ledger is filled with copies of one real loop's rows. */
export async function ledger(bench: Bench): Promise<Figure[]> {
  const repo = await bench.repository(
    { 'answer.txt': '0\n' },
    { checks: [{ name: 'test', run: 'true' }] },
    '1. It is right.\n',
  );
  const agents = { writer: 'command:echo "$COUNTERSIGN_ROUND" > answer.txt', reviewer: `command:${THIRD_TIME}` };
  const loop = await bench.countersign.start({ task: 'Change it', repo, ...agents });
  expectAll([await loop.wait()], 'approved', 3);

  const db = new Ledger((await bench.up()).postgres.url, { patienceMs: 0 });
  const connection = new Connection({ env: bench.env, cwd: bench.dir });
  const dashboard = await serveDashboard(connection, { as: 'Bench' });
  const inbox = async (): Promise<void> => {
    const response = await fetch(dashboard.url.replace('/?', '/api/loops?'));
    if (!response.ok) throw new Error(await response.text());
    await response.json();
  };
  const measure = async (from: number, to: number): Promise<number[]> => {
    await copy(db, loop.id, from, to);
    const commands = await inTurns(11, [() => bench.cli(['list']), () => bench.cli(['status', loop.id])]);
    return [
      ...commands,
      ...(await inTurns(101, [() => bench.countersign.list({ limit: 50 }), () => loop.status(), inbox])),
    ];
  };
  const [few, many] = [await measure(2, 100), await measure(101, 10_000)];
  await Promise.all([db.close(), dashboard.close(), connection.close()]);
  return ['`list`', '`status`', '`list()` of the library', '`status()` of the library', "The dashboard's inbox"].map(
    (name, i) => ({
      name: `${name} with 10,000 loops, against 100`,
      ours: (many[i] ?? NaN) * 1000,
      baseline: (few[i] ?? NaN) * 1000,
      unit: 'ms',
      target: 1.5,
    }),
  );
}

export async function copy(db: Ledger, id: string, from: number, to: number): Promise<void> {
  for (const table of ['loops', ...TABLES]) {
    const key = table === 'loops' ? 'id' : 'loop_id';
    const rows = await db.query<{ name: string }>(
      `SELECT column_name AS name FROM information_schema.columns
       WHERE table_name = $1 AND table_schema = 'public' AND is_generated = 'NEVER' AND column_name NOT IN ('seq', 'ticket')`,
      [table],
    );
    const names = rows.map(({ name }) => name);
    const values = names.map((name) => (name === key ? `'copy-' || copy` : name === 'id' ? 'gen_random_uuid()' : name));
    const sql = `INSERT INTO ${table} (${names.join()}) SELECT ${values.join()} FROM ${table}, generate_series($2::int, $3) copy WHERE ${key} = $1`;
    await db.query(sql, [id, from, to]);
  }
  await db.query('VACUUM ANALYZE');
}

const SETTLE_MS = 45_000;
/** V8 may wait 100 s before it hands an idle heap back, and garbage is no growth. */
const COLLECTED_MS = 120_000;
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
    return residentMb(bench, pid, COLLECTED_MS);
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

async function residentMb(bench: Bench, pid: number, afterMs = SETTLE_MS): Promise<number> {
  await setTimeout(afterMs);
  const residentKib = Number(await bench.exec('ps', ['-o', 'rss=', '-p', String(pid)]));
  return (residentKib * 1024) / 1e6;
}
