import { describe, expect, test } from 'vitest';
import { Disk } from '../../../../lib/workspace/disk/disk.js';
import { compare } from '../../../../lib/workspace/git/compare.js';
import { findRepository } from '../../../../lib/workspace/git/repository.js';
import { branch, commit, folder, git, repository, script } from '../../../support/files.js';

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

describe('in a fork whose own main is behind, the base is where the change left the parent', () => {
  const SWITCH = 'git switch -qc fix';
  test.each([
    ['that its branch tracks', 'upstream', `${SWITCH} upstream/main`],
    ['under any name', 'the/project', `${SWITCH} the/project/main`],
    ['that main tracks', 'project', `git branch -qu project/main main; ${SWITCH} --no-track project/main`],
    ['after a push to the fork', 'upstream', `${SWITCH} upstream/main; git push -qu origin fix`],
    ['on main itself', 'project', 'git branch -qu project/main; git pull -q --ff-only'],
    ['with no origin', 'github', `git remote remove origin; ${SWITCH} --no-track github/main`],
  ])('%s', async (_, remote, steps) => {
    const { repo } = history();
    const clone = cloneOf(cloneOf(repo, '--bare'));
    const tip = commit(repo, { others: '1' });
    script(clone, `git remote add -f "$1" "$2"; ${steps}`, remote, repo);
    commit(clone, { mine: '1' });
    expect(await compared(clone, '.')).toMatchObject({ base: tip, target: { name: `${remote}/main` } });
  });
});

test("a change's pushed commits stay part of it, also where a colleague's main has them", async () => {
  const { repo, tip } = history();
  const clone = cloneOf(repo);
  git(clone, 'switch', '-qc', 'fix');
  commit(clone, { mine: '1' });
  script(clone, 'git push -qu origin fix:me/fix; git remote add bob .; git update-ref refs/remotes/bob/main HEAD');
  commit(clone, { mine: '2' });
  expect((await compared(clone, '.')).base).toBe(tip);
});

test('a branch that only remotes have is found as `git switch` finds it', async () => {
  const { repo, fork, head, tip } = history();
  const clone = cloneOf(repo);
  expect(await compared(clone, 'feature')).toMatchObject({ base: fork, head, branch: 'origin/feature' });
  git(clone, 'update-ref', 'refs/remotes/bob/feature', tip);
  await expect(compared(clone, 'feature')).rejects.toThrow('bob/feature, origin/feature');
  git(clone, 'config', 'checkout.defaultRemote', 'origin');
  expect((await compared(clone, 'feature')).head).toBe(head);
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
