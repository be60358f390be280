import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { prepare } from '../../../../lib/judging/gate/prepare.js';
import { withTree } from '../../../../lib/judging/gate/run.js';
import { blobHash } from '../../../../lib/workspace/git/store.js';
import { folder, git, repository, rubric } from '../../../support/files.js';
import { harnessOf } from '../../../support/harnesses.js';

test("a check's git shows the draft as its only commit, and no hook of setup's runs for that", async () => {
  const ran = join(folder(), 'ran');
  const hook = '.git/hooks/reference-transaction';
  const setup = `mkdir .git/hooks; printf '#!/bin/sh\\ntouch ${ran}\\n' > ${hook}; chmod +x ${hook}`;
  const bar = rubric({ setup, checks: ['true'] });
  const harness = await harnessOf(repository({ 'rubrics/default.md': bar, '.gitignore': 'new', edited: '', gone: '' }));
  const content = Buffer.from('draft');
  const file = { mode: '100644' as const, blob: blobHash(harness.base.store, content) };
  const files = [
    { path: 'edited', file },
    { path: 'gone', file: null },
    { path: 'new', file },
  ];
  const { tree } = await prepare(harness, { files, blobs: new Map([[file.blob, content]]) }, () => undefined);

  await withTree(harness, tree!, async ({ root }) => {
    expect(git(root, 'ls-files')).toBe('.gitignore\nedited\nnew');
    expect(git(root, 'status', '--porcelain')).toBe('');
    expect(git(root, 'rev-list', '--all', '--count')).toBe('1');
  });
  await withTree(harness, { ...tree!, changes: { files: [], blobs: new Map() } }, async ({ root }) => {
    expect(git(root, 'ls-files')).toBe('.gitignore\nedited\ngone');
    expect(git(root, 'status', '--porcelain')).toBe('');
  });
  expect(existsSync(ran)).toBe(false);
});
