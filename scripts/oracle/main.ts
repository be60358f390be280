// Plays seeded stories of real commands, and has an independent checker judge all that was approved or landed.
import { execFile } from 'node:child_process';
import { parseArgs, promisify } from 'node:util';
import pLimit from 'p-limit';
import { packagePath } from '../../lib/common/package.js';
import { chance } from '../chaos/faults.js';
import { withPlayground } from '../chaos/playground.js';
import { Story, type Told, type World } from './story.js';

const options = {
  stories: { type: 'string', default: '300' },
  seed: { type: 'string', default: '1' },
  verbose: { type: 'boolean' },
} as const;
const { values } = parseArgs({ options });
const [count, first] = [Number(values.stories), Number(values.seed)];
if (!Number.isInteger(count) || count < 1 || !Number.isInteger(first)) {
  console.error('--stories and --seed take whole numbers, and there has to be a story.');
  process.exit(2);
}

const AT_ONCE = 4;
const noModel = (): { text: string } => ({ text: 'A story calls no model.' });

const all = await withPlayground(noModel, (playground) => {
  const inTurn = pLimit(1);
  const prune = async (): Promise<void> => {
    await promisify(execFile)(process.execPath, [packagePath('dist/cli/main.js'), 'prune', '--older-than', '0'], {
      env: playground.settings.env,
    });
  };
  const world: World = { ...playground, prune: () => inTurn(prune), unpruned: (work) => inTurn(work) };
  const seeds = Array.from({ length: count }, (_, i) => first + i);
  return pLimit(AT_ONCE).map(seeds, async (seed) => report(await new Story(world, seed, drawsOf(seed)).play()));
});

const faulty = all.filter(({ faults }) => faults.length > 0);
const judged = all.reduce((sum, told) => sum + told.judged, 0);
console.log(
  `${all.length - faulty.length} of ${all.length} stories hold. The checker judged ${judged} approvals and landings.`,
);
process.exitCode = faulty.length > 0 ? 1 : 0;

function drawsOf(seed: number): () => number {
  let count = 0;
  return () => chance(seed, count++);
}

function report(told: Told): Told {
  const { seed, steps, faults } = told;
  const lines = [...steps, ...faults.map(({ kind, text }) => `FAULT, ${kind}: ${text}`)];
  if (faults.length > 0 || values.verbose) console.log([`Story ${seed}`, ...lines].join('\n  '));
  return told;
}
