import { expect, test } from 'vitest';
import { lacksBaseline, unaccountedTests } from '../../../../lib/judging/verdicts/held-run.js';
import { baseOf, runOf } from './runs.js';

test.each([
  ['hangs', true],
  ['+a, !file', true],
  ['+a, -b', false],
  ['+a', false],
])('whether a base of %s lacks a baseline: %s', (base, lacks) => {
  expect(lacksBaseline(baseOf(base))).toBe(lacks);
});

test('a skip counts as retired, unless the base had it', () => {
  expect(unaccountedTests(baseOf('~a, !file'), runOf('~a, ~b'), [])).toMatchObject([{ id: 'b' }]);
});

test.each([
  ['+suite > adds', ['adds'], []],
  ['+m > test_add[1-2], +m > test_add[3-4]', ['test_add'], []],
  ['+adds, +adds #2', ['adds', 'adds'], []],
  ['+adds > a subtest', ['adds'], []],
  ['+takes a[0]', ['takes a[0]'], []],
  ['+adds', ['adds', 'adds'], ['adds']],
  ['+adds zero', ['adds', 'adds zero'], ['adds']],
  ['+adds zero', ['zero', 'adds zero'], ['zero']],
  ['+m > test_add_zero', ['test_add', 'test_add_zero'], ['test_add']],
])('a report of %s, for the titles %j, lacks %j', (run, titles, missing) => {
  const declared = titles.map((title) => ({ file: 'file', title }));
  const retired = unaccountedTests(baseOf('hangs'), runOf(run), declared);
  expect(retired.map(({ id }) => id)).toEqual(missing.map((title) => `file > ${title}`));
});
