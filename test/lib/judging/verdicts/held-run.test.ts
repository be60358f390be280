import { expect, test } from 'vitest';
import { judgeHeldRun, mayHaveStopped } from '../../../../lib/judging/verdicts/held-run.js';
import { barOf, baseOf, runOf, said } from './runs.js';

function judge(line: string, held: string, own: string, allowFailing = false): string {
  const base = baseOf(line);
  return said(
    judgeHeldRun(
      barOf(base, { changesTests: true, mayFail: allowFailing ? () => true : null }),
      base,
      runOf(held),
      runOf(own),
    ),
  );
}

test.each([
  ['-a', '+a', '+a, +b', 'passes'],
  ['-a', '-a', '+a', 'fails a'],
  ['-a, +b', '~a, +b', '+a, +b', 'fails a'],
  ['-a, +b', '+b', '+a, +b', 'fails a'],
  ['+a', '-a', '+a', 'retires a'],
  ['+a, +b', '+b', '+a, +b', 'retires a'],
  ['+a, ~b', '+a, -b', '+a, ~b', 'retires b'],
  ['+a', '!file', '+a', 'retires a'],
  ['+a', 'hangs', '+a', 'retires a'],
  ['!file', '!file', '+a', 'fails file (as a whole)'],
  ['!file', '-a', '+a', 'fails a'],
  ['!file', '+a, +b', '+a', 'retires b'],
  ['-suite', '-suite > a', '+suite > a', 'fails suite > a'],
  ['hangs', '-a', '+a', 'fails a'],
  ['hangs', '+a, +b', '+a, ~b', 'retires b'],
  ['red', 'red', 'green', 'fails'],
  ['red', 'green', 'green', 'passes'],
  ['green', 'red', 'green', 'retires check'],
])('a base of %s, a held run of %s and an own run of %s %s', (base, held, own, outcome) => {
  expect(judge(base, held, own)).toBe(outcome);
});

test.each([
  ['+a, -b', '+a, -b', '+a, +b', 'excuses b'],
  ['+a, -b', '-a, -b', '+a, -b', 'retires a'],
  ['red', 'red', 'green', 'retires check'],
  ['hangs', 'red', 'green', 'fails'],
])('under --allow-failing, a base of %s, a held run of %s and an own run of %s %s', (base, held, own, outcome) => {
  expect(judge(base, held, own, true)).toBe(outcome);
});

test('a bad exit code that no test accounts for retires the check, or fails it where the base had it too', () => {
  const badExit = { badExit: 'exit code 1' };
  const outcomes = [baseOf('+a'), baseOf('+a', badExit)].map((base) =>
    said(judgeHeldRun(barOf(base), base, runOf('+a', badExit), runOf('+a'))),
  );
  expect(outcomes).toEqual(['retires check', 'fails']);
});

test("a runner may have stopped at a failure, although another's report follows", () => {
  const run = runOf('-a, +b');
  const apart = { ...run, cases: run.cases!.map((one) => ({ ...one, report: one.id })) };
  expect([run, apart].map(mayHaveStopped)).toEqual([false, true]);
});
