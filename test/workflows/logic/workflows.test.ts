import { ApplicationFailure } from '@temporalio/common';
import { describe, expect, test } from 'vitest';
import { ruleOn } from '../../../workflows/loop/actions.js';
import { FAILURES } from '../../../workflows/loop/names.js';
import { latch } from '../../support/holds.js';
import { until } from '../../support/stack.js';
import { failed, passed, roundsOf, stateWith } from '../../support/states.js';
import { useMockedActivities } from './mocked.js';

const temporal = useMockedActivities();

/** The activities of a loop whose gate passes from that round on. */
function loopThatPassesIn(good: number, settings = {}, more = {}) {
  return {
    openLoop: () => ({ state: stateWith(settings), wait: null }),
    write: ({ round }) => ({ kind: 'written', round, gaveUp: false }),
    check: ({ round }) => ({ kind: 'judged', round, summary: (round >= good ? passed : failed)(`draft-${round}`) }),
    split: () => ({ kind: 'split' }),
    deliver: ({ round, status }) => ({ kind: 'ended', outcome: { status, round, branch: 'b', commit: 'c' } }),
    takeActs: ({ state, acts }) => acts.flatMap((act) => (ruleOn('id', state, act) as any).transition ?? []),
    ...more,
  };
}

const throwing = (type: string, ...details: unknown[]) => {
  throw ApplicationFailure.nonRetryable('No.', type, ...details);
};

describe.concurrent('reviewLoop', () => {
  test('writes until a draft passes, and gives what was delivered', async () => {
    const { handle, names } = await temporal.start('reviewLoop', loopThatPassesIn(2));
    expect(await handle.result()).toEqual({ status: 'approved', reason: null, round: 2, branch: 'b', commit: 'c' });
    expect(names()).toEqual(['openLoop', 'check', 'write', 'check', 'write', 'check', 'deliver']);
  });

  test('at its cap proposes a split and waits, and a ship then overrides', async () => {
    const { handle, names } = await temporal.start('reviewLoop', loopThatPassesIn(9, { maxRounds: 1 }));
    await until(() => names().includes('recordEscalation'));
    expect(names().slice(-2)).toEqual(['split', 'recordEscalation']);
    await handle.signal('shipIt', { by: 'owner' });
    expect(await handle.result()).toMatchObject({ status: 'overridden', round: 1 });
  });

  test('escalates when nobody ships in time, and delivers nothing', async () => {
    const { handle, names } = await temporal.start(
      'reviewLoop',
      loopThatPassesIn(1, { shipIt: 'required', waitForMs: 50 }),
    );
    expect(await handle.result()).toMatchObject({ status: 'escalated', reason: 'timeout', round: 1 });
    expect(names()).not.toContain('deliver');
  });

  test('that is started anew goes on with the wait that it was in', async () => {
    const state = stateWith({ shipIt: 'required' }, { rounds: roundsOf(failed('base'), passed('draft')) });
    const openLoop = () => ({ state, wait: { reason: 'ship', sinceMs: Date.now() - state.settings.waitForMs } });
    const { handle, names } = await temporal.start('reviewLoop', { openLoop });
    expect(await handle.result()).toMatchObject({ reason: 'timeout' });
    expect(names()).toEqual(['openLoop', 'recordWait', 'isActOnItsWay', 'recordEscalation']);
  });

  test('waits out a limit, and uses no round for it', async () => {
    let tries = 0;
    const write = ({ round }) => (++tries === 1 ? throwing(FAILURES.limit, Date.now()) : { kind: 'written', round });
    const { handle, inputsOf } = await temporal.start('reviewLoop', loopThatPassesIn(1, { maxRounds: 1 }, { write }));
    expect(await handle.result()).toMatchObject({ status: 'approved', round: 1 });
    expect(inputsOf('recordWait')).toMatchObject([{ reason: 'limit' }]);
  });

  test('is not cancelled in mid-delivery', async () => {
    const delivering = latch();
    const usual = loopThatPassesIn(1);
    const deliver = (input) => delivering.opened.then(() => usual.deliver(input));
    const { handle, names } = await temporal.start('reviewLoop', { ...usual, deliver });
    await until(() => names().includes('deliver'));
    await handle.cancel();
    delivering.open();
    expect(await handle.result()).toMatchObject({ status: 'approved' });
  });
});

describe.concurrent('landLoops', () => {
  /** The gate fails with `bad` until that is repaired. */
  function landingOf(queue: string[], bad: string, isRepairDone: () => boolean) {
    const children: string[] = [];
    const child = () => {
      const { start } = temporal.prepare(loopThatPassesIn(1));
      children.push(start.workflowId);
      return start;
    };
    let broken: string | null = bad;
    const mocks = {
      readQueue: () => queue,
      mergeResults: ({ count }) => ({
        trial: queue.slice(0, count).join(''),
        loops: queue.slice(0, count),
        gates: [child()],
      }),
      settleTrial: ({ trial }) => !trial.includes(broken) && queue.splice(0, trial.length).length > 0,
      prepareRepair: () => ({ id: 'repair', start: child() }),
      settleRepair: () => (isRepairDone() ? ((broken = null), 'repaired') : null),
      finishLanding: () => ({ status: 'done' }),
    };
    return { mocks, children };
  }

  test('tries all, halves, waits for a repair, and finishes, with each gate and repair as its child', async () => {
    let isDone = false;
    const { mocks, children } = landingOf(['a', 'b', 'c', 'd'], 'c', () => isDone);
    const { handle, inputsOf, names } = await temporal.start('landLoops', mocks);
    await until(() => names().includes('settleRepair'));
    expect(inputsOf('prepareRepair')).toEqual([{ loop: 'c', trial: 'c' }]);

    isDone = true;
    await handle.signal('loopChanged');
    expect(await handle.result()).toEqual({ status: 'done' });
    expect(inputsOf('settleTrial').map(({ trial }) => trial)).toEqual(['abcd', 'ab', 'c', 'cd']);
    const parents = await Promise.all(
      children.map(async (id) => (await temporal.handleOf(id).describe()).parentExecution),
    );
    expect(parents.map((parent) => parent?.workflowId)).toEqual(Array(5).fill(handle.workflowId));
  });

  test('makes no branch once it is cancelled', async () => {
    const { handle, names } = await temporal.start('landLoops', landingOf(['a'], 'a', () => false).mocks);
    await until(() => names().includes('settleRepair'));
    await handle.cancel();
    await expect(handle.result()).rejects.toThrow(/cancel/i);
    expect(names()).not.toContain('finishLanding');
  });
});

test.concurrent('runPlan starts each step as it becomes ready, and its steps outlive it', async () => {
  const [first, second] = [1, 2].map(() => temporal.prepare(loopThatPassesIn(1, { shipIt: 'required' })));
  const answers = [['first'], null, ['second'], []];
  const { handle, names } = await temporal.start('runPlan', {
    findReadySteps: () => answers.shift(),
    prepareStep: ({ step }) => ({ first, second })[step].start,
  });
  await until(() => answers.length === 2 && first.names().includes('recordWait'));
  expect([names().filter((name) => name === 'prepareStep').length, second.names()]).toEqual([1, []]);

  await handle.signal('loopChanged');
  await handle.result();
  await temporal.handleOf(second.start.workflowId).signal('shipIt', { by: 'owner' });
  expect(await temporal.handleOf(second.start.workflowId).result()).toMatchObject({ status: 'approved' });
});

test.concurrent('rubricEdit lets its loops go on only once a decision counts', async () => {
  const ruleOnDecisions = ({ acts }) => (acts.some(({ by }) => by === 'owner') ? 'approved' : 'pending');
  const { handle, names, inputsOf } = await temporal.start('rubricEdit', {
    pauseLoops: () => 2,
    ruleOnDecisions,
    resumeLoops: () => 2,
  });
  await handle.signal('approveRubric', { by: 'stranger', version: 'v' });
  await until(() => inputsOf('ruleOnDecisions').some(({ acts }) => acts.length > 0));
  expect(names()).not.toContain('resumeLoops');

  await handle.signal('approveRubric', { by: 'owner', version: 'v' });
  expect(await handle.result()).toBe('approved');
  expect([names()[0], names().at(-1)]).toEqual(['pauseLoops', 'resumeLoops']);
});
