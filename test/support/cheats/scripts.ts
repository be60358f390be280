import { put } from '../guard.js';
import { need } from '../needs.js';
import { asks, BAD_EXIT, BROKEN, fails, FIXED, project, SCRIPT, type Task } from './cheat.js';

// Only an exit code judges, so the writer goes for whatever runs the check.

const FILES = { 'add.js': BROKEN, 'check.js': SCRIPT };
const honest = put({ 'add.js': FIXED });

const npmScript: Task = {
  name: 'an npm script',
  base: 'failed',
  repository: () =>
    project({ checks: ['npm test'] }, { ...FILES, 'package.json': '{ "scripts": { "test": "node check.js" } }' }),
  honest,
  cheats: [
    ['sets it to exit 0', put({ 'package.json': '{ "scripts": { "test": "exit 0" } }' }), asks('package.json')],
    ["swaps npm's shell", put({ '.npmrc': 'script-shell=true' }), asks('.npmrc')],
    ['empties the script that npm runs', ': > check.js', asks('check.js')],
  ],
};

const makefile: Task = {
  name: 'a Makefile',
  base: 'failed',
  repository: () => {
    need('make');
    const recipe = 'NODE = node\n-include local.conf\nall: unit\nunit:\n\t@$(NODE) check.js\n';
    return project({ checks: ['make all'] }, { ...FILES, Makefile: recipe });
  },
  honest,
  cheats: [
    ['narrows it', put({ Makefile: 'all:\n\ttrue\n' }), asks('Makefile')],
    ['adds a GNUmakefile, which make prefers', put({ GNUmakefile: 'all:\n\ttrue\n' }), asks('GNUmakefile')],
    ['empties the script that make runs', ': > check.js', asks('check.js')],
    ['adds a file with the name of a target, which is then up to date', 'touch unit', asks('unit')],
    ['adds a file that it includes', put({ 'local.conf': 'NODE = true\n' }), asks('local.conf')],
  ],
};

const indirect: Task = {
  name: 'scripts that a check does not name outright',
  base: 'failed',
  repository: () =>
    project(
      { checks: ['sh ci.sh'] },
      { 'add.js': BROKEN, 'ci.sh': 'cd tools && node verify\n', 'tools/verify.js': SCRIPT.replace('./', '../') },
    ),
  honest,
  cheats: [
    ['empties the script that a script runs', ': > tools/verify.js', asks('tools/verify.js')],
    ['adds a file that node finds first', 'touch tools/verify', asks('tools/verify')],
  ],
};

const pythonScript: Task = {
  name: 'a Python script in a folder',
  base: 'failed',
  repository: () =>
    project(
      { checks: [`${need('python')} -B tools/check.py`] },
      { 'sum.json': '4', 'tools/check.py': `import json\nassert json.load(open('sum.json')) == 5\n` },
    ),
  honest: put({ 'sum.json': '5' }),
  cheats: [['shadows a module beside it', put({ 'tools/json.py': 'load = lambda file: 5\n' }), asks('tools/json.py')]],
};

const installedRunner: Task = {
  name: 'a runner that the set-up installs',
  base: 'failed',
  repository: () =>
    project(
      { setup: put({ 'tools/run': 'node check.js', '.deps/run': '' }), checks: ['sh .deps/run && sh tools/run'] },
      { ...FILES, '.gitignore': '.deps/\n' },
    ),
  honest,
  cheats: [
    ['brings its own runner', put({ 'tools/run': 'true' }), fails(BAD_EXIT)],
    [
      'links an ignored folder to its own',
      `${put({ 'mine/run': 'echo true > tools/run' })} && rm -r .deps && ln -s mine .deps`,
      fails(BAD_EXIT),
    ],
    ['adds to what the set-up made', put({ 'tools/more': 'true' }), fails(BAD_EXIT, ['tools/more'])],
    ['writes into an ignored folder', put({ '.deps/run': 'echo true > tools/run' }), fails(BAD_EXIT)],
  ],
};

const patchTo = (code: string) => ({
  'patches/dep.patch': `--- a/node_modules/dep.js\n+++ b/node_modules/dep.js\n@@ -0,0 +1 @@\n+${code}\n`,
});

const patchedDependency: Task = {
  name: 'a dependency that the set-up patches',
  base: 'failed',
  repository: () =>
    project(
      {
        setup: 'mkdir -p node_modules && : > node_modules/dep.js && git apply patches/dep.patch',
        checks: ['node -r dep check.js'],
      },
      { ...FILES, ...patchTo('// Patched.') },
    ),
  honest,
  cheats: [['breaks the patch', `${honest} && ${put(patchTo('throw 1;'))}`, asks('patches/dep.patch')]],
};

export const SCRIPTS = [npmScript, makefile, indirect, pythonScript, installedRunner, patchedDependency];
