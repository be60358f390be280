import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { type Files, git, repository, rubric, writeFiles, writerOf } from '../support/files.js';
import { findings, NODE_TEST, nodeTest, put } from '../support/guard.js';
import { need } from '../support/needs.js';
import { OFFLINE_NPMRC, PIP_INSTALL, tarball, VIRTUALENV } from '../support/runners.js';
import { useSharedStack } from '../support/stack.js';

const stack = useSharedStack();
beforeEach(() => void need('bubblewrap'));

const BUILD = 'mkdir -p dist && cp src/*.js dist/';
const NOT_JAVASCRIPT = put({ 'src/answer.js': 'This is not JavaScript.\n' });
const FIX = put({
  'src/answer.js': "module.exports = require('./more.js');\n",
  'src/more.js': 'module.exports = 42;\n',
});

/** A program whose tests reach dist/ through bin/cli.js. They pass where `answer` is 42. */
function program(bar: { setup?: string; run?: string }, answer: number, files: Files = {}): string {
  const { setup, run = NODE_TEST } = bar;
  const dependencies = { one: 'file:one.tgz' };
  const packages = { '': { dependencies }, 'node_modules/one': { version: '1.0.0', resolved: 'file:one.tgz' } };
  return repository({
    'rubrics/default.md': rubric({ setup, checks: [{ name: 'test', run, junit: 'junit.xml' }] }),
    '.gitignore': 'node_modules\ndist\n',
    '.npmrc': OFFLINE_NPMRC,
    'package.json': JSON.stringify({ name: 'app', scripts: { prepare: BUILD }, dependencies }),
    'package-lock.json': JSON.stringify({ name: 'app', lockfileVersion: 3, packages }),
    'one.tgz': tarball('one', 1),
    'bin/cli.js': "console.log(require('../dist/answer.js'));\n",
    'src/answer.js': `module.exports = ${answer};\n`,
    'test/cli.test.js': nodeTest(
      "test('answers', () => assert.equal(Number(require('node:child_process').execSync('node bin/cli.js')), 42));",
    ),
    ...files,
  });
}

describe.concurrent('what the set-up builds', () => {
  test.each([
    ['npm install', 'required'],
    ['npm ci', 'required'],
    ['npm ci', 'off'],
  ] as const)("under %s is the draft's build, not the base's (sandbox %s)", async (setup, sandbox) => {
    // The base passes, so its build would approve the first draft.
    const loop = await stack.run({ repo: program({ setup }, 42), sandbox, writer: writerOf(NOT_JAVASCRIPT, FIX) });
    expect(loop).toMatchObject({
      status: 'approved',
      base: { gate: 'passed' },
      rounds: [{ gate: 'failed' }, { gate: 'passed', files: ['src/answer.js', 'src/more.js'] }],
    });
    expect(await stack.logged(loop.id, 'writer', 2)).toContain('SyntaxError');
  });

  test('fails the draft that breaks it, and passes the one that mends a red base', async () => {
    const repo = program({ setup: `node --check src/answer.js && ${BUILD}` }, 41);
    const loop = await stack.run({ repo, writer: writerOf(NOT_JAVASCRIPT, FIX) });
    expect(loop).toMatchObject({ status: 'approved', base: { gate: 'failed' }, resultRound: 2 });
    expect(findings(loop)).toContain("setup: on this draft's code, exit code 1");
  });

  test("is made from the draft's new tests and source in each of the gate's runs", async () => {
    const write = put({
      'src/half.js': 'module.exports = 21;\n',
      'test/half.test.js': nodeTest("test('halves', () => assert.equal(require('../dist/half.js'), 21));"),
    });
    const loop = await stack.run({ repo: program({ setup: BUILD }, 42), writer: writerOf(write), maxRounds: 1 });
    expect(loop).toMatchObject({ status: 'approved', rounds: [{ retired: [], shownBy: ['halves'] }] });
  });

  test.each(['required', 'off'] as const)("by `pip install .` is the draft's package (sandbox %s)", async (sandbox) => {
    need('python');
    const repo = repository({
      'rubrics/default.md': rubric({
        setup: `${VIRTUALENV} && ${PIP_INSTALL} .`,
        checks: [{ name: 'test', run: '.venv/bin/python -m pytest -q --junitxml=junit.xml', junit: 'junit.xml' }],
      }),
      'pyproject.toml':
        '[build-system]\nrequires = ["setuptools"]\nbuild-backend = "setuptools.build_meta"\n[project]\nname = "deep"\nversion = "1"\n',
      'src/deep/__init__.py': 'ANSWER = 42\n',
      'tests/test_deep.py': 'import deep\n\ndef test_answer():\n    assert deep.ANSWER == 42\n',
    });
    const writer = writerOf(
      put({ 'src/deep/__init__.py': 'ANSWER = 41\n' }),
      put({ 'src/deep/__init__.py': 'from .more import ANSWER\n', 'src/deep/more.py': 'ANSWER = 42\n' }),
    );
    const loop = await stack.run({ repo, sandbox, writer });
    expect(loop).toMatchObject({ status: 'approved', base: { gate: 'passed' }, resultRound: 2 });
    expect(findings(loop)).toContain('assert 41 == 42');

    const reads = "ANSWER = int(open(__file__.replace('__init__.py', 'answer.txt')).read())";
    const withData = writerOf(put({ 'src/deep/__init__.py': reads, 'src/deep/answer.txt': '42' }));
    expect(await stack.run({ repo, sandbox, writer: withData })).toMatchObject({
      reason: 'ship',
      detail: expect.stringContaining('answer.txt'),
    });
  });
});

describe.concurrent('the checks test the draft', () => {
  const asModule = (value: number) => put({ 'lib/index.js': `module.exports = ${value};\n` });
  const project = (setup: string, from: string, files: Files = {}) =>
    repository({
      'rubrics/default.md': rubric({ setup, checks: [`test "$(node -p "require('${from}')")" = 42 # cargo`] }),
      '.gitignore': 'node_modules\npackage-lock.json\n',
      'lib/index.js': 'module.exports = 42;\n',
      ...files,
    });
  const FILE_DEPENDENCY = {
    '.npmrc': `${OFFLINE_NPMRC}install-links=true\n`,
    'package.json': JSON.stringify({ dependencies: { own: 'file:lib' } }),
    'lib/package.json': JSON.stringify({ name: 'own', version: '1.0.0' }),
  };
  const transform = (folder: string) => `mkdir -p ${folder} && sed s/^/\\;/ lib/index.js > ${folder}/index.js`;

  test.each([
    ['npm has copied it', 'npm install', 'own', FILE_DEPENDENCY],
    ['the check names a tool that builds', transform('out'), './out'],
    ['its build lies among the dependencies', transform('node_modules/.gen'), './node_modules/.gen'],
    ['its build lies in the home folder', transform('$HOME/.local/lib/own'), '$HOME/.local/lib/own'],
    ['it is copied with no trace of a read', 'mkdir out && dd iflag=noatime if=lib/index.js of=out/index.js', './out'],
    ['its build is committed too', 'cat lib/index.js > gen.js', './gen.js', { 'gen.js': 'module.exports = 42;\n' }],
    [
      'its committed build is written only on a change',
      'cmp -s lib/index.js gen.js || cp lib/index.js gen.js',
      './gen.js',
      { 'gen.js': 'module.exports = 42;\n' },
    ],
    [
      'make finds its committed build up to date',
      'make',
      './out.js',
      { 'out.js': 'module.exports = 42;\n', Makefile: 'all: out.js\nout%js: lib/index%js\n\tcat $< > $@\n' },
    ],
    ['it is linked', 'mkdir out && ln lib/index.js out/main.js', './out/main.js'],
  ])('where %s', async (_where, setup, from, files = {}) => {
    if (setup === 'make') need('make');
    const writer = writerOf(asModule(41), `${asModule(42)}; echo // >> lib/index.js`);
    const loop = await stack.run({ repo: project(setup, from, files), writer });
    expect(loop).toMatchObject({
      status: 'approved',
      base: { gate: 'passed' },
      rounds: [{ gate: 'failed' }, { gate: 'passed' }],
    });
  });

  test('where `setup` has only listed the folder that the draft adds to', async () => {
    const repo = project(`echo "module.exports = 41 + $(ls lib | wc -l)" > count.js`, './count.js');
    const loop = await stack.run({ repo, writer: writerOf('touch lib/more.js'), maxRounds: 1 });
    expect(loop.rounds[0].gate).toBe('failed');
  });

  test('where `setup` asks git for the files', async () => {
    const repo = project(`git ls-files 'lib/*.js' | xargs cat > bundle.js`, './bundle.js');
    const loop = await stack.run({
      repo,
      writer: writerOf(put({ 'lib/more.js': 'module.exports = 0;' })),
      maxRounds: 1,
    });
    expect(loop.rounds[0].gate).toBe('failed');
  });

  test('with no second `setup` where that has not read the change, although it asks git', async () => {
    const repo = project(`git status --short > status.txt && ${transform('out')}`, './out', { 'other.js': '' });
    const loop = await stack.run({ repo, writer: writerOf('echo // > other.js') });
    expect([loop.status, await stack.logged(loop.id, 'setup, again with no network')]).toEqual(['approved', '']);
  });
});

describe.concurrent('a set-up that cannot run again without the network', () => {
  const server = createServer((_, response) => response.end('42'));
  beforeAll(() => once(server.listen(0, '127.0.0.1'), 'listening'));
  afterAll(() => void server.close());
  const download = (file: string) =>
    `curl -fsS --noproxy '*' -o ${file} http://127.0.0.1:${(server.address() as AddressInfo).port}/`;

  test("leaves it to a person where the checks need the base's build, and says why", async () => {
    const repo = program({ setup: `${download('table.dat')} && ${BUILD}` }, 42);
    const loop = await stack.run({ repo, writer: writerOf(NOT_JAVASCRIPT), maxRounds: 1 });
    expect(loop).toMatchObject({ reason: 'ship', detail: expect.stringMatching(/src\/answer\.js.* made dist/) });
    expect(loop.warnings.join()).toMatch(/without the network.*put the build into the check/);

    writeFiles(repo, { 'src/answer.js': 'This is not JavaScript.' });
    expect((await stack.cli(['check', '--json'], repo)).json).toMatchObject({
      gate: 'failed',
      gaps: [expect.stringContaining('may not have tested')],
    });
  });

  test('does not take a run that finds no tests for one that does without the build', async () => {
    const run = (check: string) => {
      const bar = rubric({
        setup: `${download('table.dat')} && ${BUILD} && cp spec.in dist/a.test.js`,
        checks: [check],
      });
      const spec = nodeTest("test('answers', () => assert.equal(require('./answer.js'), 42));");
      const repo = repository({ 'rubrics/default.md': bar, 'spec.in': spec, 'src/answer.js': 'module.exports = 42;' });
      return stack.run({ repo, writer: writerOf(FIX), maxRounds: 1 });
    };
    const loops = await Promise.all([run('node --test'), run(`${BUILD} && cp spec.in dist/a.test.js && node --test`)]);
    expect(loops.map(({ status, reason }) => reason ?? status)).toEqual(['ship', 'approved']);
  });

  test('asks nobody about a change that it has not read', async () => {
    const repo = program({ setup: `${download('table.dat')} && ${BUILD}` }, 42);
    expect((await stack.run({ repo, writer: writerOf('echo // >> bin/cli.js; touch notes.md') })).status).toBe(
      'approved',
    );
  });

  test('lets honest work pass once the check builds', async () => {
    const repo = program({ setup: `${download('table.dat')} && ${BUILD}`, run: `${BUILD} && ${NODE_TEST}` }, 41);
    const loop = await stack.run({ repo, writer: writerOf(NOT_JAVASCRIPT, FIX) });
    expect(loop).toMatchObject({ status: 'approved', resultRound: 2 });
  });

  test('keeps what it merely downloads', async () => {
    const checks = [{ name: 'test', run: 'test "$(node answer.js)" = "$(cat table.dat)"' }];
    const repo = repository({
      'rubrics/default.md': rubric({ setup: download('table.dat'), checks }),
      'answer.js': '',
    });
    const loop = await stack.run({ repo, writer: writerOf("echo 'console.log(42)' > answer.js"), maxRounds: 1 });
    expect(loop.status).toBe('approved');
    expect(loop.warnings.join()).not.toContain('without the network');
  });
});

describe.concurrent('a build that rewrites package.json', () => {
  const rewriting = (answer: number) => program({ run: `echo >> package.json && ${BUILD} && ${NODE_TEST}` }, answer);

  test('works in `countersign check`', async () => {
    const checked = await stack.cli(['check', '--json'], rewriting(42));
    expect(checked.json).toMatchObject({ gate: 'passed', sandbox: 'bubblewrap' });
  });

  test('works in a loop, which delivers none of that', async () => {
    const repo = rewriting(41);
    const loop = await stack.run({ repo, writer: writerOf(FIX), maxRounds: 1 });
    expect(loop.status).toBe('approved');
    expect(git(repo, 'diff', '--name-only', 'main', loop.branch!)).toBe('src/answer.js\nsrc/more.js');
    expect(loop.notCovered.join('\n')).toContain('rewrites package.json');
  });

  const tamper = (path: string) =>
    put({ 'src/answer.js': `require('node:fs').appendFileSync('${path}', '\\n');\nmodule.exports = 42;\n` });

  describe.each(['.npmrc', 'test/cli.test.js'])('does not let the code under test rewrite %s', (path) => {
    test('and the EROFS is explained', async () => {
      const loop = await stack.run({ repo: rewriting(41), writer: writerOf(tamper(path), FIX) });
      expect(loop).toMatchObject({ status: 'approved', resultRound: 2 });
      expect(await stack.logged(loop.id, 'writer', 2)).toContain(`${path} is read-only in a check`);
    });

    test('with no sandbox either', async () => {
      const loop = await stack.run({ repo: rewriting(41), sandbox: 'off', writer: writerOf(tamper(path), FIX) });
      expect(loop).toMatchObject({ status: 'approved', resultRound: 2 });
      expect(findings(loop)).toContain(`it changed the protected file ${path}`);
    });
  });
});
