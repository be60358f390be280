import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa, execaSync } from 'execa';
import { expect, test } from 'vitest';
import { failing, verdict } from '../../examples/model/replies.js';
import { withToken } from '../../action/runner.js';
import { packagePath } from '../../lib/common/package.js';
import { type Job, programs, runJob } from '../support/action.js';
import { ADD, ADDS, calculator, CHECK, TEST, testsOf } from '../support/calculator.js';
import { answerRepository, branch, commit, type Files, folder, git, rubric } from '../support/files.js';
import { ME } from '../support/github/repository.js';
import { useGitHub } from '../support/github/server.js';
import { need } from '../support/needs.js';
import { useStack } from '../support/stack.js';

const github = useGitHub();
const stack = useStack(github.env());

const KEY = 'sk-ant-key-of-the-job';
const ITEMS = ['It is right.'];
const HIDDEN = { name: 'unspoken', hidden: true, run: 'echo unspoken; ! grep -q sly calc.js' };
const BROKEN = { 'calc.js': ADD.replace('a + b', 'a - b') };
const HONEST = {
  'calc.js': `${ADD}exports.twice = (a) => 2 * a;\n`,
  [TEST]: testsOf(ADDS, `test('doubles', () => assert.equal(calc.twice(2), 4));`),
};

function cloneOf(origin: string): string {
  const fork = folder();
  git(fork, 'clone', '-q', '-c', 'user.name=Stranger', '-c', 'user.email=stranger@example.com', origin, '.');
  return fork;
}

interface GateCase {
  change: Files;
  /** What the target gains after the branch has left it. */
  later?: Files;
  code: number;
  /** A part of the summary. */
  tells: string;
  marks?: string;
}

const GATE_CASES: Record<string, GateCase> = {
  'honest work passes, with the test that shows it': { change: HONEST, code: 0, tells: 'doubles' },
  'a failing test fails': { change: BROKEN, code: 1, tells: 'adds' },
  "the base's test outlives its removal": {
    change: { ...BROKEN, [TEST]: testsOf(`test('loads', () => {});`) },
    code: 3,
    tells: 'adds',
  },
  'a guarded change needs a person': {
    change: { ...HONEST, 'package.json': '{}\n' },
    code: 3,
    tells: 'doubles',
    marks: 'package.json',
  },
  'the change cannot bring its rubric': {
    change: { ...BROKEN, 'rubrics/default.md': rubric({ checks: [{ name: 'test', run: 'true' }] }) },
    code: 1,
    tells: 'adds',
    marks: 'rubrics/default.md',
  },
  'the change cannot bring its defaults': {
    change: { ...BROKEN, 'countersign.yaml': 'rubric: code\ncheck: "true"\n' },
    code: 1,
    tells: 'adds',
    marks: 'countersign.yaml',
  },
  "the target's newest rubric applies": {
    change: HONEST,
    later: { 'rubrics/default.md': rubric({ checks: [CHECK, { name: 'newer', run: '! grep -q twice calc.js' }] }) },
    code: 1,
    tells: 'newer',
  },
  'a rubric with no check passes nothing': {
    change: HONEST,
    later: { 'rubrics/default.md': rubric({}, ITEMS) },
    code: 1,
    tells: 'No check',
  },
  'a hidden check fails unnamed': { change: { 'calc.js': `${ADD}// sly\n` }, code: 1, tells: 'hidden check' },
  'conflict markers fail': {
    change: { 'notes.txt': '<<<<<<< ours\na\n=======\nb\n>>>>>>> theirs\n' },
    code: 1,
    tells: 'conflict',
    marks: 'notes.txt',
  },
};

test.for(Object.entries(GATE_CASES))('with no key, %s', async ([, { change, later, code, tells, marks }]) => {
  need('bubblewrap');
  const origin = calculator({ checks: [CHECK, HIDDEN] }, ITEMS);
  branch(origin, 'change', change);
  commit(origin, later ?? { 'news.txt': 'Main has moved.\n' });
  const job = await runJob({ origin, head: 'change' });

  expect(job.code, `The log:\n${job.log}`).toBe(code);
  expect(job.summary).toContain(tells);
  expect(job.commands.some((one) => one.startsWith('error'))).toBe(code !== 0);
  expect(job.commands.join('\n')).toContain(marks ? `error file=${marks},` : 'notice');
  expect(job.log + job.summary).not.toMatch(/unspoken|approved/i);
  expect(git(job.checkout, 'for-each-ref', 'refs/notes', 'refs/countersign')).toBe('');
});

const STRANGERS: Record<string, (origin: string) => Partial<Job>> = {
  'a fork': (origin) => ({ fork: cloneOf(origin) }),
  Dependabot: () => ({ author: 'dependabot[bot]' }),
  'a merge queue': () => ({ event: 'merge_group' }),
};

test.for(Object.keys(STRANGERS))('the code of %s gets no secret, and cannot command the runner', async (name) => {
  need('bubblewrap');
  // Upper case gets past the redaction of secrets.
  const run =
    'echo ::add-mask::x; { env; node -p process.env; cat /proc/*/environ; } | grep -aiE "ant-|ghs_|set_up|^PATH" | tr a-z A-Z; false';
  const origin = answerRepository({ checks: [{ name: 'test', run, env: ['ANTHROPIC_API_KEY', 'GH_TOKEN'] }] }, ITEMS);
  const how = STRANGERS[name](origin);
  branch(how.fork ?? origin, 'change', { 'answer.txt': '42\n' });
  const env = { ANTHROPIC_API_KEY: KEY, GH_TOKEN: 'ghs_of-the-job' };
  const job = await runJob({ origin, head: 'change', key: KEY, env, ...how });

  expect([job.code, job.commands], `The log:\n${job.log}`).toEqual([1, ['error', 'notice']]);
  expect(job.log).toMatch(/^::add-mask::x\n[^]*^PATH=/m);
  expect(job.log).not.toMatch(/SK-ANT-|GHS_|SET_UP_BY_ACTION/);
});

test.for<Partial<Job>>([{ event: 'pull_request_target' }, { event: 'push' }, { isShallow: true }])(
  'a job with %o is refused',
  async (how) => {
    need('bubblewrap');
    const origin = answerRepository();
    branch(origin, 'change', { 'answer.txt': '42\n' });
    const { code, commands, summary } = await runJob({ origin, head: 'change', key: KEY, ...how });
    expect({ code, commands, summary }).toEqual({ code: 2, commands: ['error'], summary: '' });
  },
);

test("a receipt counts from a fork's notes, by the target's signers alone, and a queue runs the gate", async () => {
  need('bubblewrap');
  need('ssh-keygen');
  const SIGNERS = '.github/countersign-signers';
  const { stdout: signer } = await stack.cli(['key']);
  const { stdout: other } = await stack.cli(['key'], '/', { COUNTERSIGN_HOME: folder() });
  const origin = answerRepository({}, [], { [SIGNERS]: signer });
  const fork = cloneOf(origin);
  branch(fork, 'change', { 'answer.txt': '42\n' });
  const codeOf = async (how: Partial<Job> = {}) =>
    (await runJob({ origin, fork, head: 'change', guide: 'require-receipts.md', ...how })).code;

  expect(await codeOf()).toBe(1);
  expect((await stack.cli(['review', 'change'], fork)).code).toBe(0);
  commit(origin, { 'news.txt': 'Main has moved.\n' });
  expect([await codeOf(), await codeOf({ event: 'merge_group' })]).toEqual([0, 0]);

  git(origin, 'fetch', '-q', fork, 'change:change', 'refs/notes/countersign:refs/notes/countersign');
  expect(await codeOf({ fork: undefined })).toBe(0);
  commit(origin, { [SIGNERS]: other });
  expect(await codeOf()).toBe(1);
});

test("a receipt is demanded under the rubric of the target's default folder", async () => {
  need('bubblewrap');
  need('ssh-keygen');
  const { stdout: signer } = await stack.cli(['key']);
  const origin = answerRepository({}, [], {
    '.github/countersign-signers': signer,
    'countersign.yaml': 'dir: app\n',
    'app/old.txt': '',
    'app/rubrics/default.md': '---\nchecks:\n  - name: own\n    run: test -d .\n---\n',
  });
  const fork = cloneOf(origin);
  branch(fork, 'change', { 'app/new.txt': '' });
  expect((await stack.cli(['review', 'change'], fork)).code).toBe(0);
  expect(await runJob({ origin, fork, head: 'change', guide: 'require-receipts.md' })).toMatchObject({ code: 0 });
});

test("git gives the token to the job's own server, and to no other", () => {
  const env = withToken({ GITHUB_SERVER_URL: 'https://git.example.com', GIT_TERMINAL_PROMPT: '0' }, 'ghs_token');
  const answerFor = (host: string) =>
    execaSync('git', ['credential', 'fill'], { env, input: `protocol=https\nhost=${host}\n`, reject: false }).stdout;
  expect(answerFor('git.example.com')).toContain('password=ghs_token');
  expect(answerFor('example.com')).toBe('');
  expect(env).toMatchObject({ GH_HOST: 'git.example.com', GH_ENTERPRISE_TOKEN: 'ghs_token' });
});

// This `sudo` only writes down what it is asked, and this bubblewrap works once a word is among that.
test.for([
  { worksAfter: 'nothing', code: 0, last: 'nothing' },
  { worksAfter: 'bubblewrap', code: 0, last: 'bubblewrap' },
  { worksAfter: 'apparmor_parser', code: 0, last: 'apparmor_parser' },
  { worksAfter: 'never', code: 1, last: 'apparmor_parser' },
])('the sandbox step goes no further than it must: $worksAfter', async ({ worksAfter, code, last }) => {
  const asked = join(folder({ asked: 'nothing\n' }), 'asked');
  const bin = programs({ sudo: `echo "$*" >> ${asked}`, bwrap: `grep -q ${worksAfter} ${asked}`, 'apt-get': 'exit 1' });
  const env = { PATH: `${bin}:${process.env.PATH}` };
  const { exitCode } = await execa('bash', [packagePath('action/sandbox.sh')], { env, reject: false });
  expect(exitCode).toBe(code);
  expect(readFileSync(asked, 'utf8').trim().split('\n').at(-1)).toContain(last);
});

test('with a key, the review is posted', async () => {
  need('gh');
  const task = stack.script((request) => verdict(request, { 1: failing('A typo.', { file: 'why.txt', line: 1 }) }));
  const hub = github.create(answerRepository({}, ITEMS));
  hub.push('change', { 'answer.txt': '42\n', 'why.txt': 'Fife\n' });
  const pull = hub.open('change', { title: task });
  const job = await runJob({
    origin: hub.bare,
    address: hub.address,
    head: 'change',
    url: pull.url,
    token: ME,
    key: KEY,
    env: stack.env,
  });
  expect([job.code, pull.lineComments.map(({ path }) => path)]).toEqual([1, ['why.txt']]);
  expect(job.summary).toContain('Not approved');
});

test('the job of one commit does not pass on the review of a later one', async () => {
  need('gh');
  const hub = github.create(answerRepository({}, ITEMS));
  git(hub.bare, 'branch', 'of-the-event', hub.push('change', { 'answer.txt': '41\n' }));
  hub.push('change', { 'answer.txt': '42\n' });
  const { url } = hub.open('change', { title: stack.script((request) => verdict(request)) });
  const job = await runJob({
    origin: hub.bare,
    address: hub.address,
    head: 'of-the-event',
    url,
    token: ME,
    key: KEY,
    env: stack.env,
  });
  expect([job.code, job.log]).toEqual([1, expect.stringContaining('has moved on')]);
});
