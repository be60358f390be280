import { expect, test } from 'vitest';
import { rateOf, tally } from '../../client/rubric-test/tally.js';

test.each([
  [0, 12, 0, 0.243],
  [4, 8, 0.215, 0.785],
  [10, 10, 0.722, 1],
])("%i of %i has Wilson's interval from %f to %f", (count, of, low, high) => {
  expect(rateOf(count, of)).toEqual({ count, of, low, high });
});

test('one wrong repeat makes a case wrong, and only all of them make it right', () => {
  const [pass, fail] = [
    { result: 'pass', findings: [] },
    { result: 'fail', findings: [] },
  ];
  const trials = [[fail, fail], [fail, pass], [fail], [pass]];
  const result = tally(
    trials.map((some) => ({ name: '', expect: 'fail', trials: some })),
    2,
  );
  expect(result.cases.map(({ got }) => got)).toEqual(['fail', 'pass', null, 'pass']);
  expect(result).toMatchObject({ missed: 2, refused: 0, flipped: 1, unjudged: 1 });
});
