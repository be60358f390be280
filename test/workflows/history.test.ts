import pg from 'pg';
import { describe, expect, test } from 'vitest';
import { answerRepository, printVerdict, SOLVE, writerOf } from '../support/files.js';
import { NEVER, startLine } from '../support/holds.js';
import { until, useStack } from '../support/stack.js';

const stack = useStack();

/** The history of each run of a loop's workflow, oldest first. */
async function runsOf(id: string) {
  const runs = [];
  for (let runId: string | null | undefined; runId !== null;) {
    const { events } = await stack.temporal.workflow.getHandle(id, runId).fetchHistory();
    runs.unshift(events!);
    runId = events![0].workflowExecutionStartedEventAttributes!.continuedExecutionRunId || null;
  }
  return runs;
}

/** Sends wake-ups until the history is that long, no faster than the loop takes them. */
async function flood(id: string, events: number) {
  const workflow = stack.temporal.workflow.getHandle(id);
  while ((await workflow.describe()).historyLength < events) {
    await Promise.all(Array.from({ length: 50 }, () => workflow.signal('rubricChanged')));
    await until(async () => !(await workflow.describe()).raw.pendingWorkflowTask);
  }
}

const actsOf = async (id: string) => (await stack.countersign.get(id).status()).acts;

describe.concurrent("a loop's history", { timeout: 240_000 }, () => {
  test('stays small through 20 rounds', async () => {
    const [odd, even] = [printVerdict(['FAIL', 'PASS']), printVerdict(['PASS', 'FAIL'])];
    const loop = await stack.run({
      repo: answerRepository({}, ['One.', 'Two.']),
      writer: writerOf(`${SOLVE}; echo $COUNTERSIGN_ROUND > round.txt`),
      reviewer: `command:if (( COUNTERSIGN_ROUND % 2 )); then ${odd}; else ${even}; fi`,
      maxRounds: 20,
    });
    expect([loop.reason, loop.rounds.length]).toEqual(['cap', 20]);
    const { historyLength, historySize } = await stack.temporal.workflow.getHandle(loop.id).describe();
    expect(historyLength).toBeLessThan(1000);
    expect(historySize).toBeLessThan(500_000);
  });

  test('starts afresh in a long run of limits', async () => {
    const LIMITS = 8;
    const line = await startLine((nth) => (nth <= LIMITS ? 'limit' : 'go'));
    const writer = `command:${line.ask}; [ $word = go ] || { echo 'retry-after: 3600'; exit 75; }; ${SOLVE}`;
    const handle = await stack.start({ repo: answerRepository(), writer, maxRounds: 1 });
    for (let n = 1; n <= LIMITS; n++) {
      await stack.when(handle.id, ({ reason }) => reason === 'limit' && line.sockets.length === n);
      // Stands in for the thirty waits that it would take to get this far.
      if (n === 1) await flood(handle.id, 870);
      await handle.retry();
    }
    expect((await handle.wait()).status).toBe('approved');
    const runs = await runsOf(handle.id);
    expect(runs.length).toBeGreaterThan(1);
    expect(Math.max(...runs.map(({ length }) => length))).toBeLessThan(1100);
    line.close();
  });

  test('starts afresh in a flood of signals, and loses neither an act nor a cancellation', async () => {
    // While this lock is held the writer can neither work nor stop, so the loop stays between its two runs.
    const blocker = new pg.Client(stack.env.COUNTERSIGN_DATABASE_URL);
    await blocker.connect();
    await blocker.query('BEGIN; LOCK TABLE turns');
    const handle = await stack.start({ task: stack.script(() => NEVER), repo: answerRepository() });
    const workflow = stack.temporal.workflow.getHandle(handle.id);
    let sent = 0;
    const send = (count: number) =>
      Promise.all(Array.from({ length: count }, () => workflow.signal('retry', { by: 'flood', id: `act-${++sent}` })));
    try {
      await stack.when(handle.id, ({ step }) => step?.name === 'write');
      await send(20);
      await flood(handle.id, 2000);
      await send(1);
      await until(async () =>
        (await runsOf(handle.id))[0].some((event) => event.activityTaskCancelRequestedEventAttributes),
      );
      await send(20);
      await workflow.cancel();
    } finally {
      await blocker.end();
    }

    expect((await handle.wait()).status).toBe('cancelled');
    await workflow.result().catch(() => {});
    const acts = await actsOf(handle.id);
    expect([acts.length, new Set(acts.map(({ id }) => id)).size]).toEqual([sent, sent]);
    const runs = await runsOf(handle.id);
    expect(runs).toHaveLength(2);
    expect(runs[0].length).toBeLessThan(2500);
  });
});

test('a ship that is still queued as the loop starts afresh is carried over', async () => {
  const handle = await stack.start({ repo: answerRepository(), writer: writerOf(SOLVE), shipIt: 'required' });
  await handle.wait();
  await flood(handle.id, 880);
  await stack.killWorker('SIGTERM');
  const workflow = stack.temporal.workflow.getHandle(handle.id);
  await Promise.all(Array.from({ length: 130 }, () => workflow.signal('shipIt')));
  await workflow.signal('shipIt', { by: 'owner@example.com', ticket: (await handle.status()).ticket });
  await stack.startWorker();

  expect((await stack.when(handle.id, ({ open }) => !open)).status).toBe('approved');
  const [, second] = await runsOf(handle.id);
  const input = Buffer.from(second[0].workflowExecutionStartedEventAttributes!.input!.payloads![0].data!).toString();
  expect(JSON.parse(input).carried.acts.at(-1)).toMatchObject({ kind: 'ship', by: 'owner@example.com' });
  await workflow.result();
  expect((await workflow.describe()).searchAttributes.CountersignStatus).toEqual(['approved']);
  expect(await actsOf(handle.id)).toHaveLength(131);
});
