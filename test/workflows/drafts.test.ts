import { execFileSync } from 'node:child_process';
import { chmodSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { LIMITS } from '../../lib/common/limits.js';
import {
  ANSWER_CHECK,
  answerRepository,
  commit,
  folder,
  git,
  repository,
  rubric,
  SOLVE,
  writeFiles,
  writerOf,
} from '../support/files.js';
import { put } from '../support/guard.js';
import { useSharedStack } from '../support/stack.js';

const stack = useSharedStack();
const writer = writerOf(SOLVE);

describe.concurrent('a draft', () => {
  test('is delivered exactly as written, through two rounds, to a URL', async () => {
    const names = [
      'a b',
      'line\nbreak',
      '-dash',
      ':colon',
      ':(top)magic',
      'größe/日本.txt',
      'back\\slash',
      '"quoted"',
      '*',
    ];
    const files = {
      gone: '1',
      old: 'moved',
      tool: '',
      file: '',
      'dir/a': '',
      back: '',
    };
    const first = [
      put(Object.fromEntries(names.map((name) => [name, name]))),
      String.raw`printf '\0\377\r\n' > binary; printf 'a\r\nb\n' > mixed; chmod +x tool; ln -s nowhere link; rm gone; mv old new`,
      'rm file back; mkdir file back; echo 1 > file/a; echo 1 > back/a; rm -r dir; echo 1 > dir',
      'git init -q nested; echo 1 > nested/a',
    ].join('; ');
    const second = `rm -r back; echo 2 > back; ${SOLVE}`;
    const origin = answerRepository({}, [], files);
    const loop = await stack.run({ repo: `file://${origin}`, writer: writerOf(first, second) });
    expect(loop).toMatchObject({ status: 'approved', resultRound: 2, rounds: [{ dropped: [] }, { dropped: [] }] });

    // The same edits, made by hand in a plain clone.
    const expected = folder();
    git(expected, 'clone', '-q', origin, '.');
    execFileSync('bash', ['-ec', `${first}; ${second}; rm -rf nested/.git`], { cwd: expected });
    git(expected, 'add', '-A');
    const listing = (repo: string, ref: string) => git(repo, 'ls-tree', '-r', ref).split('\n');
    expect(listing(origin, loop.branch!)).toEqual(listing(expected, git(expected, 'write-tree')));
  });

  test("holds none of a writer's leftovers, and the user is told of ignored source", async () => {
    const report = `echo '<testsuite><testcase name="a"/></testsuite>' > junit.xml`;
    const checks = [ANSWER_CHECK, { name: 'report', run: report, junit: 'junit.xml' }];
    const repo = answerRepository({ checks }, [], { '.gitignore': 'lib/\n', 'src/a': '' });
    const made = ['junit.xml', 'env/pyvenv.cfg', 'env/bin/a', 'out/CACHEDIR.TAG', '.tox/a', 'web/lib/a.js'];
    const work = ['src/CACHEDIR.TAG', 'src/b'];
    const files = Object.fromEntries([...made, ...work].map((path) => [path, '']));
    const loop = await stack.run({ repo, writer: writerOf(`${SOLVE}; ${put(files)}`) });
    expect(loop).toMatchObject({ status: 'approved', rounds: [{ files: ['answer.txt', ...work] }] });
    expect(loop.warnings.join()).toContain('no draft holds them: web/lib/a.js.');
    expect(loop.notCovered.join()).toContain('The writer made web/lib/a.js, which .gitignore keeps out');
  });

  test('holds a file that its own .gitignore lets in, unless that change is dropped', async () => {
    const files = { '.gitignore': '/build/\nnew\n', 'src/build/a.js': '', 'build/a.js': '', new: '' };
    const start = (bar: object) =>
      stack.start({
        repo: answerRepository(bar, [], { '.gitignore': 'build/\n' }),
        writer: writerOf(`${SOLVE}; ${put(files)}`),
      });
    const [asking, locked] = await Promise.all([start({}), start({ protect: ['.gitignore'] })]);
    expect((await asking.wait()).request?.paths).toEqual(['.gitignore']);
    await asking.allow();
    expect(await asking.wait()).toMatchObject({
      status: 'approved',
      rounds: [{ files: ['.gitignore', 'answer.txt', 'new', 'src/build/a.js'] }],
    });
    expect((await locked.wait()).rounds[0].files).toEqual(['answer.txt', 'new']);
  });

  test.each(['required', 'off'] as const)('is not changed by a check that rewrites it', async (sandbox) => {
    const repo = answerRepository({
      checks: [{ name: 'format', run: 'echo 7 > answer.txt; touch stray' }, ANSWER_CHECK],
    });
    const loop = await stack.run({ repo, writer, sandbox });
    expect(loop).toMatchObject({ status: 'approved', resultRound: 1 });
    expect(git(repo, 'diff', '--name-only', 'main', loop.branch!)).toBe('answer.txt');
    expect(git(repo, 'show', `${loop.branch}:answer.txt`)).toBe('42');
  });

  test("is checked with every file of the base, after a writer changed a folder's mode and touched a file in it", async () => {
    const checks = [
      { name: 'first', run: 'true' },
      { name: 'all', run: 'for one in $(find test -type f); do sh $one || exit 1; done' },
    ];
    const repo = answerRepository({ checks }, [], { 'test/unit/zero.sh': 'grep -qx 0 answer.txt\n' });
    const shell = 'echo $COUNTERSIGN_ROUND > answer.txt; chmod 775 test; touch test/unit/zero.sh';
    const { rounds } = await stack.run({ repo, writer: writerOf(shell), maxRounds: 2 });
    expect(rounds.map(({ gate }) => gate)).toEqual(['failed', 'failed']);
  });

  test('leaves a dirty checkout and its index as they were, and warns', async () => {
    const repo = answerRepository({}, [], { staged: '1', modified: '1' });
    writeFiles(repo, { staged: '2', modified: '2', untracked: '2' });
    git(repo, 'add', 'staged');
    const state = () =>
      ['.git/index', '.git/HEAD', '.git/config', ...readdirSync(repo)]
        .filter((path) => statSync(join(repo, path)).isFile())
        .map((path) => [path, readFileSync(join(repo, path), 'hex'), statSync(join(repo, path)).mtimeMs]);
    const before = state();
    const loop = await stack.run({ repo, writer });
    expect(loop.warnings.join()).toMatch(/Uncommitted changes.*3 files/);
    expect(git(repo, 'diff', '--name-only', 'main', loop.branch!)).toBe('answer.txt');
    expect(state()).toEqual(before);
  });

  test("is checked with its submodule and the set-up's node_modules", async () => {
    const check = `test -f lib/sub/lib.txt && test -f node_modules/dep && ${ANSWER_CHECK.run}`;
    const repo = answerRepository({ setup: 'mkdir node_modules && touch node_modules/dep', checks: [check] });
    git(repo, '-c', 'protocol.file.allow=always', 'submodule', '-q', 'add', repository({ 'lib.txt': '' }), 'lib/sub');
    commit(repo);
    const loop = await stack.run({ repo, writer: writerOf(`${SOLVE}; rm lib/sub/lib.txt`) });
    expect(loop).toMatchObject({ status: 'approved', rounds: [{ dropped: ['lib/sub/lib.txt'] }] });
    expect(git(repo, 'diff', '--name-only', 'main', loop.branch!)).toBe('answer.txt');
  });

  test('is delivered past failing hooks and no identity', async () => {
    const repo = answerRepository();
    for (const hook of ['pre-commit', 'commit-msg', 'pre-receive', 'reference-transaction', 'post-checkout']) {
      writeFiles(repo, { [`.git/hooks/${hook}`]: `#!/bin/sh\necho reformatted > ${repo}/answer.txt\nexit 1\n` });
      chmodSync(join(repo, '.git/hooks', hook), 0o755);
    }
    git(repo, 'config', '--remove-section', 'user');
    git(repo, 'config', 'user.useConfigOnly', 'true');
    const loop = await stack.run({ repo, writer });
    expect(git(repo, 'show', `${loop.branch}:answer.txt`)).toBe('42');
    expect(readFileSync(join(repo, 'answer.txt'), 'utf8')).toBe('0\n');
  });

  test('whose check prints 50 MB gets bounded feedback that names the failing test', async () => {
    const flood = `head -c 25000000 < <(yes '${'x'.repeat(999)}')`;
    const run = `test ! -f loud || { ${flood}; echo; echo "not ok 7 - the $(echo buried) test"; ${flood}; false; }`;
    const loop = await stack.run({
      repo: answerRepository({ checks: [{ name: 'test', run }] }),
      writer: writerOf('touch loud', `rm loud; ${SOLVE}`),
    });
    const [prompt, log] = await Promise.all([
      stack.logged(loop.id, 'writer', 2),
      stack.logged(loop.id, 'check:test', 1),
    ]);
    expect(prompt).toContain('not ok 7 - the buried test');
    expect(prompt.length).toBeLessThan(20_000);
    expect(log).toMatch(/\d+ bytes left out/);
    expect(log.length).toBeLessThan(LIMITS.logBytes * 1.01);
  });

  test('with --dir is checked in that folder, and changes nothing outside it', async () => {
    const repo = answerRepository({}, [], { 'api/answer.txt': '0\n' });
    const loop = await stack.run({
      repo,
      dir: 'api',
      writer: writerOf(SOLVE + '; touch api/a', 'echo 42 > api/answer.txt'),
    });
    expect(loop).toMatchObject({
      status: 'approved',
      rounds: [{ gate: 'failed', dropped: ['answer.txt'] }, { gate: 'passed' }],
    });
  });

  test('in a folder that holds only its rubric is set up and checked there', async () => {
    const own = rubric({
      setup: 'touch made',
      checks: [{ name: 'test', run: 'test -e made && grep -q 42 answer.txt' }],
    });
    const repo = answerRepository({}, [], { 'api/rubrics/default.md': own });
    const loop = await stack.run({ repo, dir: 'api', writer: writerOf('echo 42 > api/answer.txt') });
    expect(loop).toMatchObject({
      status: 'approved',
      base: { gate: 'failed' },
      rounds: [{ files: ['api/answer.txt'] }],
    });
  });

  test('that empties its folder gets a verdict', async () => {
    const repo = answerRepository({}, [], { 'api/answer.txt': '0\n' });
    const loop = await stack.run({ repo, dir: 'api', writer: writerOf('rm api/answer.txt'), maxRounds: 1 });
    expect(loop).toMatchObject({ status: 'escalated', rounds: [{ gate: 'failed' }] });
  });

  test.each([
    ['100 MiB of changed files', `truncate -s ${LIMITS.draftBytes + 1} huge`],
    ['10000 changed files', `seq ${LIMITS.draftFiles} | xargs touch`],
  ])('over %s waits for a person, and is never cut short', async (limit, shell) => {
    const loop = await stack.run({ repo: answerRepository(), writer: writerOf(`${SOLVE}; ${shell}`) });
    expect(loop).toMatchObject({
      status: 'waiting',
      reason: 'error',
      rounds: [],
      detail: expect.stringContaining(limit),
    });
  });
});
