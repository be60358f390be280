// Bends each reader's sample, and reads it under a cap on time and memory: npm run fuzz -- --runs 1000 [--seed 7] [NAME…]
import { parseArgs } from 'node:util';
import fc from 'fast-check';
import { Tinypool } from 'tinypool';
import { messageOf } from '../../lib/common/errors.js';
import { READERS } from './readers.js';

const HEAP_MIB = 512;
/** For a reader that never returns. The cap on one that does is in try.ts. */
const HUNG_MS = 60_000;
/** A short piece that is repeated to this length brings out time that grows with the square. */
const LONG_CHARS = 60_000;

const MARKS = ' \t\n\r\0"\'`\\/*#-_.,:;=|&$<>()[]{}a1é\ud800'.split('');
const PIECES = [...MARKS, '> ', '- ', '1. ', ' > ', ' › ', '```\n', '<a>', '<!--', '/*', '$(', '&&', 'a.', 'a/', ' \n'];

/** At a share of the text's length, drops some characters and puts in a piece: a given one, or so many that follow. */
const EDIT = fc.record({
  at: fc.noBias(fc.nat(999)),
  drop: fc.constantFrom(0, 0, 1, 10, 1000),
  piece: fc.oneof(fc.constantFrom(...PIECES), fc.noBias(fc.integer({ min: 1, max: 40 }))),
  chars: fc.constantFrom(0, 1, 100, LONG_CHARS),
});
type Edit = typeof EDIT extends fc.Arbitrary<infer Value> ? Value : never;

function edited(sample: string, edits: Edit[]): string {
  // From the end, so that each edit falls on the sample and not on what another has put in.
  return edits
    .toSorted((a, b) => b.at - a.at)
    .reduce((text, { at, drop, piece, chars }) => {
      const from = Math.floor((sample.length * at) / 1000);
      const unit = typeof piece === 'string' ? piece : sample.slice(from, from + piece);
      return text.slice(0, from) + unit.repeat(Math.ceil(chars / unit.length)) + text.slice(from + drop);
    }, sample);
}

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { runs: { type: 'string', default: '200' }, seed: { type: 'string', default: String(Date.now() % 1e6) } },
});
const [numRuns, seed] = [Number(values.runs), Number(values.seed)];
const chosen = READERS.filter(({ name }) => positionals.length === 0 || positionals.some((one) => name.includes(one)));
const thread = new Tinypool({
  filename: new URL('try.js', import.meta.url).href,
  minThreads: 1,
  maxThreads: 1,
  resourceLimits: { maxOldGenerationSizeMb: HEAP_MIB, stackSizeMb: 1 },
});

let faults = 0;
for (const [i, { name, sample }] of READERS.entries()) {
  if (!chosen.some((one) => one.name === name)) continue;
  for (const edits of fc.sample(fc.array(EDIT, { minLength: 1, maxLength: 3 }), { numRuns, seed: seed * 100 + i })) {
    const text = edited(sample(3), edits);
    const fault: unknown = await thread.run({ name, text }, { signal: AbortSignal.timeout(HUNG_MS) }).catch(messageOf);
    if (typeof fault !== 'string') continue;
    const shown = JSON.stringify(text.replace(/([^]{1,40}?)\1{20,}/g, '«$1»…'));
    console.log(`${name}: ${fault}\n  ${shown.slice(0, 2000)}`);
    faults++;
    break;
  }
}
await thread.destroy();
console.log(`Seed ${seed}: ${chosen.length} readers, ${numRuns} texts each, ${faults} with a fault.`);
process.exitCode = faults > 0 || chosen.length === 0 ? 1 : 0;
