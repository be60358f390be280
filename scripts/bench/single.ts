import type { Loop } from '../../client/index.js';
import { type Bench, COMMIT, expectAll, type Figure, inTurns, median, seconds, THIRD_TIME } from './bench.js';

const WRITE = 'sleep 1; echo "$COUNTERSIGN_ROUND" > answer.txt';
const CHECK = 'sleep 1';
const REVIEW = `sleep 1; ${THIRD_TIME}`;

const BARE_LOOP = `
work=$(mktemp -d -p .); git clone -q "$1" "$work"; cd "$work"
bash -c "$3"
for round in 1 2 3; do
  export COUNTERSIGN_ROUND=$round
  bash -c "$2"; bash -c "$3"
  if bash -c "$4" | grep -q PASS; then break; fi
done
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
  return [{ name: 'One 3-round loop of 1 s steps', ours, baseline, unit: 's', target: 1.1 }];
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
