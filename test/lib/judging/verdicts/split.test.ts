import { expect, test } from 'vitest';
import { tasksFor, worthATask } from '../../../../lib/judging/verdicts/split.js';

const failing = (file: string, n: number, check = 'unit'): any => ({
  kind: 'test',
  check,
  file,
  blocking: true,
  forWriter: `Test ${n} fails.`,
});
const fourteen = (fileOf: (n: number) => string) => Array.from({ length: 14 }, (_, n) => failing(fileOf(n), n));
const titles = (findings) => tasksFor(worthATask(findings), 'Rename it').map((task) => task.split('\n')[0]);

test('the failing tests of one file are one task, which names them and the whole task', () => {
  const findings = [{ ...failing('', 0), kind: 'check' }, ...fourteen((n) => (n < 12 ? 'a.test.js' : 'b.test.js'))];
  expect(titles(findings)).toEqual(['Mend the tests that fail in a.test.js', 'Mend the tests that fail in b.test.js']);
  expect(tasksFor(worthATask(findings), 'Rename it')[0]).toMatch(/Test 0 fails.*And 2 more findings.*Rename it$/s);
});

test('where they are in many files, there is one task for each check', () => {
  const findings = [...fourteen((n) => `${n}.test.js`), failing('e2e.js', 0, 'browser')];
  expect(titles(findings)).toEqual(['Make the check "unit" pass', 'Make the check "browser" pass']);
});

test('a nit, and what a writer may not be told, make no task', () => {
  expect(
    titles([
      { ...failing('a.js', 0), blocking: false },
      { ...failing('b.js', 1), forWriter: null },
    ]),
  ).toEqual([]);
});
