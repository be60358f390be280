import { describe, expect, test } from 'vitest';
import { Disk } from '../../../../lib/workspace/disk/disk.js';
import { compare } from '../../../../lib/workspace/git/compare.js';
import { findRepository } from '../../../../lib/workspace/git/repository.js';
import { branch, commit, folder, git, repository } from '../../../support/files.js';

const compared = async (repo: string, from: string, onto?: string) =>
  compare(new Disk(folder()), await findRepository(repo, '/'), from, onto);

/** `feature` left main at `fork`, and main has moved on to `tip`. */
function history() {
  const repo = repository({ a: '1' });
  const fork = commit(repo, { a: '2' });
  const head = branch(repo, 'feature', { b: '1' });
  return { repo, fork, head, tip: commit(repo, { a: '3' }) };
}

function cloneOf(repo: string, ...flags: string[]) {
  const dir = folder();
  git(dir, 'clone', '-q', '-c', 'user.name=A', '-c', 'user.email=a@example.com', ...flags, `file://${repo}`, '.');
  return dir;
}

describe('the base of a change', () => {
  test('is where its branch left the default branch, whatever that is called, here or at a URL', async () => {
    const { repo, fork, head } = history();
    git(repo, 'branch', '-m', 'main', 'master');
    for (const place of [repo, `file://${repo}`])
      expect(await compared(place, 'feature')).toMatchObject({ base: fork, head, label: 'the branch feature' });
  });

  test('leaves out what the branch has merged from origin, although the local main is behind', async () => {
    const { repo, fork, tip } = history();
    const clone = cloneOf(repo);
    git(clone, 'reset', '-q', '--hard', fork);
    git(clone, 'switch', '-q', 'feature');
    git(clone, 'merge', '-q', '-m', 'Merge', 'origin/main');
    expect(await compared(clone, '.')).toMatchObject({ base: tip, target: { name: 'origin/main' } });
  });

  test('on main itself, is the last commit that was pushed', async () => {
    const { repo, tip } = history();
    const clone = cloneOf(repo);
    const head = commit(clone, { c: '1' });
    expect(await compared(clone, '.')).toMatchObject({ base: tip, head });
  });

  test('is the parent of a commit that main already has', async () => {
    const { repo, fork, tip } = history();
    for (const ref of ['HEAD', tip]) expect(await compared(repo, ref)).toMatchObject({ base: fork, head: tip });
  });

  test('follows --base', async () => {
    const { repo, head } = history();
    git(repo, 'switch', '-q', 'feature');
    branch(repo, 'stacked', { c: '1' });
    expect((await compared(repo, 'stacked', 'feature')).base).toBe(head);
  });
});

describe('where there is none, the error says what to do:', () => {
  test('in a shallow clone', async () => {
    const clone = cloneOf(history().repo, '--depth=1', '--no-single-branch');
    await expect(compared(clone, 'origin/feature')).rejects.toThrow(/shallow.*fetch-depth: 0/);
    await expect(compared(clone, 'HEAD')).rejects.toThrow(/shallow.*fetch-depth: 0/);
  });

  test('with no default branch', async () => {
    const { repo } = history();
    git(repo, 'branch', '-m', 'main', 'production');
    await expect(compared(repo, 'feature')).rejects.toThrow(/no default branch.*--base/);
  });

  test('for the first commit', async () => {
    await expect(compared(repository({ a: '1' }), 'HEAD')).rejects.toThrow(/is the first commit/);
  });
});
