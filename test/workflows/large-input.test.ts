import { expect, test } from 'vitest';
import { answerRepository, SOLVE, writerOf } from '../support/files.js';
import { startLine } from '../support/holds.js';
import { until, useStack } from '../support/stack.js';

const stack = useStack();
const writer = writerOf(SOLVE);

/** Each title has a number that differs from run to run, as a port or a time does. */
const MANY_TESTS = `awk -v now=$(date +%s%N) 'BEGIN {
  print "1..100000"; for (i = 1; i <= 100000; i++) print "ok " i " - starts at " now "." i
}' > report.tap`;

/** Starts a loop, and returns once its check has written its output and ended. */
async function afterOutput(run: string, check: object) {
  const line = await startLine(() => 'go');
  const repo = answerRepository({ checks: [{ name: 'test', run: `${run}; ${line.ask}`, network: true, ...check }] });
  const handle = await stack.start({ repo, writer });
  await until(() => line.sockets.some((socket) => socket.readableEnded));
  return handle;
}

/** A worker that stalls misses its heartbeats, and the steps of all its loops are then tried again. */
async function expectApprovalAtFirstAttempt(handle) {
  const kinds = [];
  for await (const event of handle.events()) kinds.push(event.kind === 'status' ? event.status : event.kind);
  expect(kinds.filter((kind) => /waiting|attempt-failed|approved/.test(kind))).toEqual(['approved']);
}

test('a loop with 100,000 numbered tests is approved, and so is one beside it', async () => {
  const large = await afterOutput(MANY_TESTS, { junit: 'report.tap', minTests: 100_000 });
  const small = await stack.start({ repo: answerRepository(), writer });
  await Promise.all([large, small].map(expectApprovalAtFirstAttempt));
});

test('such a loop can be cancelled while its report is read', async () => {
  const large = await afterOutput(MANY_TESTS, { junit: 'report.tap' });
  await large.cancel();
  expect(await large.wait()).toMatchObject({ status: 'cancelled' });
});

test('a pattern that never ends holds up neither another loop nor its own cancel', async () => {
  const stuck = await afterOutput(`echo ${'a'.repeat(99)}`, { metric: { pattern: '(a+)+b', min: 1 } });
  await expectApprovalAtFirstAttempt(await stack.start({ repo: answerRepository(), writer }));
  expect(await stuck.status()).toMatchObject({ status: 'running' });
  await stuck.cancel();
  expect(await stuck.wait()).toMatchObject({ status: 'cancelled' });
});

test('a writer and a reviewer that print megabytes of short lines hold up no loop', async () => {
  const verdict = `printf '~~~json\\n{"items":[{"id":"1","status":"PASS"}]}\\n~~~\\n'`;
  const chatter = 'yes hello | head -n 1000000';
  const agents = { writer: `command:${SOLVE}; (${chatter}) || :`, reviewer: `command:(${chatter}) || :; ${verdict}` };
  const loud = await stack.start({ repo: answerRepository({}, ['It is right.']), ...agents });
  await Promise.all([loud, await stack.start({ repo: answerRepository(), writer })].map(expectApprovalAtFirstAttempt));
});

test('instructions that are slow to parse hold up no loop, and their imports reach the writer', async () => {
  const slow = `See @style.md\n\n${'[a]('.repeat(60_000)} @${'a/'.repeat(40_000)}`;
  const repo = answerRepository({}, [], { 'AGENTS.md': slow, 'style.md': 'Use whole numbers.\n' });
  const large = await stack.start({ repo, writer: `command:grep -q 'Use whole numbers' && ${SOLVE}` });
  await Promise.all([large, await stack.start({ repo: answerRepository(), writer })].map(expectApprovalAtFirstAttempt));
});
