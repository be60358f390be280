import { spawn } from 'node:child_process';
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { packagePath } from '../../../lib/common/package.js';
import { log, squashOf } from '../../../lib/shipping/merging/commits.js';
import { pick } from '../../../lib/shipping/merging/pick.js';
import { moveTarget } from '../../../lib/shipping/merging/refs.js';
import { coAuthorsIn } from '../../../lib/views/commit.js';
import { withGitVariables } from '../../../lib/workspace/git/git.js';
import { branch, commit, folder, git, repository, script, writeFiles } from '../../support/files.js';
import { until } from '../../support/stack.js';

function project() {
  const repo = repository({ 'a.txt': '1\n2\n3\n4\n5\n' });
  const base = git(repo, 'rev-parse', 'HEAD');
  const history = { cwd: repo, asUser: true };
  const onto = async (head: string, result: string): Promise<any> => pick(history, head, { base, commit: result });
  return { repo, base, history, onto };
}

describe('a result that is put onto another commit', () => {
  test('keeps its commits, with their authors and messages, and comes out the same each time', async () => {
    const { repo, onto } = project();
    git(repo, 'switch', '-qc', 'work');
    commit(repo, { 'b.txt': 'b' }, 'Füge b hinzu');
    const result = commit(repo, { 'b.txt': 'bb' }, 'Double it');
    git(repo, 'switch', '-q', 'main');
    const head = commit(repo, { 'c.txt': 'c' });
    const picked = await onto(head, result);
    expect(git(repo, 'log', '--format=%an %s', `${head}..${picked.commit}`)).toBe(
      'Test Owner Double it\nTest Owner Füge b hinzu',
    );
    expect(await onto(head, result)).toEqual(picked);
    expect(await onto(picked.commit, result)).toEqual(picked);
  });

  test.each([
    ['keeps each author', '', 'Bob:Cy <cy@example.com>\nAnn:'],
    [
      'names each, if the merge has changes of its own',
      'touch own; git add own',
      'Ann:Bob <bob@example.com>,Cy <cy@example.com>,Meg <meg@example.com>',
    ],
    [
      "names each, if the merge only drops the other side's",
      'git rm -qf Max',
      'Ann:Bob <bob@example.com>,Cy <cy@example.com>,Meg <meg@example.com>',
    ],
  ])('and has once merged main %s', async (_, inMerge, people) => {
    const { repo, history } = project();
    const steps = `
      by() { touch $1; git add $1; git commit -qm "$2" --author "$1 <$3@example.com>"; }
      git switch -qc work; by Ann First ann
      git switch -q main; by Max Other max
      git switch -q work; git merge -q --no-commit main; ${inMerge}
      git commit -qm Merge --author 'Meg <meg@example.com>'; by Bob "$1" bob
      git switch -q main; by Later Later max`;
    script(repo, steps, 'Second\n\nCo-authored-by: Cy <cy@example.com>');
    const [head, base, work] = git(repo, 'rev-parse', 'main', 'main~1', 'work').split('\n');
    const picked: any = await pick(history, head, { base, commit: work });
    const format = '--format=%an:%(trailers:key=Co-authored-by,valueonly,separator=%x2C)';
    const sorted = (line: string) => line.replace(/(?<=:).*/, (all) => all.split(',').toSorted().join());
    expect(git(repo, 'log', format, `main..${picked.commit}`).split('\n').map(sorted).join('\n')).toBe(people);
    expect(git(repo, 'diff', '--name-only', work, picked.commit)).toBe('Later');
    expect(await pick(history, picked.commit, { base, commit: work })).toEqual(picked);
  });

  test('is squashed with the author of a merge that resolves a conflict, and of no clean one', async () => {
    const { repo, history } = project();
    const steps = `
      by() { echo $1 > $2; git add $2; git commit -qm $1 --author "$1 <$1@example.com>"; }
      merge() { git merge -q --no-commit $2 main; git commit -qm Merge --author "$1 <$1@example.com>"; }
      git switch -qc work; by Ann same
      git switch -q main; by Max same; git switch -q work; merge Meg -Xours
      git switch -q main; by Max other; git switch -q work; merge Cleo`;
    script(repo, steps);
    const squash = await squashOf(history, await log(history, ['work', '^main']));
    expect([squash?.author.name, ...coAuthorsIn(squash!.message)]).toEqual(['Ann', 'Meg <Meg@example.com>']);
  });

  test('brings only its follow-up where the first part has landed as another commit', async () => {
    const { repo, onto } = project();
    const first = branch(repo, 'first', { 'b.txt': 'one\n' }, 'First\n\nCountersign-Draft: first');
    git(repo, 'switch', '-q', 'first');
    const second = commit(repo, { 'b.txt': 'two\n' }, 'Second\n\nCountersign-Draft: second');
    git(repo, 'switch', '-q', 'main');
    const landed = await onto(commit(repo, { 'c.txt': 'c' }), first);
    const picked = await onto(landed.commit, second);
    expect(git(repo, 'log', '--format=%s', `${landed.commit}..${picked.commit}`)).toBe('Second');
  });

  test('counts as landed once it was squashed with other work and then edited, but not if half of it was', async () => {
    const { repo, onto } = project();
    const result = branch(repo, 'work', { 'b.txt': 'one\n', 'c.txt': 'c' });
    commit(repo, { 'b.txt': 'one\n' });
    expect(await onto(commit(repo, { 'b.txt': 'half\n' }), result)).toMatchObject({ conflicts: ['b.txt'] });
    commit(repo, { 'b.txt': 'one\n', 'c.txt': 'c', 'd.txt': 'more' });
    const head = commit(repo, { 'b.txt': 'two\n' });
    expect(await onto(head, result)).toEqual({ commit: head });
  });

  test('is not taken for landed because a commit has its trailers, or its last commit', async () => {
    const { repo, onto } = project();
    git(repo, 'switch', '-qc', 'work');
    const first = commit(repo, { 'b.txt': 'b' }, 'First\n\nCountersign-Draft: first');
    const second = commit(repo, { 'c.txt': 'c' }, 'Second\n\nCountersign-Draft: second');
    git(repo, 'switch', '-q', 'main');
    const amended = commit(repo, { 'other.txt': '' }, 'First\n\nCountersign-Draft: first');
    expect(git(repo, 'show', `${(await onto(amended, first)).commit}:b.txt`)).toBe('b');
    git(repo, 'cherry-pick', second);
    expect(git(repo, 'show', `${(await onto(git(repo, 'rev-parse', 'HEAD'), second)).commit}:b.txt`)).toBe('b');
  });

  test('is not taken for landed where the target has its line with another indentation', async () => {
    const { repo, onto } = project();
    const result = branch(repo, 'work', { 'a.txt': '1\n2\n    return\n3\n4\n5\n' });
    const head = commit(repo, { 'a.txt': '1\n2\nreturn\n3\n4\n5\n' });
    expect(await onto(head, result)).toMatchObject({ conflicts: ['a.txt'] });
  });

  describe.for([
    ['as it is', {}],
    ['as other commits', { 'news.txt': 'Moved.' }],
  ] as const)('after it has landed %s', ([, news]) => {
    async function landed() {
      const { repo, onto } = project();
      branch(repo, 'work', { 'a.txt': 'one\n2\n3\n4\n5\n' }, 'First');
      git(repo, 'switch', '-q', 'work');
      const result = commit(repo, { 'b.txt': 'b' }, 'Second');
      git(repo, 'switch', '-q', 'main');
      if ('news.txt' in news) commit(repo, news);
      const again = () => onto(git(repo, 'rev-parse', 'HEAD'), result);
      git(repo, 'merge', '-q', '--ff-only', (await again()).commit);
      return { repo, again };
    }

    test.for(['HEAD', 'HEAD~1', 'HEAD~2..'])('lands again where %s was reverted', async (reverted) => {
      const { repo, again } = await landed();
      const whole = git(repo, 'rev-parse', 'HEAD^{tree}');
      git(repo, 'revert', '--no-edit', reverted);
      const { commit: relanded } = await again();
      expect(git(repo, 'rev-parse', `${relanded}^{tree}`)).toBe(whole);
      git(repo, 'merge', '-q', '--ff-only', relanded);
      expect(await again()).toEqual({ commit: relanded });
    });

    test('conflicts where it was reverted, and its lines have been edited since', async () => {
      const { repo, again } = await landed();
      git(repo, 'revert', '--no-edit', 'HEAD~2..');
      commit(repo, { 'a.txt': 'uno\n2\n3\n4\n5\n', 'b.txt': 'other' });
      expect(await again()).toMatchObject({ conflicts: ['a.txt', 'b.txt'] });
    });

    test('lands again after a squashed revert that names no commit, and after one beside a similar file', async () => {
      for (const isSquashed of [true, false]) {
        const { repo, again } = await landed();
        commit(repo, { 'like-b.txt': 'b' });
        git(repo, 'revert', '--no-edit', 'HEAD~1');
        if (isSquashed) git(repo, 'commit', '-q', '--amend', '-m', 'Revert "Second" (#12)');
        expect(git(repo, 'show', `${(await again()).commit}:b.txt`)).toBe('b');
      }
    });

    test('is not taken for landed after a revert whose conflict was resolved by hand', async () => {
      const { repo, again } = await landed();
      const first = git(repo, 'rev-parse', 'HEAD~1');
      commit(repo, { 'a.txt': 'one\ntwo\n3\n4\n5\n' });
      commit(repo, { 'a.txt': '1\ntwo\n3\n4\n5\n' }, `Take it back\n\nThis reverts commit ${first}.`);
      expect(await again()).toMatchObject({ conflicts: ['a.txt'] });
    });

    test('stays landed where it was moved elsewhere, or where only a later edit was reverted', async () => {
      const { repo, again } = await landed();
      commit(repo, { 'a.txt': 'uno\n2\n3\n4\n5\n' });
      git(repo, 'revert', '--no-edit', 'HEAD');
      git(repo, 'rm', '-q', 'b.txt');
      const head = commit(repo, { 'a.txt': '1\n2\n3\n4\n5\n', 'extra.txt': 'one\nand b\n' });
      expect(await again()).toEqual({ commit: head });
    });

    test('lands again where it was reverted in a file that had been renamed', async () => {
      const { repo, again } = await landed();
      git(repo, 'mv', 'a.txt', 'renamed.txt');
      commit(repo);
      git(repo, 'revert', '--no-edit', 'HEAD~2');
      git(repo, 'merge', '-q', '--ff-only', (await again()).commit);
      expect(git(repo, 'show', 'HEAD:renamed.txt')).toMatch(/^one/);
      const head = commit(repo, { 'renamed.txt': '1\n2\n3\n4\n5\none\n' });
      expect(await again()).toEqual({ commit: head });
    });

    test.for(['', '\n\nThis reverts commit 0123456789abcdef0123456789abcdef01234567.'])(
      'is not taken for landed after a revert beside an edit, which only its subject ties to it',
      async (body) => {
        const { repo, again } = await landed();
        commit(repo, { 'a.txt': 'one\ntwo\n3\n4\n5\n' });
        commit(repo, { 'a.txt': '1\ntwo\n3\n4\n5\n' }, `Revert "First" (#2)${body}`);
        expect(await again()).toMatchObject({ conflicts: ['a.txt'] });
      },
    );

    test('stays landed where a move of it was reverted twice', async () => {
      const { repo, again } = await landed();
      commit(repo, { 'a.txt': '1\n2\n3\n4\n5\none\n' }, 'Move it');
      for (const _ of ['undo', 'redo']) git(repo, 'revert', '--no-edit', 'HEAD');
      expect(await again()).toEqual({ commit: git(repo, 'rev-parse', 'HEAD') });
    });

    test.for([
      'Reapply "First" (#3)',
      'Reland "First"',
      'Revert "Revert "First""',
      'Back\n\nThis reverts commit HASH.',
    ])(
      'counts as landed once its revert is reverted, in whatever form, until that is reverted too: %j',
      async (message) => {
        const { repo, again } = await landed();
        git(repo, 'revert', '--no-edit', 'HEAD~1');
        const said = message.replace('HASH', git(repo, 'rev-parse', 'HEAD'));
        const head = commit(repo, { 'a.txt': '1\n2\n3\n4\n5\none\n' }, said);
        expect(await again()).toEqual({ commit: head });
        git(repo, 'revert', '--no-edit', 'HEAD');
        expect(git(repo, 'show', `${(await again()).commit}:a.txt`)).toBe('one\n2\n3\n4\n5');
      },
    );

    test('stays landed where it has only been edited', async () => {
      const { repo, again } = await landed();
      const head = commit(repo, { 'a.txt': 'uno\n2\n3\n4\n5\n' });
      expect(await again()).toEqual({ commit: head });
    });
  });

  test('lands again where its merge had a fix-up, and was reverted', async () => {
    const { repo, onto } = project();
    const result = branch(repo, 'work', { 'b.txt': 'one\n' });
    git(repo, 'switch', '-q', 'work');
    commit(repo, { 'b.txt': 'mended\n' });
    git(repo, 'switch', '-q', 'main');
    git(repo, 'merge', '-q', '--no-ff', '--no-edit', 'work');
    git(repo, 'revert', '--no-edit', '-m1', 'HEAD');
    expect(git(repo, 'show', `${(await onto(git(repo, 'rev-parse', 'HEAD'), result)).commit}:b.txt`)).toBe('one');
  });

  test('is not taken for landed where its squash had another title, and was reverted beside an edit', async () => {
    const { repo, onto } = project();
    const result = branch(repo, 'work', { 'a.txt': 'one\n2\n3\n4\n5\n' });
    commit(repo, { 'a.txt': 'one\n2\n3\n4\n5\n' }, 'Spell it (#1)');
    commit(repo, { 'a.txt': 'one\ntwo\n3\n4\n5\n' });
    const head = commit(repo, { 'a.txt': '1\ntwo\n3\n4\n5\n' }, 'Revert "Spell it" (#2)');
    expect(await onto(head, result)).toMatchObject({ conflicts: ['a.txt'] });
  });

  test('stays landed where a squash that moved it lists a revert of other work', async () => {
    const { repo, onto } = project();
    const result = commit(repo, { 'a.txt': 'one\n1\n2\n3\n4\n5\n' });
    const message = `Tidy (#3)\n\n* Revert "Try"\n\nThis reverts commit ${'0123456789'.repeat(4)}.`;
    const head = commit(repo, { 'a.txt': '1\n2\n3\n4\n5\none\n' }, message);
    expect(await onto(head, result)).toEqual({ commit: head });
  });

  test('follows a file that was renamed, and names one that conflicts', async () => {
    const { repo, onto } = project();
    const result = branch(repo, 'work', { 'a.txt': 'one\n2\n3\n4\n5\n' });
    git(repo, 'mv', 'a.txt', 'ä b.txt');
    const picked = await onto(commit(repo), result);
    expect(git(repo, 'show', `${picked.commit}:ä b.txt`)).toMatch(/^one/);
    expect((await onto(commit(repo, { 'ä b.txt': 'uno\n2\n3\n4\n5\n' }), result)).conflicts).toEqual(['ä b.txt']);
  });
});

describe('a target', () => {
  function ready() {
    const { repo, base, history } = project();
    const to = branch(repo, 'result', { 'new.txt': 'landed' });
    const move = () => moveTarget(history, { location: repo, host: 'here' }, { branch: 'main', from: base, to });
    return { repo, base, to, move };
  }

  test('moves where it is not checked out, and with a clean checkout', async () => {
    const away = ready();
    git(away.repo, 'switch', '-qc', 'elsewhere');
    writeFiles(away.repo, { 'a.txt': 'typed' });
    expect([await away.move(), git(away.repo, 'rev-parse', 'main')]).toEqual([null, away.to]);
    const clean = ready();
    expect([await clean.move(), git(clean.repo, 'status', '-s'), git(clean.repo, 'rev-parse', 'HEAD')]).toEqual([
      null,
      '',
      clean.to,
    ]);
  });

  /** Git stops at the first file that it writes into the checkout, until `resume`. */
  function pausing(repo: string) {
    const marks = folder();
    writeFiles(repo, { '.git/info/attributes': 'new.txt filter=pause\n' });
    const pause = `touch ${marks}/paused; until test -e ${marks}/resumed; do sleep 0.05; done; echo Resumed >&2; cat`;
    git(repo, 'config', 'filter.pause.smudge', pause);
    return {
      paused: () => until(() => existsSync(`${marks}/paused`)),
      resume: () => writeFiles(marks, { resumed: '' }),
    };
  }

  test('moves no other branch that somebody switches to at the last moment', async () => {
    const { repo, move } = ready();
    git(repo, 'branch', 'other');
    const before = git(repo, 'rev-parse', 'other');
    writeFiles(repo, { '.git/index.lock': `${process.pid}\n` });
    const trace = `${folder({ trace: '' })}/trace`;
    const moved = withGitVariables({ ...process.env, GIT_TRACE: trace }, move);
    // A stand-in for `git switch`, which holds that lock while it works.
    await until(() => readFileSync(trace, 'utf8').includes('--git-path index'));
    git(repo, 'symbolic-ref', 'HEAD', 'refs/heads/other');
    rmSync(`${repo}/.git/index.lock`);
    expect(await moved).toMatch(/has just changed/);
    expect(git(repo, 'rev-parse', 'main', 'other')).toBe(`${before}\n${before}`);
  });

  test('is updated whole although its worker is killed midway, and the next attempt says so', async () => {
    const { repo, to, move } = ready();
    git(repo, 'branch', 'other', 'HEAD');
    const { paused, resume } = pausing(repo);
    const input = [
      { cwd: repo },
      { location: repo, host: '' },
      { branch: 'main', from: git(repo, 'rev-parse', 'main'), to },
    ];
    const program = `(await import(process.argv[1])).moveTarget(...${JSON.stringify(input)})`;
    const built = packagePath('dist/lib/shipping/merging/refs.js');
    const worker = spawn(process.execPath, ['--input-type=module', '-e', program, built], { detached: true });
    await paused();
    process.kill(-worker.pid!, 'SIGKILL');
    expect(() => git(repo, 'switch', '-q', 'other')).toThrow('index.lock');

    const again = move();
    resume();
    expect([await again, git(repo, 'status', '-s'), git(repo, 'rev-parse', 'main')]).toEqual([null, '', to]);
  });

  test.each([
    ['has a lock left behind', (repo) => writeFiles(repo, { '.git/index.lock': '' }), /another git holds/],
    ['has moved on', (repo) => commit(repo), /moved on/],
    ['has a changed file', (repo) => writeFiles(repo, { 'a.txt': 'typed' }), /uncommitted/],
    [
      'has an ignored file in the way',
      (repo) => writeFiles(repo, { '.git/info/exclude': 'new.txt', 'new.txt': 'mine' }),
      /Git refused/,
    ],
    [
      'has a changed file in another worktree',
      (repo) => {
        const other = folder();
        git(repo, 'switch', '-q', '--detach');
        git(repo, 'worktree', 'add', '-q', other, 'main');
        writeFiles(other, { 'a.txt': 'typed' });
      },
      /uncommitted/,
    ],
  ])('stays where it %s', async (_what, prepare, why) => {
    const { repo, to, move } = ready();
    prepare(repo);
    expect(await move()).toMatch(why);
    expect(git(repo, 'rev-parse', 'main')).not.toBe(to);
  });
});
