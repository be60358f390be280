import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { verdict, writeFiles } from '../../examples/model/replies.js';
import { installClaudeCode, QUIET } from '../support/claude-code.js';
import { answerRepository, branch, commit, folder, git } from '../support/files.js';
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

/** As GitHub Actions checks a pull request out: its merge with the target, detached, and with no local branch. */
function checkOutPullRequest(origin: string, name: string) {
  git(origin, 'switch', '-q', '--detach', 'main');
  git(origin, 'merge', '-q', '--no-ff', '-m', 'Merge', name);
  git(origin, 'update-ref', 'refs/pull/1/merge', 'HEAD');
  git(origin, 'switch', '-q', 'main');
  const dir = folder();
  git(dir, 'init', '-q');
  git(dir, 'remote', 'add', 'origin', origin);
  git(
    dir,
    'fetch',
    '-q',
    'origin',
    '+refs/heads/*:refs/remotes/origin/*',
    '+refs/pull/1/merge:refs/remotes/pull/1/merge',
  );
  git(dir, 'checkout', '-q', 'refs/remotes/pull/1/merge');
  return dir;
}

async function runJob(checkout: string) {
  const temp = folder();
  const env = {
    ...stack.env,
    PATH: `${countersignBin()}:${process.env.PATH}`,
    RUNNER_TEMP: temp,
    GITHUB_BASE_REF: 'main',
    GITHUB_SHA: git(checkout, 'rev-parse', 'HEAD'),
    GITHUB_STEP_SUMMARY: join(temp, 'summary.md'),
  };
  const { steps } = parse(sampleOf('guides/review-in-ci.md', 'yaml')).jobs.review;
  const ran: { code: number; stdout: string }[] = [];
  for (const step of steps.filter(({ name }) => name)) {
    if (step.if === 'failure()' && ran.every(({ code }) => code === 0)) continue;
    const script = join(folder({ step: step.run }), 'step');
    ran.push(
      await (step.shell ? execute('node', [script], checkout, env) : execute('bash', ['-e', script], checkout, env)),
    );
  }
  return {
    codes: ran.map(({ code }) => code),
    printed: ran.map(({ stdout }) => stdout).join(''),
    summary: readFileSync(env.GITHUB_STEP_SUMMARY, 'utf8'),
  };
}

test.concurrent('the CI job marks a finding on its line, and passes once that is mended', async () => {
  const origin = answerRepository({}, ITEMS);
  const reason = 'why.txt:1 is 100% wrong.\n::notice::Not a command';
  const task = stack.script((request) =>
    verdict(request, request.prompt.includes('+Fife') ? { 1: ['FAIL', reason] } : {}),
  );
  branch(origin, 'typo', { 'answer.txt': '42\n', 'why.txt': 'Fife\n' }, task);
  branch(origin, 'mended', { 'answer.txt': '42\n', 'why.txt': 'Six\n' }, task);
  commit(origin, { 'news.txt': 'Main has moved.\n' });
  const [red, green] = await Promise.all(['typo', 'mended'].map((name) => runJob(checkOutPullRequest(origin, name))));

  expect(red.codes).toEqual([1, 0, 0]);
  expect(red.printed).toMatch(/^::error file=why\.txt,line=1::.*100%25 wrong\.%0A::notice::Not a command.*\n$/);
  expect(red.summary).toContain('Not approved');
  expect([green.codes, green.printed, green.summary]).toEqual([[0, 0], '', expect.stringContaining('Approved')]);
});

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
