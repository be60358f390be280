import { describe, expect, test } from 'vitest';
import { answerRepository, branch, commit, git, OWNER, repository, script, writeFiles } from '../support/files.js';
import { useSharedStack } from '../support/stack.js';

const stack = useSharedStack();
const SOLVED = { 'answer.txt': '42\n' };
const review = async (options) => (await stack.countersign.review(options)).wait();

describe.concurrent('a working tree is not reviewed, and its HEAD is no default base,', () => {
  test.each([
    ['git rebase main', 'git rebase'],
    ['git rebase --apply main', 'git rebase'],
    ['git rebase --exec false HEAD~2', 'git rebase'],
    ['git merge main', 'git merge'],
    ['git merge main || git add -A', 'git merge'],
    ['git cherry-pick main', 'git cherry-pick'],
    ['git cherry-pick main HEAD~1 || git commit -am Picked', 'git cherry-pick'],
    ['git revert HEAD~1', 'git revert'],
    ['git format-patch -1 --stdout main | git am', 'git am'],
    ['git bisect start HEAD HEAD~2', 'git bisect'],
    ['git merge --squash main', 'conflicts in notes.txt'],
    ['echo mine > notes.txt; git stash; echo 3 > notes.txt; git commit -am 3; git stash pop', 'conflicts in notes.txt'],
  ])('half-way through `%s`', async (command, cause) => {
    const main = answerRepository({}, [], { 'notes.txt': '0\n' });
    const repo = `${main}-linked`;
    git(main, 'worktree', 'add', '-qb', 'work', repo);
    commit(main, { 'notes.txt': 'main\n' });
    commit(repo, { ...SOLVED, 'notes.txt': '1\n' });
    commit(repo, { 'notes.txt': '2\n' });
    script(repo, `{ ${command}; } || true`);
    for (const from of /rebase.* main/.test(command) ? ['.', 'HEAD'] : ['.'])
      await expect(review({ repo, from })).rejects.toThrow(cause);
    // With no command under way, HEAD is a base like any other.
    const refusal = (base?: string) => stack.countersign.prepare({ task: 'Go on', repo, base }).then(() => '', String);
    expect([(await refusal()).includes(cause), await refusal('HEAD')]).toEqual([cause.startsWith('git '), '']);
  });
});

describe.concurrent('conflict markers', () => {
  const CONFLICT = '<<<<<<< HEAD\na\n=======\nb\n>>>>>>> topic\n';

  test('in a change fail its review, until a writer has taken them all out', async () => {
    const repo = answerRepository({}, [], { 'sample.txt': CONFLICT });
    const marked = {
      'crlf.txt': CONFLICT.replaceAll('\n', '\r\n'),
      'half.txt': 'b\n>>>>>>> 3f9c2e1 (Add b)\n',
      'notes.txt': CONFLICT,
    };
    branch(repo, 'work', { ...SOLVED, ...marked, 'sample.txt': `${CONFLICT}more\n` });
    const { code, json } = await stack.cli(['review', 'work', '--json'], repo);
    expect([code, json.rounds.at(-1).findings.map(({ file }) => file)]).toEqual([1, Object.keys(marked)]);
    const writer = `command:sed -i '/^[<=>]/d' notes.txt crlf.txt; [ $COUNTERSIGN_ROUND = 2 ] || echo b > half.txt`;
    expect(await review({ repo, from: 'work', fix: true, writer })).toMatchObject({
      status: 'approved',
      resultRound: 3,
    });
  });

  const writes = (...paths: string[]) =>
    `command:echo 42 > answer.txt; printf '${CONFLICT}' | tee ${paths.join(' ')}; printf 'Heading\\n=======\\n' > a.rst`;

  test("fail a writer's draft, unless the base has them or gives them another size", async () => {
    const attributes = 'guide.md conflict-marker-size=32\n';
    const repo = answerRepository({}, [], { 'sample.txt': `${CONFLICT}more\n`, '.gitattributes': attributes });
    const first = `${writes('guide.md', 'sample.txt', 'new.txt')}; [ $COUNTERSIGN_ROUND = 1 ] || rm new.txt`;
    const loop = await stack.run({ repo, writer: first });
    expect(loop).toMatchObject({ status: 'approved', resultRound: 2 });
    expect(loop.rounds.at(-2)?.findings).toMatchObject([{ kind: 'conflict', file: 'new.txt' }]);
  });

  test('that an owner has shipped hold up no follow-up and no landing', async () => {
    const repo = answerRepository();
    const handle = await stack.start({ repo, writer: writes('fixture.txt'), maxRounds: 1 });
    expect((await handle.wait()).status).toBe('escalated');
    await handle.ship({ as: OWNER });
    const { id } = await stack.when(handle.id, ({ status }) => status === 'overridden');
    const more = ['continue', id, '--note', 'More', '--as', OWNER, '--writer', 'command:echo more >> fixture.txt'];
    const { json: next } = await stack.cli([...more, '--json'], repo);
    expect(next.status).toBe('approved');
    commit(repo, { 'news.txt': '' });
    expect(await stack.countersign.land([next.id], { repair: false })).toMatchObject({ status: 'done', left: [] });
  });

  test('are not taken out by moving their file', async () => {
    const repo = answerRepository();
    branch(repo, 'work', { ...SOLVED, 'c.txt': CONFLICT });
    const loop = await review({
      repo,
      from: 'work',
      fix: true,
      maxRounds: 1,
      writer: 'command:mv c.txt d.txt; echo moved > c.txt',
    });
    expect(loop.status).toBe('escalated');
  });

  test('are not seen in a moved file, a quotation, or a file whose markers have another size', async () => {
    const repo = answerRepository({}, [], {
      'old.txt': CONFLICT,
      '.gitattributes': 'guide.md conflict-marker-size=32\n',
    });
    git(repo, 'mv', 'old.txt', 'new.txt');
    writeFiles(repo, { ...SOLVED, 'guide.md': CONFLICT.replace('topic', 'yours'), 'mail.txt': '>>>>>>> I agree\n' });
    expect((await review({ repo })).status).toBe('approved');
  });
});

describe.concurrent('a submodule', () => {
  /** The project records the second of the library's three commits, and the check wants that one. */
  function project() {
    const library = repository({ version: '1' });
    commit(library, { version: '2' });
    commit(library, { version: '3' });
    const repo = answerRepository({ checks: ['grep -x 2 library/version'] });
    const steps = 'git -c protocol.file.allow=always submodule -q add "$1" library; git -C library checkout -q HEAD~1';
    script(repo, `${steps}; git commit -qam Library; echo 42 > answer.txt`, library);
    return repo;
  }

  test.each([
    ['is behind', 'git -C library checkout -q HEAD~1'],
    [
      'is as another branch has it',
      'git switch -qc newer; git -C library checkout -q main; git commit -qm Newer library; git switch -q main',
    ],
    ['has only untracked files', 'touch library/built'],
    ['has edits that git is told to ignore', 'echo 9 > library/version; git config submodule.library.ignore dirty'],
  ])('that %s is judged at its recorded commit', async (_, steps) => {
    const repo = project();
    script(repo, steps);
    const loop = await review({ repo });
    expect(loop.status).toBe('approved');
    expect((await stack.cli(['diff', loop.id])).stdout).not.toContain('library');
  });

  test.each(['library', 'library/inner'])('that lacks an update, as %s, is no uncommitted work', async (stale) => {
    const add = 'git -c protocol.file.allow=always submodule -q add "$1" "$2"; git commit -qm Add';
    const [inner, library, repo] = [repository({ version: '1' }), repository({ version: '1' }), answerRepository()];
    commit(inner, { version: '2' });
    script(library, add, inner, 'inner');
    commit(library, { version: '2' });
    script(repo, add, library, 'library');
    script(repo, 'git -c protocol.file.allow=always submodule -q update --init --recursive');
    git(`${repo}/${stale}`, 'checkout', '-q', 'HEAD~1');
    const loop = await stack.run({ repo, writer: 'command:echo 42 > answer.txt' });
    expect(loop.warnings.join()).not.toContain('library');
    expect(await stack.countersign.land([loop.id], { update: true })).toMatchObject({ updated: true });
    writeFiles(repo, { 'notes.txt': '' });
    expect((await review({ repo })).status).toBe('approved');
    writeFiles(repo, { 'library/inner/version': '9' });
    await expect(review({ repo })).rejects.toThrow('uncommitted changes');
  });

  test('that is not initialised is no change', async () => {
    const repo = answerRepository();
    script(repo, 'git -c protocol.file.allow=always submodule -q add "$1" library', repository({ version: '1' }));
    script(repo, 'git commit -qm Library; git submodule -q deinit library; echo 42 > answer.txt');
    expect((await review({ repo })).status).toBe('approved');
  });

  test.each([
    ['is ahead', 'git -C library checkout -q main', 'git submodule update'],
    ['is staged at an older commit', 'git -C library checkout -q HEAD~1; git add library', 'moves or removes'],
    ['has edits', 'echo 9 > library/version', 'uncommitted changes'],
  ])('that %s is refused', async (_, steps, cause) => {
    const repo = project();
    script(repo, steps);
    await expect(review({ repo })).rejects.toThrow(cause);
  });
});
