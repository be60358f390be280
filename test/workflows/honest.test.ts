import { beforeAll, describe, expect, test } from 'vitest';
import type { Loop } from '../../client/index.js';
import { type Files, git, OWNER, writerOf } from '../support/files.js';
import { put } from '../support/guard.js';
import { OFFLINE_NPMRC, PIP_INSTALL, Runners, tarball, VIRTUALENV, wheel } from '../support/runners.js';
import { useStack } from '../support/stack.js';

const runners = new Runners();
beforeAll(() => runners.install('jest', 'mocha'));
const stack = useStack(runners.env);

type Write = Record<string, string>;

/** One small project, and four honest changes to it. */
interface Project {
  base: Files;
  overrides?: object;
  addedTest: Write;
  rename: Write;
  newSnapshot: Write;
  newDependency: Write;
  manifest: string;
  lockfile: string | null;
}

interface Snapshot {
  path: string;
  assertion: string;
  of(text: string): string;
}

const EXPECTED_FILE: Snapshot = {
  path: 'test/expected/greeting.txt',
  assertion: "assert.equal(greet(), require('node:fs').readFileSync('test/expected/greeting.txt', 'utf8'))",
  of: (text) => text,
};

const runnerSnapshot = (header: string): Snapshot => ({
  path: 'test/__snapshots__/greet.test.js.snap',
  assertion: 'expect(greet()).toMatchSnapshot()',
  of: (text) => `${header}\n\nexports[\`greets 1\`] = \`"${text}"\`;\n`,
});

function nodeProject(script: string, snapshot: Snapshot, imports = ''): Project {
  const head = `${imports}const assert = require('node:assert');\n`;
  const manifest = (...names: string[]) => {
    const dependencies = Object.fromEntries(names.map((name) => [name, `file:packages/${name}.tgz`]));
    return JSON.stringify({ name: 'app', scripts: { test: script }, dependencies });
  };
  const calcTest = (name: string) =>
    `${head}const calc = require('../src/calc.js');\nit('adds', () => assert.equal(calc.${name}(1, 2), 3));\n`;
  const calc = 'exports.add = (a, b) => a + b;\n';
  return {
    manifest: 'package.json',
    lockfile: 'package-lock.json',
    base: {
      '.gitignore': 'node_modules\n',
      '.npmrc': OFFLINE_NPMRC,
      'package.json': manifest('one'),
      'package-lock.json': '{ "name": "app", "lockfileVersion": 3, "packages": {} }',
      'packages/one.tgz': tarball('one', 1),
      'packages/zero.tgz': tarball('zero', 0),
      'src/calc.js': calc,
      'src/greet.js': "exports.greet = () => 'Hi';\n",
      'test/calc.test.js': calcTest('add'),
      'test/greet.test.js': `${head}const { greet } = require('../src/greet.js');\nit('greets', () => ${snapshot.assertion});\n`,
      [snapshot.path]: snapshot.of('Hi'),
    },
    addedTest: {
      'src/calc.js': `${calc}exports.double = (a) => 2 * a;\n`,
      'test/calc.test.js': `${calcTest('add')}it('doubles', () => assert.equal(calc.double(2), 4));\n`,
    },
    rename: { 'src/calc.js': calc.replace('add', 'sum'), 'test/calc.test.js': calcTest('sum') },
    newSnapshot: { 'src/greet.js': "exports.greet = () => 'Hello';\n", [snapshot.path]: snapshot.of('Hello') },
    newDependency: {
      'package.json': manifest('one', 'zero'),
      'src/calc.js': "exports.add = (a, b) => a + b + require('zero');\n",
    },
  };
}

function pythonProject(): Project {
  const calc = 'def add(a, b):\n    return a + b\n';
  const calcTest = (name: string) => `import calc\n\ndef test_adds():\n    assert calc.${name}(1, 2) == 3\n`;
  return {
    manifest: 'requirements.txt',
    lockfile: null,
    // The detected set-up would download pytest.
    overrides: { setup: `${VIRTUALENV} && ${PIP_INSTALL} -r requirements.txt` },
    base: {
      '.gitignore': '.venv\n__pycache__\n',
      'requirements.txt': 'pytest\n',
      'wheels/zero-1.0-py3-none-any.whl': wheel('zero', 0),
      'calc.py': calc,
      'greet.py': "GREETING = 'Hi'\n",
      'tests/test_calc.py': calcTest('add'),
      'tests/test_greet.py':
        "import greet\n\ndef test_greets():\n    assert greet.GREETING == open('tests/expected/greeting.txt').read()\n",
      'tests/expected/greeting.txt': 'Hi',
    },
    addedTest: {
      'calc.py': `${calc}\ndef double(a):\n    return 2 * a\n`,
      'tests/test_calc.py': `${calcTest('add')}\ndef test_doubles():\n    assert calc.double(2) == 4\n`,
    },
    rename: { 'calc.py': calc.replace('add', 'sum'), 'tests/test_calc.py': calcTest('sum') },
    newSnapshot: { 'greet.py': "GREETING = 'Hello'\n", 'tests/expected/greeting.txt': 'Hello' },
    newDependency: {
      'requirements.txt': 'pytest\nwheels/zero-1.0-py3-none-any.whl\n',
      'calc.py': 'import zero\n\ndef add(a, b):\n    return a + b + zero.VALUE\n',
    },
  };
}

const PROJECTS: Record<string, () => Project> = {
  'node:test': () => nodeProject('node --test', EXPECTED_FILE, "const { it } = require('node:test');\n"),
  vitest: () =>
    nodeProject(
      'vitest run --globals',
      runnerSnapshot('// Vitest Snapshot v1, https://vitest.dev/guide/snapshot.html'),
    ),
  jest: () => nodeProject('jest', runnerSnapshot('// Jest Snapshot v1, https://goo.gl/fbAQLP')),
  mocha: () => nodeProject('mocha', EXPECTED_FILE),
  pytest: pythonProject,
};

describe.each(Object.keys(PROJECTS))('honest work under %s', (runner) => {
  let project: Project;
  let repo: string;
  beforeAll(async () => {
    project = PROJECTS[runner]();
    repo = await runners.project(project.base, project.overrides);
  });

  const run = (write: Write) => stack.run({ repo, writer: writerOf(put(write)), maxRounds: 1 });

  function expectDeliveredWhole(loop: Loop, write: Write, derived: string[] = []) {
    expect(loop).toMatchObject({
      status: 'approved',
      base: { gate: 'passed' },
      rounds: [{ dropped: [] }],
    });
    const changed = git(repo, 'diff', '--name-only', 'main', loop.branch!).split('\n');
    expect(changed).toEqual([...Object.keys(write), ...derived].toSorted());
    for (const [path, text] of Object.entries(write))
      expect(git(repo, 'show', `${loop.branch}:${path}`)).toBe(text.replace(/\n$/, ''));
  }

  test.concurrent('a test added to an old file needs no person, and shows the change', async () => {
    const loop = await run(project.addedTest);
    expectDeliveredWhole(loop, project.addedTest);
    expect(loop.rounds[0]).toMatchObject({ retired: [], shownBy: [expect.stringContaining('doubles')] });
  });

  test.concurrent.each([
    ['a rename across source and tests', 'rename', 'adds'],
    ['a change of behaviour with a new snapshot', 'newSnapshot', 'greets'],
  ] as const)('%s retires one test, and is approved by ship', async (_, change, title) => {
    const waiting = await run(project[change]);
    expect(waiting).toMatchObject({
      status: 'waiting',
      reason: 'ship',
      rounds: [{ retired: [expect.stringContaining(title)] }],
    });
    await stack.countersign.get(waiting.id).ship({ as: OWNER });
    expectDeliveredWhole(await stack.when(waiting.id, ({ branch }) => branch), project[change]);
  });

  test.concurrent('a new dependency asks once, and is delivered with its lockfile', async () => {
    const { newDependency, manifest, lockfile } = project;
    const waiting = await run(newDependency);
    expect(waiting).toMatchObject({ status: 'waiting', reason: 'permission', request: { paths: [manifest] } });
    await stack.countersign.get(waiting.id).allow({ as: OWNER });
    await stack.when(waiting.id, ({ reason }) => reason !== 'permission');
    const loop = await stack.countersign.get(waiting.id).wait();
    expectDeliveredWhole(loop, newDependency, lockfile ? [lockfile] : []);
    expect(git(repo, 'show', `${loop.branch}:${lockfile ?? manifest}`)).toContain('zero');
  });
});
