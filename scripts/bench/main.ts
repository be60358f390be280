// Measures each target against its baseline in the same run. Give names to run only some: npm run bench -- ship cli
import { availableParallelism, cpus, loadavg } from 'node:os';
import { resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { Bench, type Figure } from './bench.js';
import { landAll, listResults } from './morning.js';
import { readers } from './readers.js';
import { refresh } from './refresh.js';
import { growth, large, ledger, memory } from './scale.js';
import { SIZES } from './sizes.js';
import { slowSuite } from './slow-suite.js';
import { cli, landing, parallel, recovery, ship, single } from './timing.js';

const { values, positionals } = parseArgs({ options: { against: { type: 'string' } }, allowPositionals: true });
/** That of another checkout, which has been built. */
const other = values.against
  ? ((await import(resolve(values.against, 'dist/scripts/bench/bench.js'))) as { Bench: typeof Bench }).Bench
  : undefined;

const MEASURES: Record<string, (bench: Bench) => Promise<Figure[]>> = {
  cli,
  'slow-suite': slowSuite,
  single,
  ship,
  recovery,
  // Early, since the measures below leave this process so big that it starts programs slowly.
  ledger,
  landing,
  'land-all': landAll,
  'fifty-results': (bench) => listResults(bench, 50),
  'thousand-results': (bench) => listResults(bench, 1000),
  refresh,
  ...SIZES,
  parallel: (bench) => parallel(bench, 100, other),
  thousand: (bench) => parallel(bench, 1000, other),
  large,
  growth,
  readers,
  memory,
};

const asked = positionals.flatMap((name) => (name === 'sizes' ? Object.keys(SIZES) : name));
const unknown = asked.find((name) => !(name in MEASURES));
if (unknown) {
  console.error(`There is no measure "${unknown}". There are: ${Object.keys(MEASURES).join(', ')}.`);
  process.exit(2);
}

console.log(
  `${availableParallelism()} cores of ${cpus()[0]?.model}, Node ${process.version}, load ${loadavg()[0]?.toFixed(1)}\n`,
);
console.log('| Measure | Countersign | Baseline | Result | Target | |\n|---|---|---|---|---|---|');
for (const [name, measure] of Object.entries(MEASURES)) {
  if (asked.length > 0 && !asked.includes(name)) continue;
  // A stack of its own for each, so that none inherits another's loops or memory.
  const bench = await Bench.open();
  try {
    for (const figure of await measure(bench)) console.log(rowOf(figure));
  } finally {
    await bench.close();
  }
}

function rowOf({ name, ours, baseline, unit, target }: Figure): string {
  const shown = (value: number): string =>
    `${value.toFixed(unit === 's' ? 2 : value < 20 && unit !== 'runs' ? 1 : 0)} ${unit}`;
  const result = baseline === undefined ? ours : ours / baseline;
  const [base, outcome] = baseline === undefined ? ['', shown(ours)] : [shown(baseline), `${result.toFixed(2)}x`];
  const goal = baseline === undefined ? `${target} ${unit}` : `${target}x`;
  const judged = target === null ? ['', ''] : [goal, result <= target ? 'met' : 'MISSED'];
  return `| ${[name, shown(ours), base, outcome, ...judged].join(' | ')} |`;
}
