import { mkdir, mkdtemp, rm, symlink, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, it } from 'vitest';
import { loadRubric } from '../../../lib/rubric/load.js';

const dir = await mkdtemp(join(tmpdir(), 'rubric-'));
afterAll(() => rm(dir, { recursive: true }));

it('finds the files of a linked rubric beside the real one', async () => {
  await mkdir(join(dir, 'real'));
  await writeFile(join(dir, 'real/r.md'), '---\npolicy: p.md\n---\n');
  await writeFile(join(dir, 'real/p.md'), '- Be kind.');
  await symlink(join(dir, 'real/r.md'), join(dir, 'link.md'));
  expect((await loadRubric(join(dir, 'link.md'))).policy?.rules).toHaveLength(1);
});

it('says why a rubric cannot be read', async () => {
  await writeFile(join(dir, 'wide.md'), Buffer.from('\uFEFF- a', 'utf16le'));
  await expect(loadRubric(join(dir, 'no.md'), 'no.md')).rejects.toThrow(/^no\.md: .*no such file/);
  await expect(loadRubric(dir)).rejects.toThrow(/is a folder/);
  await expect(loadRubric(join(dir, 'wide.md'))).rejects.toThrow(/Save the file as UTF-8/);
});
