import { type Bench, type Figure, inTurns } from './bench.js';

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
    target: name === '`--help`' ? 5 : null,
  }));
}
