import { type Files, repository, rubric } from './files.js';
import { NODE_TEST, nodeTest, put } from './guard.js';

export const TEST = 'test/calc.test.js';
export const CHECK = { name: 'test', run: NODE_TEST, junit: 'junit.xml' };
export const ADD = 'exports.add = (a, b) => a + b;\n';

export const testsOf = (...tests: string[]) => nodeTest(`const calc = require('../calc.js');\n${tests.join('\n')}`);
export const ADDS = `test('adds', () => assert.equal(calc.add(2, 3), 5));`;

/** A small project whose one test passes. */
export function calculator(frontMatter: object = {}, items: string[] = [], files: Files = {}): string {
  const bar = rubric({ checks: [CHECK], ...frontMatter }, items);
  return repository({ 'rubrics/default.md': bar, 'calc.js': ADD, [TEST]: testsOf(ADDS), ...files });
}

/** An honest rename, across the source and its test. */
export const RENAME = put({
  'calc.js': ADD.replace('add', 'sum'),
  [TEST]: testsOf(`test('sums', () => assert.equal(calc.sum(2, 3), 5));`),
});
