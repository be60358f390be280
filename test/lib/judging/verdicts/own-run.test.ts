import { expect, test } from 'vitest';
import { judgeOwnRun } from '../../../../lib/judging/verdicts/own-run.js';
import { barOf, baseOf, runOf, said } from './runs.js';

test.each([
  ['-a, +b', '+a, +b, +c', 'passes'],
  ['+a, ~b', '+a, ~b', 'passes'],
  ['+a', '+a, -b', 'fails b'],
  ['+a, +b', '+a', 'fails b'],
  ['+a, -b', '+a, ~b', 'fails b'],
  ['+a, !file', '+a, +b', 'passes'],
  ['+a, !file', '+a, ~file', 'fails file'],
  ['-suite', '+suite > a', 'passes'],
  ['+at 1700000000', '+at 1700000042', 'passes'],
  ['+case 1', '+case 2', 'fails case 1'],
  ['~a', '~a', 'fails'],
  ['red', 'green', 'passes'],
  ['red', 'red', 'fails'],
])('with no test changed, from %s to %s %s', (base, own, outcome) => {
  expect(said(judgeOwnRun(barOf(baseOf(base)), runOf(own)))).toBe(outcome);
});

test.each([
  ['+a, +b', '+a, +c', 'retires b'],
  ['+a, +b', '+a, ~b', 'retires b'],
  ['+a, +b', '+a, -b', 'fails b'],
])('with tests changed, from %s to %s %s', (base, own, outcome) => {
  expect(said(judgeOwnRun(barOf(baseOf(base), { changesTests: true }), runOf(own)))).toBe(outcome);
});

test.each([
  ['+a, -b', '+a, -b', 'excuses b'],
  ['+a, -b', '-a, -b', 'fails a'],
  ['+a, -b', '+a, -b, -c', 'fails c'],
  ['+a, -b', '+a', 'fails b'],
  ['red', 'red', 'excuses check'],
  ['red', 'hangs', 'fails'],
  ['hangs', 'red', 'fails'],
  ['green', 'red', 'fails'],
])('under --allow-failing, from %s to %s %s', (base, own, outcome) => {
  expect(said(judgeOwnRun(barOf(baseOf(base), { mayFail: () => true }), runOf(own)))).toBe(outcome);
});

test('a number in a title is part of it once another run has shown that it does not vary', () => {
  const base = baseOf('+knows 2024');
  const bar = barOf({ ...base, tests: { ...base.tests!, varying: new Map() } }, { changesTests: true });
  expect(said(judgeOwnRun(bar, runOf('+knows 2025')))).toBe('retires knows 2024');
});

test('a file that exits before its tests fails, unless it did so on the base', () => {
  const silent = { silentFiles: ['a.js'] };
  expect(said(judgeOwnRun(barOf(baseOf('+a')), runOf('+a', silent)))).toBe('fails a.js');
  expect(said(judgeOwnRun(barOf(baseOf('+a', silent)), runOf('+a', silent)))).toBe('passes');
});
