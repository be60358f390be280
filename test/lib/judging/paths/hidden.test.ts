import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { commit, folder, git, repository, rubric } from '../../../support/files.js';
import { harnessOf } from '../../../support/harnesses.js';

const shown = async (repo: string, bar?: object) => [...(await harnessOf(repo, bar)).base.files.keys()];

test('other rubrics are hidden, but not what a visible command names', async () => {
  const repo = repository({
    'package.json': '{"scripts":{"test":"node rubrics/run.js"}}',
    'rubrics/default.md': rubric({ checks: ['true'] }),
    'rubrics/policy.md': '1. A secret.',
    'rubrics/lint.sh': 'a',
    'rubrics/run.js': 'b',
  });
  const checks = ['sh rubrics/lint.sh', 'npm test', { name: 'h', run: 'cat rubrics/policy.md', hidden: true }];
  expect(await shown(repo, { checks })).toEqual(['package.json', 'rubrics/lint.sh', 'rubrics/run.js']);
});

test("a project's own rubrics folder stays", async () => {
  expect(await shown(repository({ 'rubrics/essay.py': '' }), { checks: ['true'] })).toEqual(['rubrics/essay.py']);
});

test("what a rubric's file links to is hidden", async () => {
  const checks = [{ name: 'h', run: 'true', files: ['edge.sh', 'more/b.sh'], hidden: true }];
  const repo = repository({ 'rubrics/default.md': rubric({ checks }), 'qa/a.sh': 'a', 'qa/b.sh': 'b', 'qa/c.sh': 'c' });
  symlinkSync('../qa/a.sh', join(repo, 'rubrics/edge.sh'));
  symlinkSync('../qa', join(repo, 'rubrics/more'));
  commit(repo);
  expect(await shown(repo)).toEqual(['qa/c.sh']);
});

test("a linked worktree's history is secret", async () => {
  const [main, linked] = [repository({ a: '' }), folder()];
  git(main, 'worktree', 'add', '-q', linked, '-b', 'other');
  expect((await harnessOf(linked, { checks: ['true'] })).confinement.secret).toContain(join(main, '.git'));
});
