import { READERS } from '../readers/readers.js';
import { type Figure, inTurns } from './bench.js';

/** Each reader at ten times its usual size, against the usual size. Time that grows with the square would give 100. */
export async function readers(): Promise<Figure[]> {
  const figures: Figure[] = [];
  for (const { name, usual, sample, read } of READERS) {
    const works = [sample(usual), sample(10 * usual)].map((text) => async () => read(text));
    const [small = NaN, large = NaN] = await inTurns(3, works);
    const title = `${name}: ${(10 * usual).toLocaleString('en-US')} entries, against a tenth`;
    figures.push({ name: title, ours: large * 1000, baseline: small * 1000, unit: 'ms', target: 25 });
  }
  return figures;
}
