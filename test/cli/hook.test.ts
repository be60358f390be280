import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { notReviewed } from '../../cli/hook/review.js';
import { httpError, rateLimited, verdict } from '../../examples/model/replies.js';
import type { ModelRequest, Reply } from '../../examples/model/types.js';
import { ANSWER_CHECK, answerRepository, commit, folder, git, rubric, script, writeFiles } from '../support/files.js';
import { CLI, runCli, TestStack, unique, until, useSharedStack } from '../support/stack.js';

const stack = useSharedStack();
const ITEMS = ['It is right.'];
const RIGHT = { 'answer.txt': '42\n' };
const WRONG = { 'answer.txt': '41\n' };

/** One conversation, which sends its events as Claude Code does. */
function session(repo: string, { id = unique('session'), env = {} } = {}) {
  const eventOf = (fields: object) => JSON.stringify({ session_id: id, cwd: repo, ...fields });
  const send = async (fields: object) => {
    const { code, stdout } = await runCli(['hook'], { env: { ...stack.env, ...env }, input: eventOf(fields) });
    expect(code).toBe(0);
    return stdout === '' ? null : JSON.parse(stdout);
  };
  return {
    prompt: (prompt = 'Make the answer 42', more = {}) =>
      send({ hook_event_name: 'UserPromptSubmit', prompt, ...more }),
    stop: (more = {}) => send({ hook_event_name: 'Stop', ...more }),
    beginToStop() {
      const hook = spawn(process.execPath, [CLI, 'hook'], { env: stack.env });
      hook.stdin.end(eventOf({ hook_event_name: 'Stop' }));
      return hook;
    },
  };
}

const loopsIn = async (repo: string) =>
  (await stack.countersign.list()).filter(({ source }) => source === repo).toReversed();
const statusesIn = async (repo: string) => (await loopsIn(repo)).map(({ status }) => status);

test.concurrent('a turn that only talks, commits what was there or switches branches starts no loop', async () => {
  const repo = answerRepository();
  script(repo, 'git switch -qc other; echo 7 > answer.txt; GIT_COMMITTER_DATE=2020-01-01T00:00 git commit -qam Old');
  writeFiles(repo, WRONG);
  const chat = session(repo);
  for (const turn of [':', 'git commit -qam Mine', 'git switch -q main']) {
    await chat.prompt();
    script(repo, turn);
    expect(await chat.stop()).toBeNull();
  }
  expect(await loopsIn(repo)).toEqual([]);
});

test.concurrent('the worktree that the event names is reviewed whole, from a subfolder too', async () => {
  const repo = answerRepository({}, [], { 'sub/rubrics/default.md': rubric({ checks: [{ name: 'a', run: 'true' }] }) });
  const worktree = join(folder(), 'tree');
  const chat = session(repo);
  await chat.prompt();
  git(repo, 'worktree', 'add', '-q', worktree);
  writeFiles(worktree, WRONG);
  writeFiles(repo, { 'stray.txt': 'x' });
  const answer = await chat.stop({ cwd: join(worktree, 'sub') });
  expect(answer).toMatchObject({ decision: 'block', reason: expect.stringContaining('the answer is 41') });
  expect(answer.systemMessage).toContain(`${repo} changed too`);
  expect([await statusesIn(worktree), await statusesIn(repo)]).toEqual([['escalated'], []]);
});

test.concurrent.each(['has no remote', 'is pushed'])('work committed on a main that %s is reviewed', async (how) => {
  const repo = answerRepository();
  if (how === 'is pushed')
    script(repo, 'git init -q --bare "$1"; git remote add origin "$1"; git push -qu origin main', folder());
  const chat = session(repo);
  await chat.prompt();
  commit(repo, { ...WRONG, 'first.txt': 'x' });
  expect((await chat.stop()).decision).toBe('block');
  commit(repo, RIGHT);
  if (how === 'is pushed') git(repo, 'push', '-q');
  expect((await chat.stop()).systemMessage).toMatch(/^Countersign: approved/);
  const { rounds } = await stack.countersign.get((await loopsIn(repo))[1].id).status();
  expect(rounds[0].files).toEqual(['answer.txt', 'first.txt']);
});

test.concurrent('work is sent back three times for a prompt, and to change nothing is no pass', async () => {
  const repo = answerRepository();
  const chat = session(repo);
  const attempt = (n: number) => (writeFiles(repo, { 'answer.txt': `${n}\n` }), chat.stop());
  await chat.prompt();
  expect((await attempt(1)).decision).toBe('block');
  expect(await chat.stop()).toEqual({ systemMessage: expect.stringMatching(/nothing has changed.*not approved/) });
  await chat.prompt('<task-notification>Done</task-notification>');
  const decisions = [await attempt(2), await attempt(3), await attempt(4)].map(({ decision }) => decision);
  expect(decisions).toEqual(['block', 'block', undefined]);
  await chat.prompt('Try once more');
  expect((await attempt(5)).decision).toBe('block');
  expect((await attempt(0)).systemMessage).toContain('is gone');
  const loops = await loopsIn(repo);
  const { task } = await stack.countersign.get(loops.at(-1)!.id).status();
  expect([loops.length, task]).toEqual([5, expect.stringMatching(/^Try once more\n.*\n1\. Make the answer 42$/s)]);
});

test.concurrent('work of an interrupted turn or a background task is reviewed at the next stop', async () => {
  const repo = answerRepository();
  const chat = session(repo);
  await chat.prompt();
  writeFiles(repo, { ...RIGHT, 'a.txt': 'x' });
  await chat.prompt('Stop there');
  await chat.stop();
  writeFiles(repo, { 'a.txt': 'y' });
  await chat.prompt('<task-notification>Done</task-notification>');
  await chat.stop();
  expect(await statusesIn(repo)).toEqual(['approved', 'approved']);
});

test.concurrent(
  "of two sessions in one checkout, the one that only read is not sent back for the other's work",
  async () => {
    const repo = answerRepository();
    const turns = ['Read', 'Bash'].map((tool) => ({ tool, chat: session(repo), file: join(folder(), 'chat.jsonl') }));
    await Promise.all(turns.map(({ chat, file }) => chat.prompt('Go', { transcript_path: file })));
    writeFiles(repo, WRONG);
    const answers = turns.map(({ tool, chat, file }) => {
      const messages = [{ content: [{ type: 'tool_use', name: tool }] }, { content: [], stop_reason: 'end_turn' }];
      for (const message of messages) appendFileSync(file, `${JSON.stringify({ type: 'assistant', message })}\n`);
      return chat.stop({ transcript_path: file });
    });
    expect(await Promise.all(answers)).toMatchObject([
      { systemMessage: expect.stringContaining('not by this turn') },
      { decision: 'block' },
    ]);
    expect(await statusesIn(repo)).toEqual(['escalated']);
  },
);

test.concurrent(
  'nothing of a hidden check is said, and an edit of the rubric is told to the person alone',
  async () => {
    const hidden = { name: 'zebra', run: 'echo quagga; grep -q 43 answer.txt', hidden: true };
    const repo = answerRepository({ checks: [ANSWER_CHECK, hidden] });
    const chat = session(repo);
    await chat.prompt();
    writeFiles(repo, { ...RIGHT, 'rubrics/default.md': rubric({ checks: [ANSWER_CHECK] }) });
    const answer = await chat.stop();
    expect(answer.reason).toMatch(/\n\nA hidden check failed\.$/);
    expect(answer.reason).not.toContain('rubrics/');
    expect(answer.systemMessage).toContain('rubrics/default.md');
    expect(JSON.stringify(answer)).not.toMatch(/zebra|quagga/);
  },
);

test.concurrent('a changed manifest is set up and judged, told to the person, and not approved', async () => {
  const checks = [ANSWER_CHECK, { name: 'installed', run: 'grep -q private node_modules/seen' }];
  const setup = 'mkdir -p node_modules; cp package.json node_modules/seen';
  const repo = answerRepository({ setup, checks }, ITEMS, { 'package.json': '{}\n' });
  const chat = session(repo);
  const task = stack.script((request) => verdict(request));
  await chat.prompt(task);
  writeFiles(repo, { ...WRONG, 'package.json': '{"private":true}\n' });
  const first = await chat.stop();
  expect(first.reason).toContain('the answer is 41');
  expect(first.reason).not.toMatch(/package\.json|installed/);
  expect(first.systemMessage).toContain('package.json is guarded');
  writeFiles(repo, RIGHT);
  expect(await chat.stop()).toEqual({ systemMessage: expect.stringMatching(/not approved.*package\.json is guarded/) });
  const loops = await loopsIn(repo);
  expect(loops).toMatchObject([
    { status: 'escalated', open: false },
    { status: 'cancelled', open: false },
  ]);
  expect(stack.reviews(task)).toHaveLength(1);
  commit(repo);
  const signers = join(folder({ signers: (await stack.countersign.key()).line }), 'signers');
  expect((await stack.countersign.verify({ repo, signers, anyBase: true })).verified).toBe(false);

  // A loop that goes on from it asks as any other does.
  const next = await stack.countersign.get(loops[1].id).continue();
  expect(await next.wait()).toMatchObject({ status: 'waiting', reason: 'permission' });
  await next.cancel();
});

test.concurrent("control characters in a check's output leave the answer readable", async () => {
  const repo = answerRepository();
  const chat = session(repo);
  await chat.prompt();
  writeFiles(repo, { 'answer.txt': 'a\u202Eb\u0085c\n' });
  expect((await chat.stop()).reason).toContain('the answer is a');
});

const WAITS: Record<string, [(request: ModelRequest) => Reply, string]> = {
  evidence: [
    (request) => verdict(request, request.role === 'policy' ? {} : { 1: ['BLOCKED', 'It cannot be seen.'] }),
    'could not decide',
  ],
  error: [() => httpError(401), 'A step failed'],
  ship: [
    (request) => verdict(request, request.role === 'policy' ? { 1: ['NEEDS_HUMAN', 'Over 500.'] } : {}),
    'ship it',
  ],
};

test.concurrent.each(Object.keys(WAITS))(
  'a review that waits as %s is closed, and the person is told',
  async (name) => {
    const [reply, told] = WAITS[name];
    const policy = { 'rubrics/policy.md': '1. Over 500 needs a person.\n' };
    const repo = answerRepository({ policy: 'policy.md' }, ITEMS, policy);
    const chat = session(repo);
    await chat.prompt(stack.script(reply));
    writeFiles(repo, RIGHT);
    const answer = await chat.stop();
    expect(answer).toEqual({ systemMessage: expect.stringContaining(told) });
    expect(answer.systemMessage).not.toContain('500');
    expect(await loopsIn(repo)).toMatchObject([{ open: false, status: 'cancelled' }]);
  },
);

test.concurrent("a review that meets a provider's limit is closed", async ({ onTestFinished }) => {
  const repo = answerRepository({}, ITEMS);
  // A limit holds up every loop of its ledger.
  const own = new TestStack();
  await own.open();
  onTestFinished(() => own.close());
  const chat = session(repo, { env: own.env });
  await chat.prompt(own.script(() => rateLimited(3600)));
  writeFiles(repo, RIGHT);
  expect(await chat.stop()).toEqual({ systemMessage: expect.stringContaining('not approved') });
  expect(await own.countersign.list()).toMatchObject([{ open: false }]);
});

test.concurrent.each(['SIGTERM', 'SIGKILL'] as const)('a hook that gets %s leaves no loop open', async (signal) => {
  const repo = answerRepository({}, ITEMS);
  const chat = session(repo);
  let isKilled = false;
  let status: 'BLOCKED' | 'PASS' = 'BLOCKED';
  const task = stack.script(async (request) => {
    await until(() => isKilled);
    return verdict(request, { 1: [status, 'So it is.'] });
  });
  await chat.prompt(task);
  writeFiles(repo, RIGHT);
  const hook = chat.beginToStop();
  await until(() => stack.calls(task).length > 0);
  hook.kill(signal);
  const [said] = await Promise.all([text(hook.stdout), once(hook, 'exit')]);
  expect(said.includes('did not review')).toBe(signal === 'SIGTERM');
  isKilled = true;
  await until(async () => !(await loopsIn(repo))[0].open);

  status = 'PASS';
  expect((await chat.prompt('Well?')).systemMessage).toContain('cut short');
  expect((await chat.stop()).systemMessage).toMatch(/^Countersign: approved/);
});

test.concurrent('where no loop can start, the checks still run, and the person hears why', async () => {
  const repo = answerRepository({}, ITEMS);
  const ledger = Object.assign(new URL(stack.env.COUNTERSIGN_DATABASE_URL!), { pathname: 'missing' });
  const chat = session(repo, { env: { COUNTERSIGN_DATABASE_URL: ledger.href } });
  await chat.prompt();
  writeFiles(repo, WRONG);
  expect(await chat.stop()).toMatchObject({
    reason: expect.stringContaining('the answer is 41'),
    systemMessage: expect.stringMatching(/not reviewed\..*missing.*The checks alone were run: failed/s),
  });
});

test.concurrent(
  'a folder that is no repository is named once, and one with no commit is not passed in silence',
  async () => {
    const place = folder();
    const chat = session(place);
    await chat.prompt();
    expect((await chat.stop()).systemMessage).toContain('no repository');
    expect(await chat.stop()).toBeNull();
    git(place, 'init', '-q');
    await chat.prompt();
    writeFiles(place, RIGHT);
    expect((await chat.stop()).systemMessage).toContain('no commit yet');
  },
);

test.concurrent('state is private, whatever the id of the session', async () => {
  const home = join(folder(), 'home');
  await session(answerRepository(), { id: '../../x', env: { COUNTERSIGN_HOME: home } }).prompt();
  expect(readdirSync(join(home, '..'))).toEqual(['home']);
  const [name] = readdirSync(join(home, 'sessions'));
  expect(statSync(join(home, 'sessions', name, 'session.json')).mode & 0o777).toBe(0o600);
});

test.concurrent.each([{ COUNTERSIGN_ROLE: 'writer' }, { GIT_DIR: '/dev/null' }])(
  "a loop's own agent, which has %o, is not reviewed",
  async (env) => {
    const repo = answerRepository();
    writeFiles(repo, WRONG);
    expect(await session(repo, { env }).stop()).toBeNull();
  },
);

test.concurrent.each([
  ['', 'not a JSON object'],
  ['{"hook_event_name":"PreToolUse"}', 'PreToolUse'],
  ['{"hook_event_name":"Stop","cwd":"/"}', 'session_id'],
  ['{"hook_event_name":"Stop","cwd":"/no/such","session_id":"a"}', '/no/such'],
])('the bad event %j is named, with an exit code that blocks nothing', async (input, cause) => {
  const { code, stderr } = await runCli(['hook'], { env: stack.env, input });
  expect([code, stderr]).toEqual([1, expect.stringContaining(cause)]);
});

test.concurrent.each(['echo y > c.txt; git commit -qa --amend -m Two', 'git reset -q --hard HEAD~'])(
  'a rejected commit stays under review after `%s`',
  async (rewrite) => {
    const repo = answerRepository();
    const chat = session(repo);
    await chat.prompt();
    commit(repo, WRONG);
    commit(repo, { 'c.txt': 'x' });
    await chat.stop();
    script(repo, rewrite);
    await chat.stop();
    commit(repo, { 'mine.txt': 'x' });
    await chat.prompt('Go on');
    writeFiles(repo, { 'd.txt': 'x' });
    await chat.stop();
    const loops = await Promise.all((await loopsIn(repo)).map(({ id }) => stack.countersign.get(id).status()));
    expect(loops.map(({ rounds }) => rounds[0].files.includes('answer.txt'))).toEqual([true, true, true]);
  },
);

test.concurrent.each([
  [':', 'git commit -qam Mine; git switch -qc next'],
  ['git switch -qc f', 'git commit -qam Mine; git switch -q main; git merge -q --squash f; git commit -qm Squashed'],
])('rejected lines are not forgotten, and stay under review: `%s`, then `%s`', async (before, between) => {
  const repo = answerRepository();
  const chat = session(repo);
  await chat.prompt();
  script(repo, before);
  writeFiles(repo, WRONG);
  for (let stops = 0; stops < 2; stops++) await chat.stop();
  script(repo, `export GIT_COMMITTER_DATE=2020-01-01T00:00; touch notes; ${between}`);
  await chat.prompt('Only talk');
  expect((await chat.stop()).systemMessage).toContain('still has work that was not approved');

  await chat.prompt('Go on');
  writeFiles(repo, { 'd.txt': 'x' });
  await chat.stop();
  const { rounds } = await stack.countersign.get((await loopsIn(repo)).at(-1)!.id).status();
  expect(rounds[0].files).toContain('answer.txt');

  writeFiles(repo, RIGHT);
  expect((await chat.stop()).systemMessage).toContain('approved (');
  await chat.prompt('Only talk');
  expect(await chat.stop()).toBeNull();
});

test.concurrent.each([':', 'echo More >> moved.txt'])(
  'rejected work is told of after a rename, and `%s`',
  async (edit) => {
    const repo = answerRepository();
    const chat = session(repo);
    await chat.prompt();
    writeFiles(repo, { ...WRONG, 'why.txt': edit === ':' ? 'No\n' : 'The answer is one less than they think.\n' });
    for (let stops = 0; stops < 2; stops++) await chat.stop();
    script(repo, `git checkout -q answer.txt; mv why.txt moved.txt; ${edit}`);
    await chat.prompt('Only talk');
    expect((await chat.stop()).systemMessage).toContain('still has work that was not approved');
  },
);

test.concurrent('rejected work that comes back from a stash is told of, until it is mended', async () => {
  const repo = answerRepository();
  const chat = session(repo);
  await chat.prompt();
  writeFiles(repo, WRONG);
  await chat.stop();
  git(repo, 'stash', '-q');
  await chat.stop();
  git(repo, 'stash', 'pop', '-q');
  await chat.prompt('Only talk');
  expect((await chat.stop()).systemMessage).toContain('still has work that was not approved');
  await chat.prompt('Mend it');
  writeFiles(repo, RIGHT);
  await chat.stop();
  await chat.prompt('Only talk');
  expect(await chat.stop()).toBeNull();
});

test.concurrent.each([
  ['git update-index --assume-unchanged answer.txt; echo 41 > answer.txt', 'overlook the edits to answer.txt'],
  ['git update-index --skip-worktree answer.txt; echo 41 > answer.txt', 'overlook the edits to answer.txt'],
  ['echo "1. More." >> rubrics/default.md', 'Only the rubric'],
  ['git worktree add -q "$1/t"; echo 41 > "$1/t/answer.txt"', 'changed too'],
])('after `%s` only the person is told, and no loop starts', async (turn, told) => {
  const repo = answerRepository();
  const chat = session(repo);
  await chat.prompt();
  script(repo, turn, folder());
  expect(await chat.stop()).toEqual({ systemMessage: expect.stringContaining(told) });
  expect(await loopsIn(repo)).toEqual([]);
});

test.concurrent('commits on another branch are told of, and reviewed once merged', async () => {
  const repo = answerRepository();
  const chat = session(repo);
  await chat.prompt('https://example.invalid/a');
  script(repo, 'git switch -qc feat; echo 41 > answer.txt; git commit -qam x; git switch -q main');
  expect((await chat.stop()).systemMessage).toContain('feat has new commits');
  await chat.prompt('https://example.invalid/a');
  git(repo, 'merge', '-q', 'feat');
  expect((await chat.stop()).decision).toBe('block');
  expect(await statusesIn(repo)).toEqual(['escalated']);
});

test.concurrent('the rubric of the folder that the person began in judges', async () => {
  const own = rubric({ checks: [{ name: 'own', run: 'echo of-pkg; false' }] });
  const repo = answerRepository({}, [], { ...RIGHT, 'pkg/rubrics/default.md': own, 'pkg/a.txt': 'a' });
  const chat = session(join(repo, 'pkg'));
  await chat.prompt();
  writeFiles(repo, { 'pkg/a.txt': 'x' });
  expect((await chat.stop()).reason).toContain('of-pkg');
});

test.concurrent("a stash, a switch and a rebase bring no review of others' work", async () => {
  const repo = answerRepository();
  const old = 'git add -A; GIT_COMMITTER_DATE=2020-01-01T00:00 git commit -qm Old';
  script(repo, `git switch -qc other; echo 7 > answer.txt; ${old}; git switch -q main; echo x > x.txt; ${old}`);
  writeFiles(repo, { 'x.txt': 'y' });
  const chat = session(repo);
  for (const turn of ['git stash -q; git switch -q other', 'git switch -q main', 'git rebase -q other']) {
    await chat.prompt();
    script(repo, turn);
    expect(await chat.stop()).toBeNull();
  }
});

test.concurrent('a stop with no prompt before it is not silent', async () => {
  expect((await session(answerRepository()).stop()).systemMessage).toContain('no prompt came');
});

test('the person is offered no option, since a hook takes none', () => {
  const error = new Error('Choose other agents with --writer and --reviewer, or in countersign.yaml.');
  expect(notReviewed(error).forPerson).toContain('other agents in the committed countersign.yaml');
});
