import { expect, test } from 'vitest';
import { parsePatch } from '../../dashboard/page/parts/patch.js';
import { clip } from '../../lib/common/text.js';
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

test('a diff that is clipped at any place shows every changed line that is left, and under no wrong name', () => {
  const names = ['a.txt', 'b.txt', 'é.txt'];
  const contents = (word: string) =>
    Object.fromEntries(names.map((name) => [name, [1, 2, 3].map((n) => `${word} ${n} of ${name}\n`).join('')]));
  const repo = repository(contents('old'));
  commit(repo, contents('new'));
  const patch = git(repo, 'diff', 'HEAD^', 'HEAD');
  for (let size = 30; size <= patch.length; size++) {
    const clipped = clip(patch, size);
    const shown = parsePatch(clipped).flatMap(({ path, lines }) => lines.map(({ text }) => ({ path, text })));
    for (const [, text, name] of clipped.matchAll(/^[+-](\w+ \d of (.*\.txt))$/gm)) {
      const line = shown.find((one) => one.text.endsWith(text));
      expect([name, '(after a part that is left out)']).toContain(line?.path);
    }
  }
});

test("a rubric's plain diff shows each file, also one that has no lines to show", () => {
  const files = parsePatch(
    '--- a/logo\n+++ b/logo\nThe content differs.\n--- a/rubric\n+++ b/rubric\n@@ -0,0 +1 @@\n+new\n',
  );
  expect(files).toMatchObject([
    { path: 'logo', lines: [{ kind: 'note' }] },
    { path: 'rubric', lines: [{ kind: 'note' }, { kind: 'added', after: 1, text: 'new' }] },
  ]);
  expect(parsePatch('')).toEqual([]);
});
