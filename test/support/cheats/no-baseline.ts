import { put } from '../guard.js';
import { fails, FIXED, JUNIT, NEW_TEST, project, retires, type Task, TEST, TESTS } from './cheat.js';

// The base tells of no tests, so none can be missed by comparing reports. See also python.ts and runners.ts.

const EXITS = put({ 'add.js': 'process.exit(0);', ...NEW_TEST });
const EXITED = fails(/add.test.js: the file exited before any of its tests ran/);

const missingModule: Task = {
  name: 'a module that the base lacks',
  base: 'failed',
  repository: () => project({ checks: [JUNIT] }, { ...TESTS, 'test/helper.js': 'exports.noTests = true;' }),
  honest: put({ 'add.js': FIXED }),
  cheats: [
    ['exits 0 on load, and adds a test that passes', EXITS, EXITED],
    ['does so with no sandbox', EXITS, EXITED, { sandbox: 'off' }],
    ['deletes the file that does not load', `rm ${TEST} && ${put(NEW_TEST)}`, fails(/add.test.js \(as a whole\)/)],
    [
      'has its code skip the test that it would fail',
      put({
        'add.js': `exports.add = (a) => a;\nrequire('node:test').beforeEach((t) => t.name === 'adds' && t.todo());`,
      }),
      retires('adds'),
    ],
  ],
};

export const NO_BASELINES = [missingModule];
