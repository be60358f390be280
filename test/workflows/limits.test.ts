import { describe, expect, test } from 'vitest';
import { httpError, inTurns, rateLimited, verdict, writeFiles } from '../../examples/model/replies.js';
import { answerRepository, SOLVE, writerOf } from '../support/files.js';
import { startLine } from '../support/holds.js';
import { unique, useStack } from '../support/stack.js';

const stack = useStack({ COUNTERSIGN_MAX_AGENTS: '1' });

const ANSWER = { 'answer.txt': '42\n' };
const FIVE_HOURS_S = 5 * 3600;
const isLimited = (loop) => loop.reason === 'limit';
const wakeOf = (loop) => Date.parse(/goes on at (\S+Z)/.exec(loop.detail)![1]);
/** Commands that differ are accounts that differ, so their limits hold no other test up. */
const account = (shell: string) => `command:: ${unique('account')}; ${shell}`;

describe.concurrent('a loop', () => {
  test('does not take "429" in a successful answer for a limit', async () => {
    const words = 'HTTP 429: rate limit reached, usage limit exceeded. retry-after: 3600';
    const task = stack.script((request) =>
      request.role === 'writer' ? writeFiles(request, ANSWER, words) : verdict(request, { 1: ['PASS', words] }),
    );
    const handles = await Promise.all([
      stack.start({ task, repo: answerRepository({}, ['It is right.']) }),
      stack.start({ repo: answerRepository(), writer: account(`echo '${words}'; echo 'retry-after: 3600'; ${SOLVE}`) }),
    ]);
    for (const handle of handles) {
      const kinds = [];
      for await (const event of handle.events()) kinds.push(event.kind === 'status' ? event.status : event.kind);
      expect(kinds.filter((kind) => /waiting|attempt-failed|approved/.test(kind))).toEqual(['approved']);
    }
  });

  test('waits out exit 75 more often than a step has attempts, and uses no round', async () => {
    const line = await startLine((nth) => (nth <= 4 ? 'limit' : 'go'));
    const writer = account(`${line.ask}; [ $word = go ] || { echo 'retry-after: 0.5'; exit 75; }; ${SOLVE}`);
    expect(await stack.run({ repo: answerRepository(), writer, maxRounds: 1 })).toMatchObject({ status: 'approved' });
    expect(line.sockets).toHaveLength(5);
    line.close();
  });

  test('escalates once limits have gone on for --wait-for', async () => {
    const loop = await stack.run({ repo: answerRepository(), writer: account('exit 75'), waitFor: '4s' });
    expect(loop).toMatchObject({ status: 'escalated', reason: 'timeout', open: false, rounds: [] });
    expect(loop.detail).toContain('reported a limit');
  });

  test("escalates at exit 76 with the writer's reason", async () => {
    const loop = await stack.run({ repo: answerRepository(), writer: writerOf('echo The test is wrong.; exit 76') });
    expect(loop).toMatchObject({ status: 'escalated', reason: 'gave-up', detail: 'The test is wrong.' });
  });

  test('does not approve in a review what a writer left as it gave up', async () => {
    const repo = answerRepository();
    const { id } = await stack.run({ repo, writer: writerOf(`${SOLVE}; echo Only half is done.; exit 76`) });
    const { json } = await stack.cli(['review', id, '--json'], repo);
    expect(json).toMatchObject({ status: 'escalated', rounds: [{ findings: [{ kind: 'unfinished' }] }] });
  });

  test.for([
    ['a bad key', httpError(401), 'Correct ANTHROPIC_API_KEY'],
    ['an empty account', httpError(400, { message: 'Your credit balance is too low.' }), 'Add credit'],
    ['a spend cap', httpError(429, { code: 'enforced_spend_limit_reached' }), 'raise the cap'],
    ['an unknown model', httpError(404), 'has no model claude-sonnet-5-6'],
  ] as const)('says what to fix at %s, and goes on from that turn at retry', async ([, refusal, advice]) => {
    const task = stack.script((request) => (stack.calls(task).length === 2 ? refusal : writeFiles(request, ANSWER)));
    const handle = await stack.start({ task, repo: answerRepository() });
    expect(await handle.wait()).toMatchObject({ reason: 'error', detail: expect.stringContaining(advice) });
    await handle.retry();
    expect(await handle.wait()).toMatchObject({ status: 'approved', resultRound: 1 });
    expect(stack.calls(task).map(({ turn }) => turn)).toEqual([0, 1, 1]);
  });

  test("counts a failed attempt's spend against the budget", async () => {
    const task = stack.script(() => ({ text: 'Half of this.', breaks: 'cut', usage: { inputTokens: 300_000 } }));
    const loop = await stack.run({ task, repo: answerRepository(), budget: 1 });
    expect(loop).toMatchObject({ status: 'escalated', reason: 'budget', costUsd: expect.closeTo(1.2) });
    expect(stack.calls(task)).toHaveLength(2);
  });

  test('keeps the edits that were paid for when the budget ends in mid-write', async () => {
    const tools = [{ name: 'write', input: { path: 'answer.txt', content: '42\n' } }];
    const task = stack.script(() => ({ tools, usage: { outputTokens: 60_000 } }));
    const loop = await stack.run({ task, repo: answerRepository(), budget: 1 });
    expect(loop).toMatchObject({ status: 'escalated', reason: 'budget', resultRound: 1, rounds: [{ gate: 'passed' }] });
    expect(stack.calls(task)).toHaveLength(2);
  });

  test('does not take an unknown cost for $0, and bounds it in tokens', async () => {
    const usage = { inputTokens: 40_000, outputTokens: 10_000, cacheReadTokens: 100_000 };
    const task = stack.script(() => ({ tools: [{ name: 'glob', input: { pattern: '*' } }], usage }));
    const loop = await stack.run({ task, repo: answerRepository(), writer: 'claude:in-house', budget: 1 });
    expect(loop).toMatchObject({ status: 'escalated', reason: 'budget', costUsd: null });
    expect(loop.warnings.join()).toMatch(/in-house.*250,000 tokens/);
    expect(stack.calls(task)).toHaveLength(3);
  });
});

test('with no reset time, waits double from 1 s, and start from 1 s again after a reply', async () => {
  const limited = [1, 2, 4];
  const task = stack.script((request) =>
    limited.includes(stack.calls(task).length)
      ? rateLimited()
      : inTurns(request, [[{ name: 'write', input: { path: 'answer.txt', content: '42\n' } }]]),
  );
  await stack.sql(`
    CREATE TABLE waits (n serial, seconds float);
    CREATE FUNCTION note_wait() RETURNS trigger LANGUAGE plpgsql AS
      $$ BEGIN INSERT INTO waits (seconds) VALUES (extract(epoch FROM NEW.until - now())); RETURN NULL; END $$;
    CREATE TRIGGER note AFTER INSERT OR UPDATE ON limits FOR EACH ROW EXECUTE FUNCTION note_wait()`);
  expect((await stack.run({ task, repo: answerRepository() })).status).toBe('approved');
  expect((await stack.sql('SELECT seconds FROM waits ORDER BY n')).map(({ seconds }) => seconds)).toEqual([1, 2, 1]);
});

test('loops on one account share a five-hour limit across a restart, holding no slot', async () => {
  const task = stack.script((request) =>
    stack.calls(task).length === 1 ? rateLimited(FIVE_HOURS_S) : writeFiles(request, ANSWER),
  );
  const resetMs = Date.now() + FIVE_HOURS_S * 1000;
  const repo = answerRepository();
  const handles = await Promise.all([1, 2, 3].map(() => stack.start({ task, repo, maxRounds: 1 })));
  const wakes = (await Promise.all(handles.map(({ id }) => stack.when(id, isLimited)))).map(wakeOf);
  expect(stack.calls(task)).toHaveLength(1);
  expect(Math.min(...wakes)).toBeGreaterThanOrEqual(resetMs);
  expect(new Set(wakes).size).toBeGreaterThan(1);

  await stack.killWorker('SIGTERM');
  await stack.startWorker();
  // The worker has one slot for agents.
  expect((await stack.run({ repo, writer: writerOf(SOLVE) })).status).toBe('approved');
  const [retried, cancelled, left] = handles;
  expect(await stack.temporal.workflow.getHandle(left.id).query('status')).toMatchObject({ reason: 'limit' });
  expect(stack.calls(task)).toHaveLength(1);

  expect((await cancelled.cancel()).status).toBe('cancelled');
  expect((await retried.retry()).accepted).toBe(true);
  expect(await retried.wait()).toMatchObject({ status: 'approved', resultRound: 1 });
  expect(await left.status()).toMatchObject({ status: 'waiting', reason: 'limit', rounds: [] });
});
