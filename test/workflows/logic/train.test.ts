import fc from 'fast-check';
import { expect, test } from 'vitest';
import { findCulprit } from '../../../workflows/train.js';

async function land(ids: string[], isGreen: (together: string[]) => boolean) {
  const [queue, landed, left] = [[...ids], [] as string[], [] as string[]];
  let runs = 0;
  const tryFirst = async (count: number) => {
    const loops = queue.slice(0, count);
    const passes = isGreen([...landed, ...loops]);
    if (passes) landed.push(...queue.splice(0, count));
    return { trial: String(++runs), loops, landed: passes };
  };
  while (queue.length > 0) {
    const all = await tryFirst(queue.length);
    if (all.landed) continue;
    left.push((await findCulprit(all, tryFirst)).loop);
    expect(queue.shift()).toBe(left.at(-1));
  }
  return { landed, left, runs };
}

const FIFTY = Array.from({ length: 50 }, (_, i) => String(i));

test('results that fit cost one run of the gate, and one that does not costs at most seven more', async () => {
  expect((await land(FIFTY, () => true)).runs).toBe(1);
  for (const bad of FIFTY) {
    const { left, runs } = await land(FIFTY, (together) => !together.includes(bad));
    expect([left, runs <= 8]).toEqual([[bad], true]);
  }
});

test('halving lands just what trying one by one would', async () => {
  const clash = fc.uniqueArray(fc.constantFrom(...FIFTY.slice(0, 12)), { minLength: 1, maxLength: 3 });
  await fc.assert(
    fc.asyncProperty(fc.array(clash, { maxLength: 5 }), async (clashes) => {
      const isGreen = (together: string[]) => !clashes.some((one) => one.every((id) => together.includes(id)));
      const oneByOne = FIFTY.reduce<string[]>((had, id) => (isGreen([...had, id]) ? [...had, id] : had), []);
      expect((await land(FIFTY, isGreen)).landed).toEqual(oneByOne);
    }),
    { seed: 1 },
  );
});
