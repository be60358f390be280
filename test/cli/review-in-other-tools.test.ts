import { execFile } from 'node:child_process';
import { appendFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { inTurns, verdict, writeFiles } from '../../examples/model/replies.js';
import type { ModelRequest } from '../../examples/model/types.js';
import { packagePath, RELEASE } from '../../lib/common/package.js';
import { installClaudeCode, QUIET } from '../support/claude-code.js';
import { CODEX_KEY, installCodex, startResponsesServer } from '../support/codex.js';
import { answerRepository, folder, git, writeFiles as put } from '../support/files.js';
import { countersignBin, sampleOf, samplesOf } from '../support/manual.js';
import { useStack } from '../support/stack.js';

// The real Claude Code and Codex, set up as the guide says.

const GUIDE = 'guides/claude-code-hook.md';
const ITEMS = ['It is right.'];
const TYPO = 'A typo in why.txt:1.';
const stack = useStack();

function execute(program: string, args: string[], cwd: string, env: NodeJS.ProcessEnv) {
  return new Promise<string>((resolve, reject) => {
    execFile(program, args, { cwd, env }, (error, stdout) =>
      error ? reject(new Error(`${error.message}\n${stdout}`)) : resolve(stdout),
    ).stdin!.end();
  });
}

const fixture = (name: string) => readFileSync(packagePath('test/fixtures/pasted-hook', name));
const judge = (request: ModelRequest) =>
  verdict(request, request.prompt.includes('+Fife') ? { 1: ['FAIL', TYPO] } : {});
const statusesIn = async (repo: string) =>
  (await stack.countersign.list()).flatMap(({ source, status }) => (source === repo ? [status] : [])).toReversed();

async function claudeCode() {
  const home = folder();
  const PATH = [countersignBin(), await installClaudeCode(), process.env.PATH].join(':');
  const env = { ...stack.env, ...QUIET, PATH, HOME: home, TMPDIR: folder() };
  const streams = ['--permission-mode', 'acceptEdits', '--verbose', '--output-format', 'stream-json'];
  return {
    env,
    shell: (line: string) => execute('sh', ['-c', line], home, env),
    work: (task: string, cwd: string, ...flags: string[]) =>
      execute('claude', ['-p', task, ...streams, ...flags], cwd, env),
  };
}

/** The agent makes a typo, and mends it when it is told to go on. */
function typoThenFix(repo: string): string {
  return stack.script((request) => {
    if (request.role === 'reviewer') return judge(request);
    const files = {
      [join(repo, 'answer.txt')]: '42\n',
      [join(repo, 'why.txt')]: request.turn < 2 ? 'Fife\n' : 'Six\n',
    };
    return writeFiles({ ...request, turn: request.turn % 2 }, files);
  });
}

async function expectSentBackOnce(repo: string, task: string, printed: string) {
  expect(await statusesIn(repo)).toEqual(['escalated', 'approved']);
  const heard = stack.calls(task, 'writer').map(({ raw }) => raw);
  expect(heard.map((raw) => raw.includes(TYPO))).toEqual([false, false, true, true]);
  expect(heard.join()).not.toContain('countersign status');
  expect(printed).toContain('Countersign: approved');
}

test.concurrent('the plugin is valid, and has the version of the release', async () => {
  const { shell } = await claudeCode();
  for (const manifest of ['plugin.json', 'marketplace.json'].map((name) => packagePath('.claude-plugin', name))) {
    expect(await shell(`claude plugin validate --strict '${manifest}'`)).toContain('Validation passed');
    expect(readFileSync(manifest, 'utf8')).toContain(`"version": "${RELEASE}"`);
  }
});

test("installed in one command, it reviews a worktree's work, and no loop's own Claude Code", async () => {
  const { env, shell, work } = await claudeCode();
  await shell(sampleOf(GUIDE, 'sh').replace('path/to/countersign', `'${packagePath()}'`));
  // The reviewer has the home in which the plugin is installed.
  await stack.killWorker();
  await stack.startWorker({ ...QUIET, PATH: env.PATH, HOME: env.HOME });
  const worktree = join(folder(), 'tree');
  git(
    answerRepository({}, ITEMS, { 'countersign.yaml': 'reviewer: claude-code\n' }),
    'worktree',
    'add',
    '-q',
    worktree,
  );
  const task = typoThenFix(worktree);
  await expectSentBackOnce(worktree, task, await work(task, worktree, '--tools', 'Read,Write'));
  expect(stack.reviews(task)[0].tools).toContain('StructuredOutput');
  expect(stack.reviews(task)[0].raw).not.toContain('plugin_countersign');
});

test.concurrent.each([
  ["the guide's settings", () => ({ '.claude/settings.json': sampleOf(GUIDE, 'json') })],
  [
    'the pasted script of 0.3',
    () => ({
      '.claude/settings.json': fixture('settings.json'),
      '.claude/countersign.mjs': fixture('countersign.mjs'),
    }),
  ],
])('with %s, findings go back to Claude Code until its work is approved', async (_name, files) => {
  const repo = answerRepository({}, ITEMS, files());
  const task = typoThenFix(repo);
  await expectSentBackOnce(repo, task, await (await claudeCode()).work(task, repo, '--tools', 'Read,Write'));
});

test.concurrent('with --plugin-dir, Claude Code has the skill and can ask for a review', async () => {
  const repo = answerRepository({}, ITEMS);
  put(repo, { 'answer.txt': '42\n', 'why.txt': 'Fife\n' });
  const name = 'mcp__plugin_countersign_countersign__review';
  const task: string = stack.script((request) =>
    request.role === 'reviewer' ? judge(request) : inTurns(request, [[{ name, input: { task, waitSeconds: 100 } }]]),
  );
  const printed = await (await claudeCode()).work(task, repo, '--plugin-dir', packagePath(), '--allowed-tools', name);
  expect(printed).toContain('"countersign:countersign"');
  expect(stack.calls(task, 'writer')[1].results[0].text).toContain(TYPO);
  // The turn changed nothing, so the hook adds none.
  expect(await statusesIn(repo)).toEqual(['escalated']);
});

test.concurrent('a turn that only reads is not reviewed for an edit by other hands', async () => {
  const repo = answerRepository();
  const task = stack.script((request) => {
    put(repo, { 'answer.txt': '41\n' });
    return inTurns(request, [[{ name: 'Read', input: { file_path: join(repo, 'answer.txt') } }]]);
  });
  expect(await (await claudeCode()).work(task, repo, '--plugin-dir', packagePath())).toContain('not by this turn');
  expect(await statusesIn(repo)).toEqual([]);
});

test.concurrent('set up in one line, Codex can ask for a review', async ({ onTestFinished }) => {
  const repo = answerRepository({}, ITEMS);
  put(repo, { 'answer.txt': '42\n', 'why.txt': 'Fife\n' });
  const task = stack.script(judge);
  const model = await startResponsesServer((request) =>
    inTurns(request, [[{ name: 'review', input: { task, waitSeconds: 100 } }]]),
  );
  onTestFinished(() => model.close());
  const offline =
    'check_for_update_on_startup = false\nfeatures = { plugins = false, apps = false, daemon_auto_start = false }';
  const home = folder({ 'config.toml': offline + model.config() });
  const PATH = [countersignBin(), await installCodex(), process.env.PATH].join(':');
  const env = { ...stack.env, PATH, HOME: folder(), CODEX_HOME: home, FAKE_API_KEY: CODEX_KEY };
  await execute('sh', ['-c', samplesOf(GUIDE, 'sh')[1]], repo, env);
  const ofStack = Object.keys(env).filter((name) => /^(COUNTERSIGN_(?!HOME)|ANTHROPIC_BASE|GIT_CONFIG)/.test(name));
  const variables = sampleOf(GUIDE, 'toml').replace(']', `, ${JSON.stringify(ofStack).slice(1)}`);
  // Nobody is there to approve the call, or to see that the server has yet to start.
  appendFileSync(join(home, 'config.toml'), `${variables}\ndefault_tools_approval_mode = "approve"\nrequired = true\n`);
  await execute('codex', ['exec', 'Have it reviewed'], repo, env);
  expect(model.requests.at(-1)!.results[0].text).toContain(TYPO);
});
