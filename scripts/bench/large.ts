import { randomBytes } from 'node:crypto';
import { type Bench, expectAll, type Figure, inTurns, median, THIRD_TIME } from './bench.js';

const FILES = 20_000;
// 10,000 files of 20 KB.
const SETUP =
  'for d in $(seq 100); do mkdir -p deps/$d; head -c 2000000 /dev/urandom | split -b 20000 - deps/$d/f; done';

/** The steps themselves take no time, so a round's whole length is overhead. */
export async function large(bench: Bench): Promise<Figure[]> {
  const files = Array.from(
    { length: FILES },
    (_, i) => [`src/${i % 400}/file-${i}.js`, `// ${randomBytes(500).toString('hex')}\n`] as const,
  );
  const bar = { setup: SETUP, checks: [{ name: 'test', run: 'test -d deps/100' }] };
  const repo = await bench.repository(
    { ...Object.fromEntries(files), '.gitignore': 'deps\n' },
    bar,
    '1. It is right.\n',
  );
  await bench.bash(`mkdir made; cd made; ${SETUP}`);
  const [baseline] = await inTurns(3, [
    () => bench.bash('to=$(mktemp -d -p .); git clone -q "$1" "$to"; cp -a made/deps "$to"', repo),
  ]);

  const figures: Figure[] = [];
  for (const sandbox of ['auto', 'off'] as const) {
    const agents = { writer: 'command:echo "$COUNTERSIGN_ROUND" > answer.txt', reviewer: `command:${THIRD_TIME}` };
    const samples: number[] = [];
    for (let i = 0; i < 2; i++) {
      const loop = await bench.countersign.start({ task: 'Change it', repo, sandbox, ...agents });
      const starts: number[] = [];
      for await (const event of loop.events()) {
        if (event.kind === 'step' && ['write', 'deliver'].includes(event.step))
          starts.push(Date.parse(event.at) / 1000);
      }
      expectAll([await loop.status()], 'approved', 3);
      samples.push(...starts.slice(2).map((end, n) => end - (starts[n + 1] ?? NaN)));
    }
    figures.push({
      name: `A later round on 20,000 files, sandbox ${sandbox}`,
      ours: median(samples),
      baseline,
      unit: 's',
      target: 0.5,
    });
  }
  return figures;
}
