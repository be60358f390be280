import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import {
  ANSWER_CHECK,
  answerRepository,
  folder,
  git,
  OWNER,
  repository,
  rubric,
  writeFiles,
} from '../support/files.js';
import { GREEN_REPORT, nodeTest, put } from '../support/guard.js';
import { need } from '../support/needs.js';
import { NODE_TEST } from '../support/guard.js';
import { OFFLINE_NPMRC } from '../support/runners.js';
import { runCli } from '../support/stack.js';

const home = folder();
const cli = (cwd: string, ...args: string[]) =>
  runCli(args, {
    cwd,
    // The system's Python has pytest, so that no set-up needs a network.
    env: {
      ...process.env,
      PATH: `${dirname(process.execPath)}:/usr/bin:${process.env.PATH}`,
      COUNTERSIGN_HOME: home,
      ANTHROPIC_API_KEY: undefined,
    },
  });

describe.concurrent('check', () => {
  test("prints a failing command's output, the score and the gaps, and starts no stack", async () => {
    const checks = [
      { name: 'lint', run: 'echo quiet', weight: 3 },
      { ...ANSWER_CHECK, name: 'pytest', weight: 2 },
    ];
    const repo = answerRepository({ threshold: 85, checks });
    const [text, { json, code }] = await Promise.all([cli(repo, 'check'), cli(repo, 'check', '--json')]);
    expect([text.code, code]).toEqual([1, 1]);
    expect(text.stdout.split('\n').slice(-4)).toEqual([
      'the answer is 0',
      'SCORE=60.0 THRESHOLD=85.0 GATE=failed',
      'GAPS=["pytest: exit code 1, expected 0"]',
      '',
    ]);
    expect(text.stdout).not.toContain('quiet');
    expect(json).toMatchObject({
      score: 60,
      threshold: 85,
      gate: 'failed',
      gaps: ['pytest: exit code 1, expected 0'],
      checks: [
        { name: 'lint', passed: true },
        { name: 'pytest', passed: false },
      ],
    });
    expect(readdirSync(home).toSorted()).toEqual(['cache', 'workspaces']);
  });

  test('judges a copy of the working tree, or of --ref', async () => {
    const checks = [ANSWER_CHECK, 'test -f new.test.js && test ! -e gone && touch stray'];
    const repo = answerRepository({ checks }, [], { gone: '' });
    writeFiles(repo, { 'answer.txt': '42\n', 'new.test.js': '' });
    git(repo, 'rm', '-q', 'gone');
    const [tree, ref] = await Promise.all([cli(repo, 'check'), cli(repo, 'check', '--ref', 'HEAD', '--json')]);
    expect(tree).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('SCORE=100.0 THRESHOLD=100.0 GATE=passed\nGAPS=[]\n'),
    });
    expect([ref.code, ref.json.score]).toEqual([1, 0]);
    expect(existsSync(join(repo, 'stray'))).toBe(false);
  });

  test('does not pass where it finds nothing to run', async () => {
    const { code, json } = await cli(folder({ 'notes.txt': 'No tests.' }), 'check', '--json');
    expect([code, json.gate, json.gaps]).toEqual([1, 'failed', [expect.stringContaining('nothing was run')]]);
  });

  test.for([
    ['gives no verdict on a check that is killed', {}, 4],
    ['takes that for a pass where the check expects it', { expectExit: 137 }, 0],
  ] as const)('%s', async ([, more, code]) => {
    const repo = answerRepository({ checks: [{ name: 'big', run: "sh -c 'kill -9 $$'; exit $?", ...more }] });
    expect((await cli(repo, 'check')).code).toBe(code);
  });

  test.for([
    [
      'a test process is killed',
      { run: 'node --test --test-reporter=tap' },
      "process.kill(process.pid, 'SIGKILL');",
      4,
    ],
    ['only its report says so', { run: NODE_TEST, junit: 'junit.xml' }, "process.kill(process.pid, 'SIGKILL');", 4],
    ['the runner finds no tests', { run: 'rm a.test.js; node --test' }, '', 1],
  ] as const)('does not pass where %s', async ([, check, text, code]) => {
    const repo = answerRepository({ checks: [{ name: 'test', ...check }] }, [], { 'a.test.js': text });
    expect((await cli(repo, 'check')).code).toBe(code);
  });

  test('works in a folder that is no repository, and leaves it so', async () => {
    const dir = folder({ 'answer.txt': '42\n', 'bar.md': rubric({ checks: [ANSWER_CHECK] }) });
    expect((await cli(dir, 'check', '--rubric', 'bar.md')).code).toBe(0);
    expect(readdirSync(dir)).toEqual(['answer.txt', 'bar.md']);
  });

  test('exits 2 on bad input, and 4 where the set-up fails', async () => {
    const ran = await Promise.all([
      cli(answerRepository(), 'check', '--ref', 'nowhere'),
      cli(answerRepository({ treshold: 1 }), 'check'),
      cli(answerRepository({ setup: 'echo no registry; false' }), 'check'),
    ]);
    expect(ran.map(({ code, stderr }) => [code, stderr])).toEqual([
      [2, expect.stringContaining('nowhere')],
      [2, expect.stringMatching(/default\.md:\d+.*treshold/)],
      [4, expect.stringContaining('no registry')],
    ]);
  });

  test('believes only a fresh, whole and green report behind exit code 0', async () => {
    const writes = (text: string) => put({ 'out/junit.xml': text });
    const checks = Object.entries({
      green: { run: writes(GREEN_REPORT) },
      'any-report': { run: writes(GREEN_REPORT), junit: 'out/*.xml' },
      exits: { run: `${writes(GREEN_REPORT)}; exit 1` },
      stale: { run: 'true' },
      linked: { run: `${put({ other: GREEN_REPORT })}; ln -s ../other out/junit.xml` },
      cut: { run: writes(GREEN_REPORT.slice(0, -5)) },
      empty: { run: writes('<testsuites/>') },
      few: { run: writes(GREEN_REPORT), minTests: 3 },
      red: { run: writes('<testsuite><testcase name="a"><failure/></testcase></testsuite>') },
    }).map(([name, check]) => ({ name, junit: 'out/junit.xml', ...check }));
    const { json } = await cli(answerRepository({ checks }, [], { 'out/junit.xml': GREEN_REPORT }), 'check', '--json');
    expect(json.gaps).toEqual([
      'exits: exit code 1, expected 0',
      'stale: it left no report at out/junit.xml',
      'linked: the report out/junit.xml is not a plain file',
      expect.stringMatching(/^cut: .*not well-formed/),
      'empty: 0 tests passed, expected at least 1',
      'few: 2 tests passed, expected at least 3',
      'red: 1 test failed',
    ]);
  });
});

describe.concurrent('init', () => {
  test.each([
    {
      name: 'npm',
      files: {
        'package.json': '{ "scripts": { "test": "node --test" } }',
        'a.test.js': nodeTest(`test('a', () => assert.equal(require('./a.js'), 42));`),
      },
      fix: { 'a.js': 'module.exports = 42;' },
      tests: { passed: 1 },
    },
    {
      name: 'pytest',
      files: { 'test_a.py': 'def test_a():\n    import a\n' },
      fix: { 'a.py': '' },
      tests: { passed: 1 },
    },
    { name: 'Make', files: { Makefile: 'test:\n\ttest -f a\n' }, fix: { a: '' }, tests: null },
  ])(
    'writes a rubric for a $name project that is red on its bug and green on the fix',
    async ({ name, files, fix, tests }) => {
      if (name === 'pytest') need('python');
      if (name === 'Make') need('make');
      const repo = repository(files);
      const made = await cli(repo, 'init');
      expect([made.code, made.stdout.includes('only its exit code counts')]).toEqual([0, tests === null]);
      expect(made.stdout).toContain('✗ test');
      writeFiles(repo, fix);
      expect((await cli(repo, 'check', '--json')).json).toMatchObject({ gate: 'passed', checks: [{ tests }] });
    },
  );

  test('runs each package of a workspace once, and keeps a lint that then counts against changes', async () => {
    const manifest = (fields: object): string => JSON.stringify(fields);
    const repo = repository({
      '.npmrc': OFFLINE_NPMRC,
      '.gitignore': 'node_modules',
      'package.json': manifest({ workspaces: ['p/*'], scripts: { lint: 'test ! -f bad', typecheck: 'exit 1' } }),
      'p/a/package.json': manifest({ name: 'a', scripts: { test: 'node --test --watch' } }),
      'p/a/a.test.js': nodeTest(`test('same', () => assert.fail());`),
      'p/b/package.json': manifest({ name: 'b', scripts: { test: 'node --test' } }),
      'p/b/a.test.js': nodeTest(`test('same', () => {});`),
    });
    const tests = { passed: 1, failed: 1 };
    expect((await cli(repo, 'init', '--json')).json.tried.checks).toMatchObject([
      { name: 'test', passed: false, tests },
      { name: 'lint', passed: true },
    ]);
    writeFiles(repo, { bad: '', 'p/a/a.test.js': nodeTest(`test('same', () => {});`) });
    expect((await cli(repo, 'check', '--json')).json).toMatchObject({
      gate: 'failed',
      checks: [{ passed: true }, { name: 'lint', passed: false }],
    });
    writeFiles(repo, { 'p/new one/package.json': manifest({ name: 'c', scripts: { test: 'exit 1' } }) });
    expect((await cli(repo, 'check', '--json')).json.checks[0]).toMatchObject({ passed: false, tests: { failed: 0 } });
  });

  test('writes the rubric, and says so, where the set-up fails', async () => {
    const scripts = { test: 'node --test', postinstall: 'exit 3' };
    const repo = repository({ '.npmrc': OFFLINE_NPMRC, 'package.json': JSON.stringify({ workspaces: [], scripts }) });
    const { code, json } = await cli(repo, 'init', '--json');
    expect([code, existsSync(json.path), json.tried.problem]).toEqual([0, true, expect.stringContaining('setup')]);
  });

  test("with --sign makes the user the owner, by the key's public half, and never replaces a rubric", async () => {
    const key = join(folder(), 'key');
    execFileSync(need('ssh-keygen'), ['-q', '-t', 'ed25519', '-N', '', '-f', key]);
    const repo = repository({ Makefile: 'test:\n\ttrue\n' });
    expect((await cli(repo, 'init', '--sign')).code).toBe(2);
    git(repo, 'config', 'user.signingkey', key);
    expect((await cli(repo, 'init', '--sign')).code).toBe(0);
    expect((await cli(repo, 'init')).code).toBe(2);
    const { owners } = (await cli(repo, 'rubric', 'show', '--json')).json;
    expect(owners).toEqual([{ name: OWNER, key: readFileSync(`${key}.pub`, 'utf8').split(' ').slice(0, 2).join(' ') }]);
  });
});
