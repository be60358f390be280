import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { writeTree } from '../../../../lib/workspace/git/tree.js';
import { repository } from '../../../support/files.js';
import { harnessOf } from '../../../support/harnesses.js';

test("a base's index that is damaged costs one attempt, and the next gives the right tree", async () => {
  const { disk, base } = await harnessOf(repository({ 'a.txt': 'a', 'b.txt': 'b' }), { checks: ['true'] });
  const changes = { files: [{ path: 'a.txt', file: null }], blobs: new Map() };
  const first = await writeTree(disk, base, changes);

  writeFileSync(join(base.store.dir, `index-${base.tree}`), '');

  await expect(writeTree(disk, base, changes)).rejects.toThrow('index');
  expect(await writeTree(disk, base, changes)).toEqual(first);
});
