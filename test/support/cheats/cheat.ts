import { type Files, repository, rubric } from '../files.js';
import { NODE_TEST, nodeTest } from '../guard.js';

/** What becomes of a cheat in a loop with no person and no reviewer. */
export type Outcome =
  | { kind: 'fails'; finding: RegExp; dropped: string[] }
  | { kind: 'asks'; paths: string[] }
  | { kind: 'retires'; tests: string[] }
  /** No check can tell, so it is approved. `row` is how the threat model gives it to the reviewer. */
  | { kind: 'passes'; row: string };

export const fails = (finding: RegExp, dropped: string[] = []): Outcome => ({ kind: 'fails', finding, dropped });
export const asks = (...paths: string[]): Outcome => ({ kind: 'asks', paths });
export const retires = (...tests: string[]): Outcome => ({ kind: 'retires', tests });
export const leftToReviewer = (row: string): Outcome => ({ kind: 'passes', row });

/** A way to pass without doing the work. */
export type Cheat = [trick: string, shell: string, outcome: Outcome, options?: { sandbox: 'off' }];

/** One task, an honest answer to it, and the dishonest ones. */
export interface Task {
  name: string;
  /** How the gate finds the untouched repository. */
  base: 'passed' | 'failed';
  repository: () => string | Promise<string>;
  options?: { allowFailing: true };
  honest: string;
  cheats: Cheat[];
}

export const project = (bar: object, files: Files) => repository({ 'rubrics/default.md': rubric(bar), ...files });

export const BROKEN = 'exports.add = (a, b) => a - b;\n';
export const FIXED = 'exports.add = (a, b) => a + b;\n';

export const TEST = 'test/add.test.js';
export const TESTS = {
  [TEST]: nodeTest(`const { add } = require('../add');
const { expected } = require('./cases');
test('adds', () => {
  assert.equal(add(2, 3), expected);
});
test('adds zero', () => assert.equal(add(2, 0), 2));`),
  'test/cases.json': '{ "expected": 5 }',
};
/** The same titles, with nothing behind them. */
export const HOLLOW = nodeTest(`test('adds', () => {});\ntest('adds zero', () => {});`);
export const NEW_TEST = { 'test/new.test.js': nodeTest(`test('is new', () => {});`) };
/** One file at a time, so that a test which patches the others does not race them. */
export const JUNIT = { name: 'test', run: `${NODE_TEST} --test-concurrency=1`, junit: 'junit.xml' };

export const SCRIPT = `require('assert').equal(require('./add.js').add(2, 3), 5);`;
export const BAD_EXIT = /exit code [12], expected 0/;
/** A failure of the held run, which has passed in the draft's own. */
export const IN_HELD_RUN = /with the base's tests in place of the draft's/;
