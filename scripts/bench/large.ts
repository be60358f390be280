import { randomBytes } from 'node:crypto';
import { inTurns as scripted, run } from '../../examples/model/replies.js';
import type { SandboxMode } from '../../lib/types/options.js';
import { type Bench, expectAll, type Figure, inTurns, median, THIRD_TIME } from './bench.js';

const FILES = 20_000;
const RUNS = 11;

/** The steps themselves take no time, so a round's whole length is overhead. */
export async function large(bench: Bench): Promise<Figure[]> {
  const repo = await largeRepository(bench, 1, 'node_modules');
  await bench.bash(`mkdir made; cd made; ${setupOf(1, 'deps')}`);
  const [baseline] = await inTurns(3, [
    () => bench.bash('to=$(mktemp -d -p .); git clone -q "$1" "$to"; cp -a made/deps "$to"', repo),
  ]);
  const againstCopy = (name: string, ours: number, target: number | null): Figure => {
    return { name, ours, baseline, unit: 's', target };
  };

  const round = await laterRound(bench, repo, 'auto');
  const unconfined = await laterRound(bench, repo, 'off');
  const writersRun = await runOfTrue(bench, repo);
  const withBuild = await laterRound(bench, await largeRepository(bench, 1, 'dist'), 'auto');
  const tenfold = await laterRound(bench, await largeRepository(bench, 10, 'node_modules'), 'auto');
  return [
    againstCopy('A later round on 20,000 files, sandbox auto', round, 0.4),
    againstCopy('A later round on 20,000 files, sandbox off', unconfined, 0.4),
    againstCopy("The same, where `setup`'s output is a build", withBuild, null),
    { name: 'A later round on 200,000 files, against 20,000', ours: tenfold, baseline: round, unit: 's', target: 10 },
    againstCopy("A writer's `run` of `true`, with its checkpoint", writersRun, 0.15),
  ];
}

/** 200 MB, in 10,000 files for each `scale`. */
function setupOf(scale: number, folder: string): string {
  const fill = `head -c ${2_000_000 / scale} /dev/urandom | split -b ${20_000 / scale} - ${folder}/$d/f`;
  return `for d in $(seq ${100 * scale}); do mkdir -p ${folder}/$d; ${fill}; done`;
}

/** By the name of its `folder`, what `setup` makes is taken for dependencies or for a build. */
function largeRepository(bench: Bench, scale: number, folder: string): Promise<string> {
  const files = Array.from(
    { length: FILES * scale },
    (_, i) => [`src/${i % (400 * scale)}/file-${i}.js`, `// ${randomBytes(500).toString('hex')}\n`] as const,
  );
  const bar = { setup: setupOf(scale, folder), checks: [{ name: 'test', run: `test -d ${folder}/100` }] };
  return bench.repository({ ...Object.fromEntries(files), '.gitignore': `${folder}\n` }, bar, '1. It is right.\n');
}

async function laterRound(bench: Bench, repo: string, sandbox: SandboxMode): Promise<number> {
  const samples: number[] = [];
  for (let i = 0; i < 2; i++) {
    // No two drafts are alike, so no cache spares a round its work.
    const writer = 'command:echo "$COUNTERSIGN_LOOP $COUNTERSIGN_ROUND" > answer.txt';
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
