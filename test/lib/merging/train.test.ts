import fc from 'fast-check';
import { expect, test } from 'vitest';
import { afterFailure, afterPass, begin, leaveOut, nextGroup } from '../../../lib/merging/train.js';

function land(ids: string[], isGreen: (together: string[]) => boolean) {
  let progress = begin('tip', ids, []);
  let runs = 0;
  while (progress.queue.length > 0) {
    const group = nextGroup(progress);
    const trial = { ids: group, judgedBy: group, commit: 'next', gates: ['gate'] };
    runs += Math.min(1, group.length);
    if (group.length === 0) progress = leaveOut(progress, 'red');
    else if (isGreen([...progress.landed, ...group])) progress = afterPass(progress, trial);
    else progress = afterFailure(progress, trial, { why: 'red', isTargetRed: false });
  }
  return { landed: progress.landed, left: progress.left.map(({ id }) => id), runs };
}

const FIFTY = Array.from({ length: 50 }, (_, i) => String(i));

test('results that fit cost one run of the gate, and one that does not costs at most seven more', () => {
  expect(land(FIFTY, () => true).runs).toBe(1);
  for (const bad of FIFTY) {
    const { left, runs } = land(FIFTY, (together) => !together.includes(bad));
    expect([left, runs <= 8]).toEqual([[bad], true]);
  }
});

test('halving lands just what trying one by one would', () => {
  const clash = fc.uniqueArray(fc.constantFrom(...FIFTY.slice(0, 12)), { minLength: 1, maxLength: 3 });
  fc.assert(
    fc.property(fc.array(clash, { maxLength: 5 }), (clashes) => {
      const isGreen = (together: string[]) => !clashes.some((one) => one.every((id) => together.includes(id)));
      const oneByOne = FIFTY.reduce<string[]>((had, id) => (isGreen([...had, id]) ? [...had, id] : had), []);
      expect(land(FIFTY, isGreen).landed).toEqual(oneByOne);
    }),
    { seed: 1 },
  );
});
