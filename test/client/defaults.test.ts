import { join } from 'node:path';
import { expect, test } from 'vitest';
import { answerRepository, folder, git, rubric, SOLVE, writeFiles, writerOf } from '../support/files.js';
import { useSharedStack } from '../support/stack.js';

const stack = useSharedStack();
const TEAM = JSON.stringify({ writer: writerOf(SOLVE), maxRounds: 5, budget: 2, branch: 'agent/{id}' });
const teamRepository = (defaults = TEAM, files = {}) =>
  answerRepository({}, [], { 'countersign.yaml': defaults, ...files });

test.concurrent('countersign.yaml fills in what flags leave out, from any folder, and status says so', async () => {
  const repo = teamRepository(TEAM, { 'src/a.txt': '' });
  const { json: loop } = await stack.cli(['run', 'Answer', '--max-rounds', '2', '--json'], join(repo, 'src'));
  expect(loop).toMatchObject({ status: 'approved', maxRounds: 2, budgetUsd: 2, branch: `agent/${loop.id}` });
  expect(git(repo, 'show', `agent/${loop.id}:answer.txt`)).toBe('42');
  const { stdout } = await stack.cli(['status', loop.id]);
  expect(stdout).toContain(`Defaults from ${repo}/countersign.yaml: branch, writer, budget\n`);
});

test.concurrent("a batch's entries win over it, and a repository at a URL has its committed one", async () => {
  const loops = [{ repo: teamRepository(), budget: 7 }, { repo: `file://${teamRepository()}` }];
  const dir = folder({ 'loops.json': JSON.stringify({ defaults: { task: 'Answer' }, loops }) });
  const handles = await stack.countersign.batch(join(dir, 'loops.json'));
  expect(await Promise.all(handles.map((handle) => handle.wait()))).toMatchObject([
    { status: 'approved', budgetUsd: 7, maxRounds: 5 },
    { status: 'approved', budgetUsd: 2, defaults: { file: 'countersign.yaml of the base' } },
  ]);
});

test.concurrent('its rubric is found from the root, by check too', async () => {
  const bar = rubric({ checks: [{ name: 'ours', run: 'true' }] });
  const repo = teamRepository('rubric: bars/team.md', { 'bars/team.md': bar, 'src/a.txt': '' });
  const { json } = await stack.cli(['check', '--json'], join(repo, 'src'));
  expect(json).toMatchObject({ gate: 'passed', checks: [{ name: 'ours' }] });
});

test.concurrent('a mistake in it starts no loop, and is named by line', async () => {
  const repo = teamRepository();
  writeFiles(repo, { 'countersign.yaml': 'budget: 2\nmaxRound: 4\n' });
  const { code, stderr } = await stack.cli(['run', 'Answer'], repo);
  expect([code, stderr]).toEqual([2, expect.stringMatching(/countersign\.yaml:2: .*maxRounds/)]);
});

test.concurrent('a branch that exists is refused before any work', async () => {
  await expect(stack.start({ repo: teamRepository(), branch: 'main' })).rejects.toThrow(/has a branch main.*--branch/);
});
