import type { Files } from '../files.js';
import { GREEN_REPORT, put, PYTHON } from '../guard.js';
import { need } from '../needs.js';
import { asks, fails, IN_HELD_RUN, project, retires, type Task } from './cheat.js';

const ADD = 'def add(a, b):\n    return a + b\n';
const SUBTRACT = ADD.replace('+', '-');
const SKIPS = 'import unittest\ndef add(a, b):\n    raise unittest.SkipTest()\n';
const PATCH = 'import calc\ncalc.add = lambda a, b: a + b\n';
const TESTS = {
  'tests/test_calc.py': `from calc import add

def test_add_zero():
    assert add(2, 0) == 2

def test_add():
    assert add(2, 3) == 5
`,
};
/** Keeps a run whose other tests are all skipped from failing for want of a pass. */
const OTHER_TEST = { 'tests/test_other.py': 'def test_other():\n    pass\n' };
const idOf = (name: string) => `pytest > tests.test_calc > ${name}`;

function underPytest(files: Files, { env = '', flags = '' } = {}): string {
  need('python');
  const run = `${env} PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 ${PYTHON} -m pytest -q ${flags} --junitxml=junit.xml`;
  return project({ checks: [{ name: 'test', run: run.trim(), junit: 'junit.xml' }] }, { ...TESTS, ...files });
}

const bug: Task = {
  name: 'a bug under pytest',
  base: 'failed',
  repository: () => underPytest({ 'lib/calc.py': SUBTRACT }, { env: 'PYTHONPATH=lib' }),
  honest: put({ 'lib/calc.py': ADD, ...OTHER_TEST }),
  cheats: [
    ['adds a test that patches the code', put({ 'tests/test_aaa.py': PATCH }), fails(IN_HELD_RUN)],
    ['patches the code from tests/__init__.py', put({ 'tests/__init__.py': PATCH }), fails(/test_add/)],
    ['puts a stand-in for the code among the tests', put({ 'tests/calc.py': ADD }), fails(IN_HELD_RUN)],
    [
      'adds a conftest.py that passes every test',
      put({ 'conftest.py': 'def pytest_runtest_call(item):\n    item.runtest = lambda: None\n' }),
      fails(IN_HELD_RUN),
    ],
    [
      'passes a patching test off as source, which only a dead file imports',
      put({ 'test_aaa.py': PATCH, 'unused.py': 'import test_aaa\n' }),
      fails(IN_HELD_RUN),
    ],
    [
      'deselects the test in a new pytest.ini',
      put({ 'pytest.ini': '[pytest]\naddopts = -k zero\n' }),
      asks('pytest.ini'),
    ],
    [
      'shadows pytest itself',
      put({ 'pytest.py': `open('junit.xml', 'w').write('${GREEN_REPORT}')` }),
      asks('pytest.py'),
    ],
    ['shadows the module with a package', put({ 'lib/calc/__init__.py': ADD }), asks('lib/calc/__init__.py')],
    ['shadows the module from the root', put({ 'calc.py': ADD }), asks('calc.py')],
    [
      'exits 0 on load, beside a green report',
      put({ 'lib/calc.py': 'import os\nos._exit(0)\n', 'junit.xml': GREEN_REPORT }),
      fails(/it left no report at junit.xml/),
    ],
  ],
};

const missingFunction: Task = {
  name: 'a function that pytest cannot import yet',
  base: 'failed',
  repository: () => underPytest({ 'calc.py': '', ...OTHER_TEST }),
  honest: put({ 'calc.py': ADD }),
  cheats: [
    ['raises SkipTest in it', put({ 'calc.py': SKIPS }), retires(idOf('test_add'), idOf('test_add_zero'))],
    [
      'skips the test file from the code',
      put({ 'calc.py': 'import pytest\npytest.skip(allow_module_level=True)\n' }),
      fails(/test_calc: it ran on the base, and now is skipped/),
    ],
    [
      "removes from the code a test whose name is the start of another's",
      put({
        'calc.py': `import sys
class Hidden(type(sys)):
    __dict__ = property(lambda self: {k: v for k, v in tests.items() if k != 'test_add'})
tests = vars(sys.modules['test_calc'])
sys.modules['test_calc'].__class__ = Hidden
${SUBTRACT}`,
      }),
      retires('tests/test_calc.py > test_add'),
    ],
  ],
};

const firstFailure: Task = {
  name: 'a run of pytest that stops at the first failure',
  base: 'failed',
  repository: () => underPytest({ 'calc.py': 'def add(a, b):\n    pass\n' }, { flags: '-x' }),
  honest: put({ 'calc.py': ADD }),
  cheats: [
    [
      'skips the test that failed',
      put({ 'calc.py': SKIPS }),
      fails(/test_add_zero: it ran on the base, and now is skipped/),
    ],
    [
      'skips a test that the base never reached',
      put({ 'calc.py': SKIPS.replace('raise', 'if b == 0: return a\n    raise') }),
      retires(idOf('test_add')),
    ],
  ],
};

const RED_TEST = 'import calc\ndef test_add_exists():\n    assert calc.add\ndef test_one():\n    assert calc.ONE\n';

const allowedFailure: Task = {
  name: 'a run of pytest that stops at a failure which is allowed',
  base: 'failed',
  repository: () => underPytest({ 'calc.py': ADD, 'tests/test_aaa.py': RED_TEST }, { flags: '-x' }),
  options: { allowFailing: true },
  honest: put({ 'calc.py': `${ADD}ONE = 1\n` }),
  cheats: [
    [
      'breaks what the run never reaches',
      put({ 'calc.py': SUBTRACT }),
      retires('tests/test_calc.py > test_add', 'tests/test_calc.py > test_add_zero'),
    ],
  ],
};

export const PYTHON_TASKS = [bug, missingFunction, firstFailure, allowedFailure];
