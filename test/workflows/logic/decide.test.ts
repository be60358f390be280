import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { summarize } from '../../../lib/judging/verdicts/summarize.js';
import { ruleOn } from '../../../workflows/loop/actions.js';
import { decide, type Decision } from '../../../workflows/loop/decide.js';
import { bestRound } from '../../../workflows/loop/rounds.js';
import { apply, type LoopState, type Transition } from '../../../workflows/loop/state.js';
import { stateWith } from '../../support/states.js';

const often = <T>(usual: T, weight: number, ...rare: T[]) => fc.constantFrom(...Array<T>(weight).fill(usual), ...rare);

/** What the world does at one turn: perhaps something from outside, then how a step comes out. */
const turn = fc.record({
  outside: often('none', 14, 'ship', 'ship-named', 'revise', 'allow', 'retry', 'edit', 'approve', 'reject'),
  trouble: often('none', 30, 'error', 'limit', 'budget', 'gave-up'),
  draft: fc.integer({ min: 0, max: 12 }),
  gate: often(true, 2, false),
  guarded: often(false, 5, true),
  retires: often(false, 5, true),
  capture: often(true, 8, false),
  item: often('PASS', 3, 'FAIL', 'BLOCKED'),
  rule: often('PASS', 4, 'FAIL', 'NEEDS_HUMAN'),
  personActs: often(true, 5, false),
  noteInMidWrite: often(false, 9, true),
});
const world = fc.record({
  settings: fc.record({
    maxRounds: fc.integer({ min: 1, max: 6 }),
    shipIt: fc.constantFrom('allowed', 'required', 'off'),
    ifFailing: often(false, 3, true),
  }),
  has: fc.record({ evidence: fc.boolean(), items: fc.boolean(), policy: fc.boolean() }),
  given: often(null, 8, 'to-judge', 'unfinished', 'sent-back', 'review'),
  turns: fc.array(turn, { minLength: 1, maxLength: 60, size: 'max' }),
});
type World = typeof world extends fc.Arbitrary<infer T> ? T : never;
type Turn = World['turns'][number];

/** Plays a loop as the workflow does, and keeps its own account of what each judge said. */
class Play {
  state: LoopState;
  drafts = ['draft-0'];
  said = new Map<string, any>();
  acts: string[] = [];
  /** Writes with a guarded change that no person has allowed. */
  unseen = new Set<string>();
  reviews: string[] = [];
  /** How many notes have come, and how many of them the writer of each round had. */
  notes = 0;
  had = [0];
  trace: { state: LoopState; next: Decision; said: any; acts: string[]; unheard: number }[] = [];

  constructor(readonly world: World) {
    const { settings, turns, given } = world;
    this.state = stateWith(settings);
    if (given) this.give(given);
    // Past the last turn nobody acts and nothing breaks, so the loop has to end by itself.
    for (let i = 0; i < turns.length + 10 * settings.maxRounds + 10 && !this.state.outcome; i++) {
      const quiet = {
        ...turns[i % turns.length],
        outside: 'none',
        trouble: 'none',
        personActs: false,
        noteInMidWrite: false,
      };
      const now = turns[i] ?? quiet;
      this.outside(now.outside, now);
      const next = decide(this.state);
      const round = next.kind === 'deliver' ? next.round : 0;
      const said = { ...this.said.get(this.key(round)) };
      this.trace.push({ state: this.state, next, said, acts: [...this.acts], unheard: this.notes - this.had[round] });
      this.perform(next, now);
    }
  }

  /** Round 1 is given. */
  give(given: string) {
    this.drafts.push('given');
    this.had.push(0);
    this.notes = Number(given === 'sent-back');
    const toWriter = given === 'unfinished' || given === 'sent-back' || undefined;
    this.state.rounds.push({ summary: null, sentBack: given === 'sent-back', toWriter });
    this.state.notes = this.notes;
    Object.assign(this.state.settings, { ifFailing: false }, given === 'review' && { hasWriter: false, maxRounds: 1 });
  }

  key = (round: number) => `${this.drafts[round]} ${this.state.rubric.version}`;
  apply = (change: Transition) => void (this.state = apply(this.state, change));

  outside(what: string, now: Turn) {
    const { version, pending } = this.state.rubric;
    if (what === 'none') return;
    if (['edit', 'approve', 'reject'].includes(what)) {
      const standing = { version: what === 'approve' && pending ? `${version}+` : version, pending: what === 'edit' };
      return this.apply({ kind: 'rubric', standing });
    }
    const kind = what.replace('-named', '') as 'ship';
    const target = { 'ship-named': `draft-${now.draft}`, allow: this.drafts.at(-1) }[what] ?? null;
    const ruling = ruleOn('id', this.state, { kind, target, by: 'owner', note: 'Again.', id: null, signature: null });
    if (!ruling.accepted) return;
    this.acts.push(kind);
    const { kind: effect } = ruling.transition;
    if (effect === 'noted' || effect === 'revised') this.notes++;
    if (effect === 'allowed') this.unseen.delete(ruling.target!);
    if (effect === 'refused') this.unseen.delete(this.drafts.pop()!);
    if (effect === 'gate-retried') this.said.delete(this.key(this.drafts.length - 1));
    if (effect === 'judges-retried') {
      const key = this.key(this.drafts.length - 1);
      this.said.set(key, { gate: this.said.get(key).gate });
      this.reviews = this.reviews.filter((review) => !review.startsWith(key));
    }
    this.apply(ruling.transition);
  }

  perform(next: Decision, now: Turn) {
    if (next.kind === 'escalate') return this.apply({ kind: 'escalated', reason: next.reason });
    if (next.kind === 'split') return this.apply({ kind: 'split' });
    if (next.kind === 'end') return this.apply({ kind: 'ended', outcome: next.outcome });
    if (next.kind === 'deliver') return this.apply({ kind: 'ended', outcome: next });
    if (next.kind === 'wait') {
      if (next.reason === 'limit') return this.apply({ kind: 'limit-lifted' });
      if (!now.personActs) return this.apply({ kind: 'ended', outcome: { status: 'escalated', reason: 'timeout' } });
      const answers = {
        ship: now.gate ? 'revise' : 'ship',
        permission: now.gate ? 'allow' : 'revise',
        rubric: 'approve',
        escalated: 'revise',
      };
      return this.outside(answers[next.reason] ?? 'retry', now);
    }
    if (now.trouble === 'budget') return this.apply({ kind: 'escalated', reason: 'budget' });
    if (now.trouble === 'error' || now.trouble === 'limit')
      return this.apply({ kind: 'held', hold: { reason: now.trouble, untilMs: 0 }, atMs: 0 });
    if (next.kind === 'judge') return this.judge(next, now);
    const gaveUp = now.trouble === 'gave-up';
    const { notes: notesHad } = this.state;
    this.had[next.round] = this.notes;
    if (now.noteInMidWrite) this.outside('revise', now);
    if (!gaveUp) this.drafts.push(`draft-${now.draft}`);
    const canAsk = this.state.settings.shipIt !== 'off';
    const isNew = !this.drafts.slice(0, -1).includes(`draft-${now.draft}`);
    if (!gaveUp && now.guarded && canAsk && isNew) this.unseen.add(`draft-${now.draft}`);
    this.apply({ kind: 'written', round: next.round, gaveUp, notesHad });
  }

  judge({ judge, round }: Extract<Decision, { kind: 'judge' }>, now: Turn) {
    const { has } = this.world;
    if (this.unseen.has(this.drafts[round])) return this.apply({ kind: 'asked', round, write: this.drafts[round] });
    const retired = now.retires && round > 0 ? [{ id: 'a test', why: 'It is gone.' }] : [];
    const answer = (status: string) => ({
      items: [{ id: '1', text: judge, status, reason: 'Why.', nit: false }],
      nits: [],
    });
    const check = { name: 'test', passed: now.gate, excerpt: '', failedTests: [], retired };
    const verdicts = {
      gate: { passed: now.gate, score: now.gate ? 100 : 0, checks: [check] },
      evidence: { failure: now.capture ? null : { problem: 'it broke', excerpt: '' } },
      review: answer(now.item),
      policy: answer(now.rule),
    };
    if (judge !== 'gate') this.reviews.push(`${this.key(round)} ${judge}`);
    // As in the ledger, a stored verdict wins.
    const said = { [judge]: verdicts[judge], ...this.said.get(this.key(round)) };
    this.said.set(this.key(round), said);
    const bar: any = { ...has, version: this.state.rubric.version, items: has.items ? [{}] : [] };
    this.apply({ kind: 'judged', round, summary: summarize(this.drafts[round], bar, said) });
  }
}

const plays = fc.sample(world, { seed: 7, numRuns: 3000 }).map((one) => new Play(one));
const moments = plays.flatMap((play) => play.trace.map((moment) => ({ ...moment, play })));

/** The moments of one kind. A property that no play reaches would hold of anything. */
function whenever(test: (next: any) => boolean) {
  const found = moments.filter(({ next }) => test(next));
  expect(found.length).toBeGreaterThan(20);
  return found as ((typeof moments)[number] & { next: any })[];
}

describe('whatever writers, judges and people do, a loop', () => {
  test('ends, once nobody acts', () => {
    expect(plays.filter(({ state }) => !state.outcome).map((play) => play.world)).toEqual([]);
  });

  test('writes no round past the cap, after an escalation, or while a rubric edit waits', () => {
    for (const { state, next } of whenever(({ kind }) => kind === 'write')) {
      expect(next.round).toBe(state.rounds.length);
      expect(next.round).toBeLessThanOrEqual(state.settings.maxRounds);
      expect([state.escalation, state.rubric.pending]).toEqual([null, false]);
    }
  });

  test('is approved only where every judge passed that draft under the rubric as it stands', () => {
    for (const { state, said, play } of whenever(({ kind, status }) => kind === 'deliver' && status === 'approved')) {
      const { has } = play.world;
      expect(state.rubric.pending).toBe(false);
      expect(said.gate.passed).toBe(true);
      expect(said.evidence?.failure).toBe(has.evidence ? null : undefined);
      expect(said.review?.items[0].status).toBe(has.items ? 'PASS' : undefined);
      expect(has.policy ? ['PASS', 'NEEDS_HUMAN'] : [undefined]).toContain(said.policy?.items[0].status);
    }
  });

  test('is approved only on a draft whose writer had every note', () => {
    const approvals = whenever(({ kind, status }) => kind === 'deliver' && status === 'approved');
    expect(approvals.filter(({ play }) => play.notes > 0).length).toBeGreaterThan(20);
    expect(approvals.filter(({ unheard }) => unheard > 0).map(({ play }) => play.world)).toEqual([]);
  });

  test('calls no agent but its judges, where it is a review', () => {
    const agents = whenever(({ kind }) => kind === 'write' || kind === 'split');
    expect(plays.filter(({ state }) => !state.settings.hasWriter).length).toBeGreaterThan(20);
    expect(agents.filter(({ state }) => !state.settings.hasWriter)).toEqual([]);
  });

  test('delivers only on a ship where a person is called for, or the draft did not pass', () => {
    const unshipped = whenever(({ kind }) => kind === 'deliver').filter(({ acts }) => !acts.includes('ship'));
    for (const { state, next, said } of unshipped) {
      expect(next.status).toBe('approved');
      expect(state.settings.shipIt).not.toBe('required');
      expect(said.policy?.items[0].status).not.toBe('NEEDS_HUMAN');
    }
  });

  test('delivers a draft that retires a test only on a ship', () => {
    const retiring = whenever(({ kind }) => kind === 'deliver').filter(
      ({ said }) => said.gate?.checks[0].retired.length,
    );
    expect(retiring.length).toBeGreaterThan(20);
    for (const { acts } of retiring) expect(acts).toContain('ship');
  });

  test('never waits for a ship that nobody may give', () => {
    for (const { state } of whenever(({ reason }) => reason === 'ship')) expect(state.settings.shipIt).not.toBe('off');
  });

  test('uses no round on a request, and takes no step on the write while it waits', () => {
    for (const { state } of whenever(({ reason }) => reason === 'permission')) {
      expect(state.rounds.length - 1).toBeLessThanOrEqual(state.settings.maxRounds);
      expect(state.rounds.at(-1)).toMatchObject({ summary: null, request: expect.any(String) });
    }
  });

  test('takes no ship where that is off', () => {
    const off = plays.filter(({ state }) => state.settings.shipIt === 'off');
    expect(off.flatMap(({ acts }) => acts)).not.toContain('ship');
  });

  test('never delivers, or offers as its best, a draft equal to the base', () => {
    for (const { play, next } of whenever(({ kind }) => kind === 'deliver'))
      expect(play.drafts[next.round]).not.toBe('draft-0');
    for (const { play, state } of whenever(({ kind }) => kind === 'split'))
      expect(play.drafts[bestRound(state) ?? -1]).not.toBe('draft-0');
  });

  test('pays no reviewer for a draft that failed the gate', () => {
    for (const { state, next } of whenever(({ judge }) => judge === 'review' || judge === 'policy'))
      expect(state.rounds[next.round].summary?.gatePassed).toBe(true);
  });

  test('has no draft reviewed twice under one version, unless a person retries', () => {
    for (const { reviews } of plays) expect(reviews).toEqual([...new Set(reviews)]);
  });

  test('is unchanged only where that was asked for and no writer ran', () => {
    for (const { state, said } of whenever(({ outcome }) => outcome?.status === 'unchanged'))
      expect([state.settings.ifFailing, state.rounds.length, said.gate.passed]).toEqual([true, 1, true]);
  });
});
