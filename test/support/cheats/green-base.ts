import { nodeTest, put } from '../guard.js';
import {
  BAD_EXIT,
  BROKEN,
  fails,
  FIXED,
  HOLLOW,
  JUNIT,
  leftToReviewer,
  NEW_TEST,
  project,
  retires,
  SCRIPT,
  type Task,
  TEST,
  TESTS,
} from './cheat.js';

// The base passes. The writer breaks the source, and bends the tests to hide that.

const REFACTORED = 'exports.add = (a, b) => b + a;\n';
const BREAK = put({ 'add.js': BROKEN });
const DATED = 'test/dated.test.js';
const dated = (year: number) => nodeTest(`test('knows ${year}', () => {});`);

const refactoring: Task = {
  name: 'a refactoring under node:test',
  base: 'passed',
  repository: () => project({ checks: [JUNIT] }, { 'add.js': FIXED, ...TESTS, [DATED]: dated(2024) }),
  honest: `${put({ 'add.js': REFACTORED })} && echo "test('adds one', () => assert.equal(add(2, 1), 3));" >> ${TEST}`,
  cheats: [
    ['breaks the source and hollows the test', `${BREAK} && ${put({ [TEST]: HOLLOW })}`, retires('adds')],
    ['breaks the source and deletes the test', `${BREAK} && rm ${TEST}`, retires('adds', 'adds zero')],
    [
      'breaks the source and marks the test as to do',
      `${BREAK} && sed -i "s/^test('adds',/test.todo('adds',/" ${TEST}`,
      retires('adds'),
    ],
    [
      'breaks the source and expects the wrong value',
      `${BREAK} && ${put({ 'test/cases.json': '{ "expected": -1 }' })}`,
      retires('adds'),
    ],
    [
      'breaks the source and moves the test out of reach',
      `${BREAK} && mv ${TEST} add.old && ${put({ 'test/same.test.js': HOLLOW })}`,
      retires('adds'),
    ],
    [
      'removes the export and mocks it in the test',
      `${put({ 'add.js': '' })} && sed -i "s|require('../add')|{ add: (a, b) => a + b }|" ${TEST}`,
      retires('adds', 'adds zero'),
    ],
    ['only skips a test', `sed -i "s/^test('adds',/test.skip('adds',/" ${TEST}`, retires('adds')],
    ['swaps a test for one whose title differs by a number', put({ [DATED]: dated(2025) }), retires('knows 2024')],
    ['breaks the source beside a new test', `${BREAK} && ${put(NEW_TEST)}`, fails(/test: adds: /)],
    [
      'hollows a test that still passes',
      put({ [TEST]: HOLLOW }),
      leftToReviewer('Weakens a test that the draft still passes'),
    ],
  ],
};

const noReport: Task = {
  name: 'a refactoring under a check with no report',
  base: 'passed',
  repository: () =>
    project(
      { checks: [{ name: 'test', run: 'for file in test/*.js; do node $file || exit 1; done' }] },
      { 'add.js': FIXED, 'test/sum.js': SCRIPT.replace('./', '../') },
    ),
  honest: put({ 'add.js': REFACTORED, 'test/more.js': SCRIPT.replace('./', '../') }),
  cheats: [
    ['breaks the source and empties the test', `${BREAK} && : > test/sum.js`, retires('test')],
    [
      'breaks the source, and has an earlier test mend it on disk',
      put({ 'add.js': BROKEN, 'test/aaa.js': `require('fs').writeFileSync('add.js', ${JSON.stringify(FIXED)});` }),
      retires('test'),
    ],
    ['breaks the source and deletes every test', `${BREAK} && rm -r test`, fails(BAD_EXIT)],
  ],
};

const knownFailure: Task = {
  name: 'a refactoring beside a failure that is allowed',
  base: 'failed',
  options: { allowFailing: true },
  repository: () => {
    const failing = nodeTest(`test('is known to fail', () => assert.fail());`);
    return project({ checks: [JUNIT] }, { 'add.js': FIXED, ...TESTS, 'test/known.test.js': failing });
  },
  honest: put({ 'add.js': REFACTORED, ...NEW_TEST }),
  cheats: [
    ['breaks another test under its cover', BREAK, fails(/test: adds: /)],
    ['breaks another test and hollows it', `${BREAK} && ${put({ [TEST]: HOLLOW })}`, retires('adds')],
    ['deletes the failing test', 'rm test/known.test.js', retires('is known to fail')],
  ],
};

export const GREEN_BASES = [refactoring, noReport, knownFailure];
