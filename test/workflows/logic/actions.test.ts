import { expect, test } from 'vitest';
import { actFor, offeredActions, ruleOn } from '../../../workflows/loop/actions.js';
import { decide } from '../../../workflows/loop/decide.js';
import { apply, type LoopState } from '../../../workflows/loop/state.js';
import { failed, passed, roundsOf, stateWith } from '../../support/states.js';

const BASE = failed('base');
const after = (summary, settings = {}, more = {}) => stateWith(settings, { rounds: roundsOf(BASE, summary), ...more });
const asking = (question?: string) =>
  stateWith({}, { rounds: [...roundsOf(BASE), { summary: null, sentBack: false, request: 'w', question } as any] });
const escalated = (reason) => after(failed('a'), {}, { escalation: { reason, splitDone: true } });

test.for<[string, LoopState, string[], string | null, string | null]>([
  ['at work', after(failed('a')), ['ship', 'note', 'cancel'], 'note', 'retry-gate'],
  ['waiting to ship', after(passed('a'), { shipIt: 'required' }), ['ship', 'send-back', 'cancel'], 'send-back', null],
  [
    'waiting to ship at the cap',
    after(passed('a'), { shipIt: 'required', maxRounds: 1 }),
    ['ship', 'continue', 'cancel'],
    null,
    null,
  ],
  ['asking for permission', asking(), ['allow', 'refuse', 'cancel'], 'refuse', null],
  ['asking a question', asking('alone'), ['answer', 'cancel'], 'answer', null],
  [
    'short of evidence',
    after(passed('a', { blocked: 1 })),
    ['retry-judges', 'ship', 'send-back', 'cancel'],
    'send-back',
    'retry-judges',
  ],
  ['held by an error', stateWith({}, { hold: { reason: 'error' } }), ['retry-step', 'cancel'], 'note', 'retry-step'],
  [
    'paused by an edit',
    stateWith({}, { rubric: { version: 'v', pending: true } }),
    ['decide-edit', 'cancel'],
    'note',
    null,
  ],
  ['at its cap', escalated('cap'), ['retry-gate', 'continue', 'ship', 'cancel'], null, 'retry-gate'],
  ['given up', escalated('gave-up'), ['resume', 'retry-gate', 'continue', 'ship', 'cancel'], 'resume', 'retry-gate'],
])(
  'a loop that is %s offers its actions, and `revise` and `retry` each mean one act',
  ([, state, offered, revise, retry]) => {
    expect(offeredActions(state)).toEqual(offered);
    expect([actFor(state, 'revise'), actFor(state, 'retry')]).toEqual([revise, retry]);
    for (const [kind, name] of [
      ['revise', revise],
      ['retry', retry],
    ] as const) {
      const act = { kind, id: null, by: 'owner', note: 'Again.', target: null, signature: null };
      expect(ruleOn('id', state, act)).toMatchObject(name ? { accepted: true, name } : { accepted: false });
    }
  },
);

const OLD = { isOutdated: true } as const;

test("an approval waits for today's gate, on the base first, even where the draft is shipped meanwhile", () => {
  let state = stateWith({ shipIt: 'required' }, { rounds: roundsOf({ ...BASE, ...OLD }, passed('a', OLD)) });
  state = apply(state, { kind: 'shipped', round: 1 });
  for (const [round, summary] of [BASE, passed('a')].entries()) {
    expect(decide(state)).toEqual({ kind: 'judge', judge: 'gate', round });
    state = apply(state, { kind: 'judged', round, summary });
  }
  expect(decide(state)).toEqual({ kind: 'deliver', round: 1, status: 'approved' });
});

test('an outdated gate is not run again for a draft that has failed, or a loop that waits for something else', () => {
  expect(decide(after({ ...failed('a'), ...OLD }))).toEqual({ kind: 'write', round: 2 });
  const rounds = roundsOf({ ...BASE, ...OLD }, passed('a', { ...OLD, blocked: 1 }));
  expect(decide(stateWith({}, { rounds }))).toEqual({ kind: 'wait', reason: 'evidence' });
});

test('a draft that was sent back does not pass by coming again under a new rubric', () => {
  const rounds = roundsOf(BASE, passed('a', { version: 'old' }), passed('a'));
  rounds[1].sentBack = true;
  expect(decide(stateWith({}, { rounds }))).toEqual({ kind: 'write', round: 3 });
});

test('a ship that came before any draft does not take one whose writer ran out of money', () => {
  const rounds = [...roundsOf(BASE), { summary: passed('a'), sentBack: false, outOfBudget: true as const }];
  expect(decide(stateWith({}, { rounds, ship: { round: null } }))).toEqual({ kind: 'escalate', reason: 'budget' });
});
