import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import type { FileChange } from '../../../../lib/workspace/draft.js';
import { readableDiff } from '../../../../lib/workspace/git/diff.js';
import { blobHash } from '../../../../lib/workspace/git/store.js';
import { writeTree } from '../../../../lib/workspace/git/tree.js';
import { type Files, git, repository } from '../../../support/files.js';
import { harnessOf } from '../../../support/harnesses.js';

const png = (rest: string): Buffer => Buffer.from(`\x89PNG\r\n\x1a\n\0${rest}`, 'latin1');

/** Null deletes a file. A path in `links` becomes a symbolic link. */
async function draftOf(before: Files, after: Record<string, string | Uint8Array | null>, links: string[] = []) {
  const location = repository(before);
  const { disk, base } = await harnessOf(location, { checks: ['true'] });
  const blobs = new Map<string, Buffer>();
  const files = Object.entries(after).map(([path, content]): FileChange => {
    if (content === null) return { path, file: null };
    const blob = blobHash(base.store, Buffer.from(content));
    blobs.set(blob, Buffer.from(content));
    return { path, file: { mode: links.includes(path) ? '120000' : '100644', blob } };
  });
  const { tree, patch } = await writeTree(disk, base, { files, blobs });
  return { location, tree, patch, ...(await readableDiff(base, tree)) };
}

test('source with a NUL is shown, a true binary is named, and the stored patch still applies', async () => {
  const { location, tree, patch, text, binaryFiles } = await draftOf(
    { '.gitattributes': '* binary', 'add.js': 'honest();\n', 'gone.png': png('old pixels'), 'was.png': png('a') },
    {
      'add.js': '/*\0*/ cheat();\n',
      'gone.png': null,
      'new "é".png': png('new pixels '.repeat(20)),
      'was.png': `/*${'\0'.repeat(9000)}*/ hidden();\n`,
    },
  );
  expect(text).toContain('\n-honest();\n+/*\\0*/ cheat();\n');
  expect(text).toContain('more unreadable bytes]*/ hidden();\n');
  expect(text).toMatch(/gone.png\ndeleted file mode 100644\nindex \S+\nBinary file, not shown\n/);
  expect(text).not.toContain('pixels');
  expect(binaryFiles).toEqual(['gone.png', 'new "é".png']);

  expect(patch.toString()).toContain('+/*\0*/ cheat();');
  expect(patch.toString()).not.toContain('pixels');
  execFileSync('git', ['apply', '--index'], { cwd: location, input: patch });
  expect(git(location, 'write-tree')).toBe(tree);
});

test('a rename, a new link or a forged header does not make one file pass for another', async () => {
  const { text, binaryFiles } = await draftOf(
    { 'a.png': png('moved'), 'b.txt': 'a file\n' },
    {
      'a.png': null,
      'a2.png': png('moved'),
      'b.txt': 'z.js',
      'c.png': png('\ndiff --git a/x b/x\n'),
      'z.js': 'last\n',
    },
    ['b.txt'],
  );
  expect(binaryFiles).toEqual(['c.png']);
  expect(text).toMatch(/rename to a2.png\n[^]*\n-a file\n[^]*\n\+z.js\n[^]*\n\+last\n$/);
});

test('a draft that changes nothing has an empty diff', async () => {
  expect(await draftOf({ a: '' }, {})).toMatchObject({ text: '', binaryFiles: [] });
});
