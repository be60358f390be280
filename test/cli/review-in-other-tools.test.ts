import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { verdict, writeFiles } from '../../examples/model/replies.js';
import { installClaudeCode, QUIET } from '../support/claude-code.js';
import { answerRepository, folder } from '../support/files.js';
import { countersignBin, sampleOf } from '../support/manual.js';
import { useStack } from '../support/stack.js';

// These run the samples of the manual, as they are printed there.

const stack = useStack();
const ITEMS = ['It is right.'];

function execute(program: string, args: string[], cwd: string, env: NodeJS.ProcessEnv) {
  return new Promise<{ code: number; stdout: string }>((resolve) => {
    execFile(program, args, { cwd, env }, (error, stdout) =>
      resolve({ code: Number(error?.code ?? 0), stdout }),
    ).stdin!.end();
  });
}

/** Runs the real Claude Code under the hook. It writes the next of `drafts` each time that it is told to go on. */
async function workUnderHook(drafts: string[]) {
  const hook = {
    '.claude/countersign.mjs': sampleOf('guides/claude-code-hook.md', 'js'),
    '.claude/settings.json': sampleOf('guides/claude-code-hook.md', 'json'),
  };
  const repo = answerRepository({}, ITEMS, hook);
  const task = stack.script((request) => {
    if (request.role === 'reviewer')
      return verdict(request, request.prompt.includes('+Fife') ? { 1: ['FAIL', 'A typo in why.txt:1.'] } : {});
    const why = drafts[Math.min(Math.floor(request.turn / 2), drafts.length - 1)];
    const files = { [join(repo, 'answer.txt')]: '42\n', [join(repo, 'why.txt')]: why };
    return writeFiles({ ...request, turn: request.turn % 2 }, files);
  });
  const PATH = [countersignBin(), await installClaudeCode(), process.env.PATH].join(':');
  const env = { ...stack.env, ...QUIET, PATH, HOME: folder(), TMPDIR: folder() };
  const flags = ['--tools', 'Read,Write', '--permission-mode', 'acceptEdits', '--verbose'];
  const { code, stdout } = await execute('claude', ['-p', task, ...flags, '--output-format', 'stream-json'], repo, env);
  const loops = (await stack.countersign.list()).filter(({ source }) => source === repo).toReversed();
  return { code, stdout, task, statuses: loops.map(({ status }) => status) };
}

test.concurrent('the Stop hook sends the findings back to Claude Code, until its work is approved', async () => {
  const { code, stdout, task, statuses } = await workUnderHook(['Fife\n', 'Six\n']);
  expect([code, statuses]).toEqual([0, ['escalated', 'approved']]);
  const hadFinding = stack.calls(task, 'writer').map(({ raw }) => raw.includes('A typo in why.txt:1.'));
  expect(hadFinding).toEqual([false, false, true, true]);
  expect(stdout).toContain('Countersign: approved');
});

test.concurrent('the Stop hook sends work back three times at most, and then tells the person', async () => {
  const { stdout, statuses } = await workUnderHook(['Fife\n']);
  expect(statuses).toEqual(['escalated', 'escalated', 'escalated', 'escalated']);
  expect(stdout).toContain('Countersign: escalated');
});
