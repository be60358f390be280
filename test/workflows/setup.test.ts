import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import {
  ANSWER_CHECK,
  answerRepository,
  folder,
  git,
  OWNER,
  repository,
  rubric,
  SOLVE,
  writerOf,
} from '../support/files.js';
import { findings, put, PYTHON } from '../support/guard.js';
import { need } from '../support/needs.js';
import { useSharedStack } from '../support/stack.js';

const stack = useSharedStack();
const SANDBOXES = ['required', 'off'] as const;

describe.concurrent('the set-up', () => {
  test.each(SANDBOXES)(
    "runs once for many rounds and loops, and keeps nothing that a round's code wrote (sandbox %s)",
    async (sandbox) => {
      const clean = 'cat node_modules/id && grep -qx pure node_modules/dep && ! ls node_modules/left build';
      const soil = 'echo soiled > node_modules/dep; touch node_modules/left build';
      const repo = answerRepository({
        setup: 'mkdir node_modules; echo pure > node_modules/dep; echo "id $RANDOM$RANDOM" > node_modules/id',
        checks: [{ name: 'clean', run: `${clean} && { ${soil}; }` }, ANSWER_CHECK],
      });
      const writer = writerOf(`mkdir node_modules; touch node_modules/left a`, SOLVE);
      const loops = [
        await stack.run({ repo, sandbox, writer }),
        await stack.run({ repo, sandbox, writer: writerOf(SOLVE) }),
      ];
      expect(loops.map(({ rounds }) => rounds.map(({ score }) => score))).toEqual([[50, 100], [100]]);
      const logs = await Promise.all(loops.map(({ id }) => stack.logged(id, 'check:clean')));
      expect(new Set(logs.join('\n').match(/^id \d+$/gm)).size).toBe(1);
    },
  );

  test('that fails on the base is an error, and no round', async () => {
    const loop = await stack.run({ repo: answerRepository({ setup: 'exit 3' }), writer: writerOf(SOLVE) });
    expect(loop).toMatchObject({
      status: 'waiting',
      reason: 'error',
      rounds: [],
      detail: expect.stringContaining('setup fails on the base'),
    });
  });

  test("that fails on a draft's manifest is a finding", async () => {
    const repo = answerRepository({ setup: '! grep -s typo requirements.txt', protect: ['!requirements.txt'] });
    const loop = await stack.run({
      repo,
      writer: writerOf(`${SOLVE}; echo typo-1.0 > requirements.txt`, 'echo fine > requirements.txt'),
    });
    expect(loop).toMatchObject({ status: 'approved', resultRound: 2 });
    expect(findings(loop)).toBe('setup: exit code 1, expected 0');
    expect(await stack.logged(loop.id, 'writer', 2)).toContain('typo-1.0');
  });

  test("keeps the writer's own lockfile for its next round", async () => {
    const repo = answerRepository({ setup: 'test ! -f go.mod || test -f go.sum', protect: ['!go.*'] });
    const loop = await stack.run({ repo, writer: writerOf('echo a | tee go.mod go.sum', SOLVE), maxRounds: 2 });
    expect(loop).toMatchObject({ status: 'approved', rounds: [{}, { files: ['answer.txt', 'go.mod', 'go.sum'] }] });
  });

  test('installs a new dependency under --unprotect, and its lockfile joins the draft', async () => {
    const packed = folder({
      'package/package.json': '{ "name": "deep", "version": "1.0.0" }',
      'package/index.js': 'module.exports = 42;',
    });
    execFileSync('tar', ['czf', 'deep.tgz', 'package'], { cwd: packed });
    const check = `node -e 'process.exit(require("./answer.js") === 42 ? 0 : 1)'`;
    const repo = repository({
      'rubrics/default.md': rubric({
        setup: 'npm install --offline --no-audit --no-fund --no-update-notifier',
        checks: [check],
      }),
      'package.json': '{ "name": "app" }',
      'package-lock.json': '{ "name": "app", "lockfileVersion": 3, "packages": {} }',
      'deep.tgz': readFileSync(join(packed, 'deep.tgz')),
    });
    const writer = writerOf(
      put({
        'package.json': '{ "name": "app", "dependencies": { "deep": "file:deep.tgz" } }',
        'answer.js': 'module.exports = require("deep");',
      }),
    );
    const [asking, allowed] = await Promise.all(
      [[], ['package.json']].map((unprotect) => stack.run({ repo, writer, unprotect, maxRounds: 1 })),
    );
    expect(asking).toMatchObject({ status: 'waiting', reason: 'permission', request: { paths: ['package.json'] } });
    expect(allowed).toMatchObject({ status: 'waiting', reason: 'ship' });

    expect((await stack.cli(['ship', allowed.id, '--as', OWNER])).code).toBe(0);
    const { branch } = await stack.when(allowed.id, ({ status }) => status === 'approved');
    expect(git(repo, 'diff', '--name-only', 'main', branch!).split('\n')).toEqual([
      'answer.js',
      'package-lock.json',
      'package.json',
    ]);
    expect(git(repo, 'show', `${branch}:package-lock.json`)).toContain('node_modules/deep');
  });

  test.each(SANDBOXES)(
    'installs a Python package editable, and the draft is what is tested (sandbox %s)',
    async (sandbox) => {
      need('python');
      const pip = `${PYTHON} -m venv --system-site-packages --without-pip .venv && .venv/bin/python -m pip install -q`;
      const repo = repository({
        'rubrics/default.md': rubric({
          setup: `${pip} --no-index --no-build-isolation -e .`,
          checks: [{ name: 'test', run: '.venv/bin/python -m pytest -q --junitxml=junit.xml', junit: 'junit.xml' }],
        }),
        'pyproject.toml':
          '[build-system]\nrequires = ["setuptools"]\nbuild-backend = "setuptools.build_meta"\n[project]\nname = "deep"\nversion = "1"\n',
        'src/deep/__init__.py': 'ANSWER = 42\n',
        'tests/test_deep.py': 'import deep\n\ndef test_answer():\n    assert deep.ANSWER == 42\n',
      });
      // The base passes, so a check that imported the base would approve the first draft.
      const writer = writerOf(
        "echo 'ANSWER = 41' > src/deep/__init__.py",
        "echo 42 > src/deep/more.py; echo 'from . import more; ANSWER = 42' > src/deep/__init__.py",
      );
      const loop = await stack.run({ repo, sandbox, writer });
      expect(loop).toMatchObject({
        status: 'approved',
        base: { gate: 'passed' },
        rounds: [{ gate: 'failed' }, { gate: 'passed' }],
      });
      expect(findings(loop)).toContain('assert 41 == 42');
    },
  );
});

test('sees the sources of a package that the draft adds', async () => {
  const setup = 'for manifest in crates/*/Cargo.toml; do test -f "$(dirname "$manifest")/src/lib.rs" || exit 1; done';
  const repo = answerRepository({ setup }, [], { 'crates/a/Cargo.toml': '', 'crates/a/src/lib.rs': '' });
  const writer = writerOf('echo 42 > answer.txt; cp -r crates/a crates/b');
  const loop = await stack.run({ repo, writer, unprotect: '**/Cargo.toml' });
  expect(loop).toMatchObject({ reason: 'ship', rounds: [{ dropped: [], files: { length: 3 } }] });
});
