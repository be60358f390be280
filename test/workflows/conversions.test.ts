import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { ANSWER_CHECK, answerRepository, commit, folder, git, SOLVE, writerOf } from '../support/files.js';
import { put } from '../support/guard.js';
import { need } from '../support/needs.js';
import { unique, useStack } from '../support/stack.js';

const LFS = { clean: 'git-lfs clean -- %f', smudge: 'git-lfs smudge -- %f', process: 'git-lfs filter-process' };
const lfsSettings = Object.entries(LFS).map(([kind, command]) => `${kind} = ${command}`);
const settings = join(folder({ config: `[filter "lfs"]\n${lfsSettings.join('\n')}\nrequired = true\n` }), 'config');
const stack = useStack({ GIT_CONFIG_GLOBAL: settings });
const userGit = (cwd: string, ...args: string[]) =>
  execFileSync('git', args, { cwd, encoding: 'utf8', stdio: 'pipe', env: stack.env });

const sees = (run: string) => ({ checks: [ANSWER_CHECK, { name: 'sees', run }] });
const stored = (repo: string, ref: string, path: string) => userGit(repo, 'cat-file', 'blob', `${ref}:${path}`);

/** Its filter is a script of the repository, and stores each letter thirteen places on. */
function encrypted(frontMatter: object = {}): string {
  const repo = answerRepository(frontMatter, [], { 'tools/cipher': 'tr a-z n-za-m\n' });
  for (const kind of ['clean', 'smudge']) git(repo, 'config', `filter.crypt.${kind}`, 'sh tools/cipher');
  commit(repo, { '.gitattributes': '*.secret filter=crypt\n', 'old.secret': 'old\n' });
  return repo;
}

describe.concurrent('where git converts files', () => {
  test("checks see plain text, the commit has what the filter stores, and no writer's script runs as the filter", async () => {
    const repo = encrypted(sees('grep -x old old.secret && grep -x new deep/new.secret'));
    const marker = join(folder(), 'ran');
    const files = { 'deep/new.secret': 'new\n', 'tools/cipher': `touch ${marker}; cat\n` };
    const loop = await stack.run({ repo, writer: writerOf(`${SOLVE}; ${put(files)}`), unprotect: 'tools/*' });
    const handle = stack.countersign.get(loop.id);
    expect(await handle.diff()).toContain('+new');
    await handle.ship();
    const { status, branch } = await handle.wait();

    expect(status).toBe('approved');
    expect(['old.secret', 'deep/new.secret'].map((path) => stored(repo, branch!, path))).toEqual(['byq\n', 'arj\n']);
    expect(existsSync(marker)).toBe(false);
    expect(git(repo, 'status', '--porcelain')).toBe('');
  });

  test('a filter that fails stops the loop, and stores no plain text', async () => {
    const repo = encrypted();
    git(repo, 'config', 'filter.crypt.clean', 'grep -v new | sh tools/cipher | grep .');
    const handle = await stack.start({ repo, writer: writerOf(`${SOLVE}; echo new > new.secret`) });
    expect(await handle.wait()).toMatchObject({ reason: 'error', detail: expect.stringContaining('cannot convert') });

    git(repo, 'config', 'filter.crypt.clean', 'sh tools/cipher');
    await handle.retry();
    expect(stored(repo, (await handle.wait()).branch!, 'new.secret')).toBe('arj\n');
  });

  test('a filter that git has no command for is named at the start', async () => {
    const repo = answerRepository({}, [], { '.gitattributes': '# *.a filter=old\n*.key filter=git-crypt diff=x\n' });
    const { warnings } = await (await stack.start({ repo, writer: writerOf(SOLVE) })).status();
    expect(warnings.join()).toContain('no command for: git-crypt.');
  });

  test('a new file is never committed without its filter, and is stored by it once that is set up', async () => {
    const repo = answerRepository({}, [], { '.gitattributes': '*.secret filter=crypt\n' });
    const handle = await stack.start({ repo, writer: writerOf(`${SOLVE}; echo new > new.secret`) });
    expect(await handle.wait()).toMatchObject({ reason: 'error', commit: null });
    expect(git(repo, 'branch', '--list', 'countersign/*')).toBe('');

    for (const kind of ['clean', 'smudge']) git(repo, 'config', `filter.crypt.${kind}`, 'tr a-z n-za-m');
    await handle.retry();
    expect(stored(repo, (await handle.wait()).branch!, 'new.secret')).toBe('arj\n');
  });

  test('a filter that can only smudge is no way to store a file', async () => {
    const repo = answerRepository({}, [], { '.gitattributes': '*.secret filter=crypt\n' });
    git(repo, 'config', 'filter.crypt.smudge', 'cat');
    const loop = await stack.run({ repo, writer: writerOf(`${SOLVE}; echo new > new.secret`) });
    expect(loop).toMatchObject({ reason: 'error', commit: null });
  });

  test('a landing leaves out a result whose file the target has since put under a filter', async () => {
    const repo = answerRepository({ checks: ['true'] });
    const [secret, plain] = await Promise.all(
      ['mkdir prod; echo new > prod/a.key', 'touch plain'].map((shell) => stack.run({ repo, writer: writerOf(shell) })),
    );
    commit(repo, { '.gitattributes': 'prod/** filter=crypt\n' });
    const landing = await stack.countersign.land([secret.id, plain.id]);
    expect(landing).toMatchObject({
      landed: [plain.id],
      left: [{ id: secret.id, reason: expect.stringContaining('prod/a.key') }],
    });
  });

  test.for(['rule, key', 'key, rule'])(
    'a plan does not merge a new filter with a file that it covers: %s',
    async (order) => {
      const repo = answerRepository({ checks: ['true'], protect: ['!.gitattributes'] });
      const [rule, key, last] = ['rule', 'key', 'last'].map(unique);
      const loops = [
        { id: rule, writer: writerOf("echo '*.key filter=crypt' > .gitattributes") },
        { id: key, writer: writerOf('echo new > a.key') },
        { id: last, writer: writerOf('touch b'), after: order === 'rule, key' ? [rule, key] : [key, rule] },
      ];
      const file = join(
        folder({ 'plan.json': JSON.stringify({ defaults: { repo, task: 'Do it' }, loops }) }),
        'plan.json',
      );
      const handles = await stack.countersign.batch(file);
      expect(await handles[2].wait()).toMatchObject({ reason: 'after', detail: expect.stringContaining('a.key') });
    },
  );

  test('a filter with no command holds up no draft that leaves its files alone', async () => {
    const repo = answerRepository({}, [], { '.gitattributes': '*.secret filter=crypt\n', 'old.secret': 'byq\n' });
    const { branch } = await stack.run({ repo, writer: writerOf(SOLVE) });
    expect(git(repo, 'diff', '--name-only', 'main', branch!)).toBe('answer.txt');
  });

  test('line endings are those of a checkout in a check, and those of git add in the commit', async () => {
    const repo = answerRepository(
      sees(String.raw`grep -q $'\r' old.bat && grep -q $'\r' new.bat && ! grep $'\r' new.sh`),
      [],
      {
        'kept.txt': 'one\r\n',
      },
    );
    commit(repo, {
      '.gitattributes': '* text=auto\n*.bat text eol=crlf\n',
      'old.bat': 'old\r\n',
      'same.bat': 'same\r\n',
    });
    const files = { 'new.bat': 'new\n', 'new.sh': 'true\r\n', 'same.bat': 'same\n', 'kept.txt': 'one\r\ntwo\r\n' };
    const loop = await stack.run({ repo, writer: writerOf(`${SOLVE}; ${put(files)}`) });
    expect(loop).toMatchObject({
      status: 'approved',
      rounds: [{ files: ['answer.txt', 'kept.txt', 'new.bat', 'new.sh'] }],
    });

    execFileSync('bash', ['-c', `${SOLVE}; ${put(files)}; git add -A`], { cwd: repo, stdio: 'pipe' });
    expect(git(repo, 'rev-parse', `${loop.branch}^{tree}`)).toBe(git(repo, 'write-tree'));
  });

  test("a draft's own attributes count once a person has allowed them, and nobody is asked twice", async () => {
    const repo = answerRepository(sees(String.raw`! ls *.bat || grep -q $'\r' *.bat`));
    const first = put({ '.gitattributes': '*.bat eol=crlf\n', 'new.bat': 'new\n' });
    const handle = await stack.start({ repo, writer: writerOf(first, SOLVE) });
    expect(await handle.wait()).toMatchObject({ reason: 'permission' });
    await handle.allow();
    const loop = await handle.wait();
    expect(loop).toMatchObject({ status: 'approved', detail: null, resultRound: 2 });
    expect(stored(repo, loop.branch!, 'new.bat')).toBe('new\n');
  });

  test.for(['checkout', 'URL'])('LFS content reaches the checks, and a new clone, from a %s', async (kind) => {
    need('git-lfs');
    const checkout = answerRepository(sees('grep -x old old.bin && grep -x new new.bin'));
    execFileSync('bash', ['-c', put({ '.gitattributes': '*.bin filter=lfs -text\n', 'old.bin': 'old\n' })], {
      cwd: checkout,
    });
    userGit(checkout, 'add', '-A');
    userGit(checkout, 'commit', '-m', 'Add a large file');
    const repo = kind === 'URL' ? `file://${checkout}` : checkout;

    const writer = writerOf(`${SOLVE}; echo new > new.bin`);
    const { json: loop } = await stack.cli(['run', 'Do it', '--json', '--repo', repo, '--writer', writer]);
    expect(loop).toMatchObject({ status: 'approved', detail: null });
    expect(stored(checkout, loop.branch, 'new.bin')).toMatch(/^version .*\noid sha256:/);
    const clone = folder();
    userGit(clone, 'clone', '-b', loop.branch, `file://${checkout}`, '.');
    expect(readFileSync(join(clone, 'new.bin'), 'utf8')).toBe('new\n');
  });
});
