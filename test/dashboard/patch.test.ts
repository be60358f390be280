import { expect, test } from 'vitest';
import { parsePatch } from '../../dashboard/page/parts/patch.js';
import { commit, git, repository } from '../support/files.js';

test('a diff shows every file under its name, and no changed line passes for a header', () => {
  const repo = repository({ 'a b.sql': '-- a/old\nkept\n', gone: 'x\n', moved: 'the same\n' });
  git(repo, 'rm', 'gone');
  git(repo, 'mv', 'moved', 'elsewhere');
  commit(repo, { 'a b.sql': 'kept\n++ b/forged', 'logo.bin': new Uint8Array([0, 1]) });
  const files = parsePatch(git(repo, 'diff', '--binary', '-M', 'HEAD^', 'HEAD'));
  expect(files.map(({ path }) => path)).toEqual(['a b.sql', 'elsewhere', 'gone', 'logo.bin']);
  expect(files[0].lines.filter(({ kind }) => kind !== 'note')).toEqual([
    { kind: 'removed', before: 1, text: '-- a/old' },
    { kind: 'same', before: 2, after: 1, text: 'kept' },
    { kind: 'added', after: 2, text: '++ b/forged' },
  ]);
  expect(files[3].lines.at(-1)!.text).toBe('Binary content, not shown');
});
