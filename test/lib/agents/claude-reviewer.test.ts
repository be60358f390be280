import { expect, test } from 'vitest';
import { httpError, splitInto, verdict } from '../../../examples/model/replies.js';
import { TURNS } from '../../../lib/agents/agent.js';
import {
  calling,
  claudeWith,
  failureOf,
  inOrder,
  PNG,
  reviewRequest,
  sessionWith,
  SPLIT_REQUEST,
} from '../../support/agents.js';

const passing = (...ids: number[]) =>
  JSON.stringify({ items: ids.map((id) => ({ id: `${id}`, status: 'PASS', reason: 'ok' })) });

test('the reviewer can read but not write, and judges every item', async () => {
  const { agent, requests } = await claudeWith(
    inOrder(calling('write', { path: 'a.txt', content: 'fixed' }), (request) =>
      verdict(request, { 2: ['FAIL', 'Got 429: rate limit is not handled.'] }, { nits: ['Terse.'] }),
    ),
  );
  const session = sessionWith({ 'a.txt': 'rude' });
  const answer = await agent.review(reviewRequest(), session);
  expect(answer).toMatchObject({ items: [{ status: 'PASS' }, { status: 'FAIL' }], nits: ['Terse.'], rating: null });
  expect(requests[0]).toMatchObject({ role: 'reviewer', model: 'claude-opus-5-6', tools: ['read', 'grep', 'glob'] });
  expect(session.read('a.txt')).toBe('rude');
});

test.each([
  ['no item', passing()],
  ['six of seven', passing(1, 2, 3, 4, 5, 6)],
  ['one twice', passing(1, 2, 3, 4, 5, 6, 7, 7)],
  ['an empty object', '{}'],
])('an answer with %s is an error, and the retry starts afresh', async (_name, text) => {
  const { agent, requests } = await claudeWith(inOrder({ text }, (request) => verdict(request)));
  const session = sessionWith();
  const error = await failureOf(agent.review(reviewRequest({}, 7), session));
  expect(error).toMatchObject({ recovery: { kind: 'retry' }, detail: expect.stringContaining(text) });
  expect((await agent.review(reviewRequest({}, 7), session)).items).toHaveLength(7);
  expect(requests[1]!.turn).toBe(0);
});

test.each(['max_tokens', 'refusal', 'schema_enforcement_failed', 'model_context_window_exceeded'] as const)(
  'an answer that stops at %s is no verdict, however complete it looks',
  async (stopReason) => {
    const { agent } = await claudeWith((request) => ({ ...verdict(request), stopReason }));
    expect((await failureOf(agent.review(reviewRequest(), sessionWith()))).recovery.kind).toBe('retry');
  },
);

test('a 529, then cut-off JSON, then a verdict give that verdict, which is not asked for again', async () => {
  const { agent, requests } = await claudeWith(
    inOrder(
      calling('glob', { pattern: '*' }),
      httpError(529),
      { text: '{"items": [{"id', stopReason: 'max_tokens' },
      (request) => verdict(request),
    ),
  );
  const session = sessionWith();
  const review = () => agent.review(reviewRequest(), session);
  expect([(await failureOf(review())).recovery.kind, (await failureOf(review())).recovery.kind]).toEqual([
    'outage',
    'retry',
  ]);
  expect(await review()).toEqual(await review());
  expect(requests.map(({ turn }) => turn)).toEqual([0, 1, 1, 0]);
  expect(session.journal.calls).toHaveLength(3);
});

test('a reviewer that is shown one part of a 2 MB diff can read its last line', async () => {
  const work = `diff --git a/big b/big\n${'+padding padding padding\n'.repeat(85_000)}diff --git a/z b/z\n+backdoor\n`;
  const { agent, requests } = await claudeWith((request) => {
    const [, path] = /All of it is in "(.+?)"/.exec(request.prompt)!;
    if (request.turn === 0) return calling('read', { path, offset: 85_003 });
    return verdict(request, { 1: ['FAIL', request.results[0]!.text] });
  });
  const part = { number: 1, of: 11, start: 0, end: 1023, paths: ['big'] };
  const answer = await agent.review(reviewRequest({ work, part }), sessionWith({ '.review/draft.diff': work }));
  expect(answer.items[0]!.reason).toBe('85003\t+backdoor');
  expect(requests[0]!.prompt).toContain('lines 1 to 41');
  expect(requests[0]!.prompt).not.toContain('backdoor');
});

test('evidence arrives as labelled images and text, and a verdict names it', async () => {
  const evidence = [
    { name: 'during.png', mediaType: 'image/png', content: PNG },
    { name: 'scroll.txt', mediaType: 'text/plain', content: Buffer.from('scrollY=0') },
  ];
  const { agent, requests } = await claudeWith((request) =>
    verdict(request, { 1: ['BLOCKED', 'Too late.', ['during.png']] }),
  );
  const answer = await agent.review(reviewRequest({ evidence }), sessionWith());
  expect(requests[0]).toMatchObject({ images: [evidence[0]], prompt: expect.stringContaining('scrollY=0') });
  expect(answer.items[0]).toMatchObject({ status: 'BLOCKED', evidence: ['during.png'] });
});

test('a reviewer that keeps reading is told to answer', async () => {
  const { agent, requests } = await claudeWith((request) =>
    request.raw.includes('Give your answer now') ? verdict(request) : calling('glob', { pattern: '*' }),
  );
  await agent.review(reviewRequest(), sessionWith());
  expect(requests).toHaveLength(TURNS.reviewer);
  expect(requests.at(-1)!.body.tool_choice).toEqual({ type: 'none' });
});

test('a reviewer that runs out of time has failed an attempt', async () => {
  const { agent } = await claudeWith(() => ({ delayMs: 60_000 }));
  const error = await failureOf(agent.review(reviewRequest(), sessionWith({}, { timeoutMs: 100 })));
  expect(error).toMatchObject({ recovery: { kind: 'retry' }, message: expect.stringContaining('--step-timeout') });
});

test('the policy reviewer has no tools, and gives a rating', async () => {
  const { agent, requests } = await claudeWith((request) =>
    verdict(request, { 1: ['NEEDS_HUMAN', 'Large.'] }, { rating: 3 }),
  );
  expect(await agent.review(reviewRequest({ role: 'policy' }), sessionWith())).toMatchObject({ rating: 3 });
  expect(requests[0]).toMatchObject({ role: 'policy', tools: [] });
});

test('a split is two to six tasks, from one call with no tools', async () => {
  const { agent, requests } = await claudeWith(
    inOrder(
      (request) => splitInto(request, ['All']),
      (request) => splitInto(request, ['A', 'B']),
    ),
  );
  expect((await failureOf(agent.split!(SPLIT_REQUEST, sessionWith()))).recovery.kind).toBe('retry');
  expect(await agent.split!(SPLIT_REQUEST, sessionWith())).toEqual([{ task: 'A' }, { task: 'B' }]);
  expect(requests[1]).toMatchObject({ role: 'split', tools: [], prompt: expect.stringContaining('still rude') });
});
