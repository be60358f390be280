import { expect, test } from 'vitest';
import { survey } from '../../../lib/shipping/merging/survey.js';
import { branch, commit, git, repository, script } from '../../support/files.js';

const LINES = Array.from({ length: 30 }, (_, i) => `line ${i}\n`).join('');
const MESSAGE = 'Change line 20\n\nCountersign-Loop: one\nCountersign-Draft: abc123\n';

/** Each step is a line of shell on main. `result` changes one line of a file, and `far` changes another. */
const STEPS = `
edit() { sed -i "$1" list.txt; git commit -qam "Edit"; }
far() { edit 's/^line 2$/second/'; }
squash() { git merge -q --squash result; git commit -qm "Take it"; }
pick() { git cherry-pick result; }
revert() { git revert --no-edit "$@"; }`;

test.each([
  ['nothing', 'true', 'lacking'],
  ['another change to its file', 'far', 'lacking'],
  ['a merge', 'far; git merge -q --no-edit result', 'landed'],
  ['a merge that drops it', 'far; git merge -q --no-edit -s ours result', 'lacking'],
  [
    'a merge that drops it, and its line elsewhere',
    "edit 's/^line 5$/changed/'; edit '/^line 20$/d'; git merge -q --no-edit -s ours result",
    'lacking',
  ],
  ['a squash, and then an empty merge', 'far; squash; git merge -q --no-edit -s ours result', 'landed'],
  ['a squash', 'squash', 'landed'],
  ['a squash onto a changed file', 'far; squash', 'landed'],
  ['a squash beside a changed line', "edit 's/^line 18$/near/'; squash", 'landed'],
  ['a pick beside a changed line', "edit 's/^line 18$/near/'; pick", 'landed'],
  ['a pick into a renamed file', 'git mv list.txt all.txt; git commit -qm Move; pick', 'landed'],
  ['a later edit of its line', "far; squash; edit 's/^changed$/again/'", 'landed'],
  [
    'a pick that was amended',
    'far; pick; sed -i s/changed/other/ list.txt; git commit -qa --amend --no-edit',
    'lacking',
  ],
  ['its line in another place', "edit 's/^line 5$/changed/'", 'lacking'],
  ['a reset', 'far; pick; git reset -q --hard HEAD~1', 'lacking'],
  ['a revert', 'far; pick; revert HEAD', 'reverted'],
  ['a revert of its squash', 'far; squash; revert HEAD', 'reverted'],
  ['a revert of its merge', 'far; git merge -q --no-edit result; revert -m 1 HEAD', 'reverted'],
  ['a revert of that revert', 'far; pick; revert HEAD; revert HEAD', 'landed'],
  ['a revert of other work', 'far; pick; revert HEAD~1', 'landed'],
])('a result after %s', async (_name, steps, expected) => {
  const repo = repository({ 'list.txt': LINES });
  const base = git(repo, 'rev-parse', 'HEAD');
  const result = branch(repo, 'result', { 'list.txt': LINES.replace('line 20', 'changed') }, MESSAGE);
  const head = script(repo, `${STEPS}\n{ ${steps}; } >/dev/null; git rev-parse HEAD`);
  const sought = [{ id: 'one', base, commit: result, landedAs: [] }];
  expect(await survey({ cwd: repo, asUser: true }, head, sought)).toEqual([expected]);
});

test('a follow-up that takes back a part of what has landed has not landed with it', async () => {
  const repo = repository({ 'list.txt': LINES });
  const base = git(repo, 'rev-parse', 'HEAD');
  git(repo, 'switch', '-qc', 'result');
  const first = commit(repo, { x: 'x\n', y: 'y\n' });
  const second = script(repo, 'git rm -q y; git commit -qm "No y"; git rev-parse HEAD; git switch -q main');
  commit(repo, { news: 'news\n' });
  const sought = [first, second].map((one) => ({ id: one, base, commit: one, landedAs: [] }));
  const afterPicking = (hash: string) => {
    git(repo, 'cherry-pick', hash);
    return survey({ cwd: repo, asUser: true }, git(repo, 'rev-parse', 'HEAD'), sought);
  };
  expect(await afterPicking(first)).toEqual(['landed', 'lacking']);
  expect(await afterPicking(second)).toEqual(['landed', 'landed']);
});

test('a rename does not pass for a result that deletes the file', async () => {
  const repo = repository({ 'list.txt': LINES });
  const [base, result, head] = script(
    repo,
    `git switch -qc result; git rm -q list.txt; git commit -qm Delete; git switch -q main
     git mv list.txt all.txt; git commit -qm Move; git rev-parse main~ result main`,
  ).split('\n');
  const sought = [{ id: 'one', base, commit: result, landedAs: [] }];
  expect(await survey({ cwd: repo, asUser: true }, head, sought)).toEqual(['lacking']);
});

test('the same change before its base does not count, and a commit that is gone is told by its copy', async () => {
  const repo = repository({ 'list.txt': LINES });
  const first = git(repo, 'rev-parse', 'HEAD');
  commit(repo, { flag: 'on\n' }, MESSAGE);
  const base = commit(repo, { flag: 'off\n' });
  const again = branch(repo, 'result', { flag: 'on\n' });
  const head = commit(repo, { news: 'news\n' });
  const sought = [
    { id: 'again', base, commit: again, landedAs: [] },
    { id: 'one', base: first, commit: '1'.repeat(40), landedAs: [] },
    { id: 'lost', base: first, commit: '2'.repeat(40), landedAs: [] },
  ];
  expect(await survey({ cwd: repo, asUser: true }, head, sought)).toEqual(['lacking', 'landed', null]);
});
