import { expect, test } from 'vitest';
import { createAgent } from '../../../lib/agents/index.js';
import { failureOf, PNG, reviewRequest, sessionWith, writeRequest } from '../../support/agents.js';

const command = (shell: string) => createAgent({ kind: 'command', shell }, {});
const VERDICT = `echo '{"items":[{"id":"1","status":"PASS","reason":"ok"}],"rating":4}'`;

test('a command gets the prompt and its variables, and a success that mentions 429 is no limit', async () => {
  const session = sessionWith({}, { round: 2 });
  const agent = command(
    'cat > prompt; echo $COUNTERSIGN_{LOOP,ROUND,ROLE,DOCUMENT} > env; echo "429 rate limit"; echo retry-after: 9',
  );
  expect(await agent.write(writeRequest({ document: 'reply.md' }), session)).toMatchObject({ ending: 'done' });
  expect(session.read('env')).toBe('loop-1 2 writer reply.md\n');
  expect(session.journal.text).toContain(session.read('prompt'));
  expect(session.journal.text).toContain('429 rate limit');
  expect(session.journal.calls).toMatchObject([{ model: 'command', costUsd: null }]);
});

test('exit 75 is a limit, until the time that the command names', async () => {
  const named = await failureOf(command('echo "Retry-After: 120" >&2; exit 75').write(writeRequest(), sessionWith()));
  expect(named.recovery).toEqual({ kind: 'limit', resetAtMs: expect.closeTo(Date.now() + 120_000, -4) });
  const open = await failureOf(command('exit 75').review(reviewRequest(), sessionWith()));
  expect(open.recovery).toEqual({ kind: 'limit', resetAtMs: null });
});

test('exit 76 gives up for a writer, and is a failed attempt for a reviewer', async () => {
  const agent = command('echo "No way."; exit 76');
  expect(await agent.write(writeRequest(), sessionWith())).toEqual({ ending: 'gave-up', reason: 'No way.' });
  expect((await failureOf(agent.review(reviewRequest(), sessionWith()))).recovery.kind).toBe('retry');
});

test('any other exit is a failed attempt, even with a verdict, and its output stays out of the message', async () => {
  const error = await failureOf(command(`${VERDICT}; exit 3`).review(reviewRequest({}, 1), sessionWith()));
  expect(error).toMatchObject({ recovery: { kind: 'retry' }, message: "The reviewer's command failed: exit code 3." });
  expect(error.detail).toContain('PASS');
});

test("at the timeout a writer's work stands, and a reviewer has failed", async () => {
  const agent = command('sleep 30');
  expect(await agent.write(writeRequest(), sessionWith({}, { timeoutMs: 50 }))).toEqual({ ending: 'timeout' });
  expect((await failureOf(agent.review(reviewRequest(), sessionWith({}, { timeoutMs: 50 })))).recovery.kind).toBe(
    'retry',
  );
});

test.each([
  ['reviewer', 'reviewer .review/evidence\n', null],
  ['policy', 'policy\n', 4],
] as const)('a %s answers on standard output', async (role, variables, rating) => {
  const session = sessionWith();
  const request = reviewRequest({ role, evidence: [{ name: 'a.png', mediaType: 'image/png', content: PNG }] }, 1);
  const agent = command(`echo $COUNTERSIGN_{ROLE,EVIDENCE} > env; echo thinking >&2; ${VERDICT}`);
  expect(await agent.review(request, session)).toMatchObject({ items: [{ status: 'PASS' }], rating });
  expect(session.read('env')).toBe(variables);
});

test('a command that only repeats its prompt has given no verdict', async () => {
  expect((await failureOf(command('cat').review(reviewRequest(), sessionWith()))).recovery.kind).toBe('retry');
});
