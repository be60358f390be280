import { expect, test } from 'vitest';
import { answerRepository, commit, folder, git, SOLVE, writerOf } from '../support/files.js';
import { useSharedStack } from '../support/stack.js';

const stack = useSharedStack();

test('a target with git settings of its own is moved only while they hold', async () => {
  const repo = answerRepository();
  const { id } = await stack.run({ repo, writer: writerOf(SOLVE) });
  git(repo, 'config', 'includeIf.onbranch:ma*.path', 'for-main');
  const before = git(repo, 'rev-parse', 'main');
  const landFrom = async (...checkout: string[]) => {
    git(repo, 'checkout', '-q', ...checkout);
    const { code } = await stack.cli(['land', id, '--update'], repo);
    return [code, git(repo, 'rev-parse', 'main') !== before];
  };
  expect(await landFrom('-b', 'other')).toEqual([2, false]);
  expect(await landFrom('--detach')).toEqual([2, false]);
  expect(await landFrom('main')).toEqual([0, true]);
});

test('they hold too where the target is checked out in another worktree', async () => {
  const [repo, linked] = [answerRepository(), folder()];
  const { id } = await stack.run({ repo, writer: writerOf(SOLVE) });
  commit(repo, { 'news.txt': '' });
  git(repo, 'config', 'includeIf.onbranch:main.path', 'for-main');
  git(repo, 'config', '-f', '.git/for-main', 'committer.email', 'main@example.com');
  git(repo, 'switch', '-qc', 'other');
  git(repo, 'worktree', 'add', '-q', linked, 'main');
  expect((await stack.cli(['land', id, '--update'], repo)).code).toBe(0);
  expect(git(linked, 'log', '-1', '--format=%ce')).toBe('main@example.com');
});
