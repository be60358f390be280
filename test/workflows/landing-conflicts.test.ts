import { describe, expect, test } from 'vitest';
import { branch, commit, folder, git, script } from '../support/files.js';
import { MEND, shop, titled } from '../support/shop.js';
import { useSharedStack } from '../support/stack.js';

const stack = useSharedStack();
const FILES = { 'old/a.txt': 'a\n', 'old/b.txt': 'b\n', 'page.txt': 'one\n' };

/** Lands what `work` did, after main has done `meanwhile`. */
async function land(work: string, meanwhile: string, repair: string) {
  const repo = shop({}, [], FILES);
  const { id } = await stack.run({ repo, writer: `command:${work}` });
  script(repo, meanwhile);
  commit(repo);
  const landing = await stack.countersign.land([id], { writer: `command:${repair}`, update: true });
  const files = () => git(repo, 'ls-tree', '-r', '--name-only', 'main').split('\n');
  return { id, landing, files };
}

describe.concurrent('a conflict with no markers', () => {
  test.each([
    ['renamed', 'git mv old new', 'new/c.txt'],
    ['split in two', 'mkdir x y; git mv old/a.txt x; git mv old/b.txt y', 'old/c.txt'],
  ])('over a new file in a folder that was %s is judged as git left it', async (_, meanwhile, path) => {
    const { id, landing, files } = await land('echo c > old/c.txt', meanwhile, 'false');
    expect(landing).toMatchObject({ landed: [id], repairs: [{ id }], updated: true });
    expect(files()).toContain(path);
  });

  test.each([
    ['keeps a file that main deleted', 'echo two > page.txt', 'git rm -q page.txt'],
    ['keeps a file that it had deleted', 'rm page.txt', 'echo two > page.txt'],
    ["keeps main's binary file", String.raw`printf 'a\0' > page.txt`, String.raw`printf 'b\0' > page.txt`],
    ['keeps both new names of a file', 'mv page.txt mine.txt', 'git mv page.txt theirs.txt'],
  ])('is put to a person where the repair %s', async (_, work, meanwhile) => {
    const { id, landing } = await land(work, meanwhile, 'echo fitted > notes.txt');
    const repair = stack.countersign.get(/Its repair (\S+)/.exec(landing.left[0].reason)![1]);
    expect(await repair.status()).toMatchObject({ status: 'waiting', reason: 'ship', round: 2 });
    await repair.ship();
    expect((await repair.wait()).status).toBe('approved');
    expect((await stack.countersign.land([id])).landed).toEqual([id]);
  });

  test('stays open while the file that git set aside for a folder is there', async () => {
    const { landing, files } = await land('echo c > c', 'mkdir c; touch c/d', 'echo fitted > notes.txt');
    expect(landing.landed).toEqual([]);
    expect(files().join()).not.toContain('~');
  });
});

describe.concurrent('a repair', () => {
  test.each([
    ['text', 'echo two > page.txt', 'echo three > page.txt'],
    ['binary file', String.raw`printf 'a\0' > page.txt`, String.raw`printf 'b\0' > page.txt`],
    ['line that main deleted', 'echo two >> page.txt', ': > page.txt'],
    ['deletion', 'rm page.txt', 'echo two > page.txt'],
  ])("is put to a person where it puts its result's %s in place of main's work", async (_, work, meanwhile) => {
    const { landing } = await land(work, meanwhile, `echo one > page.txt; ${work}`);
    expect(landing).toMatchObject({ landed: [], results: [{ repair: { status: 'waiting', reason: 'ship' } }] });
  });

  test('lands where it applies both an edit and a rename to one line', async () => {
    const { id, landing } = await land('echo one more > page.txt', 'echo uno > page.txt', 'echo uno more > page.txt');
    expect(landing.landed).toEqual([id]);
  });

  test('has to take out markers of any length', async () => {
    const meanwhile = 'echo "page.txt conflict-marker-size=20" > .gitattributes; echo three > page.txt';
    const { landing } = await land('echo two > page.txt', meanwhile, 'echo more >> page.txt');
    expect(landing.landed).toEqual([]);
  });

  test('keeps the authors of the commits that it replaces', async () => {
    const repo = shop();
    branch(repo, 'work', { 'title.txt': 'Store\n' });
    const steps = `git switch -q work; git commit -q --amend --no-edit --author 'Ann <ann@example.com>'; touch more`;
    script(repo, `${steps}; git add more; git commit -qm More --author 'Bob <bob@example.com>'; git switch -q main`);
    const { id } = await (await stack.countersign.review({ repo, from: 'work' })).wait();
    commit(repo, { 'title.txt': 'Market\n' });
    await stack.countersign.land([id], { writer: `command:${MEND}`, update: true });
    expect(git(repo, 'log', '-1', '--format=%an, %cn, %(trailers:key=Co-authored-by,valueonly)').trim()).toBe(
      'Ann, Test Owner, Bob <bob@example.com>',
    );
  });
});

describe.concurrent("where the target's twin on a remote has moved", () => {
  async function behind() {
    const [theirs, repo] = [shop(), folder()];
    git(repo, 'clone', '-qo', 'team', '-c', 'user.name=A', '-c', 'user.email=a@example.com', theirs, '.');
    const { id } = await stack.run({ repo, writer: titled('Store') });
    const tip = commit(theirs, { 'news.txt': 'Moved.' });
    git(repo, 'fetch', '-q');
    return { repo, id, tip };
  }

  test('status says so, and a landing goes on top of the twin', async () => {
    const { repo, id, tip } = await behind();
    const { target } = await stack.countersign.get(id).status();
    expect(target).toMatchObject({ branch: 'team/main', commits: 1, result: 'merges' });
    expect(await stack.countersign.land([id], { update: true })).toMatchObject({ tip, updated: true });
    expect([git(repo, 'rev-parse', 'main~1'), git(repo, 'status', '--porcelain')]).toEqual([tip, '']);
  });

  test('and the target has too, a landing has to be told which is meant', async () => {
    const { repo, id } = await behind();
    const tip = commit(repo, { 'mine.txt': '' });
    await expect(stack.countersign.land([id])).rejects.toThrow('team/main');
    expect(await stack.countersign.land([id], { onto: 'main' })).toMatchObject({ tip, landed: [id] });
  });

  test('and the target was rewritten since, the target counts', async () => {
    const { repo, id } = await behind();
    script(repo, 'git merge -q --ff-only; git commit -q --amend -m Reworded');
    expect((await stack.countersign.land([id])).tip).toBe(git(repo, 'rev-parse', 'main'));
  });
});
