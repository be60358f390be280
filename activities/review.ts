import { memoryOf } from '../lib/agents/sessions/journal.js';
import { panelOf, runAgent, wholeTask } from '../lib/agents/sessions/run-agent.js';
import { hashOf } from '../lib/common/hash.js';
import { type DraftToJudge, judgeDraft } from '../lib/judging/judge.js';
import type { Panelist } from '../lib/judging/panel.js';
import type { Review } from '../lib/judging/review.js';
import type { Verdicts } from '../lib/judging/verdicts/verdict.js';
import { dismissalsOf } from '../lib/ledger/dismissals.js';
import { saveEarlyQuestion, takeOverEarlyAnswers } from '../lib/ledger/early-review.js';
import { warn } from '../lib/ledger/events.js';
import { wishesOf } from '../lib/ledger/notes.js';
import { reviewsUpTo } from '../lib/ledger/state.js';
import { forgetUnfinished, keepUnfinished } from '../lib/ledger/unfinished-reviews.js';
import { baselinesOf, retriesOf, saveEvidence, verdictsOf } from '../lib/ledger/verdicts.js';
import { reviewersOf } from '../lib/spec/spec.js';
import type { Transition } from '../workflows/loop/state.js';
import { attempt, type Attempt, type StepInput } from './attempt.js';
import type { Services } from './services.js';

/** Has the reviewers judge a draft, by the rubric's items or by its policy. */
export function review(services: Services, input: StepInput & { judge: 'review' | 'policy' }): Promise<Transition> {
  const { judge } = input;
  return attempt(services, judge, input, async (current) => {
    const { loop } = current;
    const draft = await current.storedDraft();
    if (draft.verdicts[judge]) return current.judged(draft.hash);

    const verdicts = await askReviewers(current, judge, draft);
    return current.save(async (db) => {
      if (judge === 'review') await forgetUnfinished(db, loop.id);
      return current.saveVerdict(db, draft.hash, judge, verdicts);
    });
  });
}

/** The same work serves the review's own step, and a review that begins beside the gate. */
export async function askReviewers(
  current: Attempt,
  judge: 'review' | 'policy',
  draft: DraftToJudge & { hash: string },
): Promise<Verdicts> {
  const { loop, rubric, log } = current;
  const { isEarly } = current.lease;
  const { ledger, env } = current.services;
  const harness = await current.harness();
  const about = current.about(draft.hash);
  const panelists = panelOf(reviewersOf(loop.spec, rubric), {
    memory: memoryOf(current),
    env,
    about: { subject: about.draft, version: about.version, retry: await retriesOf(ledger, about) },
    run: (assignment, work) => runAgent(current, { ...assignment, harness }, work),
  });
  // Each answer is progress, so that every part of a large draft has its own attempts.
  const panel = panelists.map((one): Panelist => ({
    ...one,
    once: async (...question) => {
      const answer = await one.once(...question);
      current.progress += 1;
      return answer;
    },
  }));
  const task = wholeTask(loop.spec, await wishesOf(ledger, loop.id));
  // A policy's rules have no findings to close or to dismiss.
  const before = judge === 'review' ? await reviewsUpTo(ledger, loop, current.round, about) : [];
  const dismissed = judge === 'review' ? await dismissalsOf(ledger, loop.id) : [];
  const question = hashOf(task, dismissed);
  if (isEarly) await current.save((db) => saveEarlyQuestion(db, about, question));
  else if (judge === 'review') await takeOverEarlyAnswers(ledger, about, question);
  // Until the gate has passed, an early review may yet be thrown away, so it leaves no finding behind.
  const counts = async (): Promise<boolean> => !isEarly || (await verdictsOf(ledger, about)).gate?.passed === true;
  const asked: Review = {
    task,
    panel,
    before,
    dismissed,
    warn: async (text) => ((await counts()) ? warn(ledger, loop.id, text) : undefined),
    keepUnfinished: async (verdict) => ((await counts()) ? keepUnfinished(ledger, about, verdict) : undefined),
  };
  return (await judgeDraft(harness, draft, { judges: [judge], log, review: asked })).verdicts;
}

/** Captures a draft's evidence. */
export function capture(services: Services, input: StepInput): Promise<Transition> {
  return attempt(services, 'evidence', input, async (current) => {
    const { loop, log } = current;
    const draft = await current.storedDraft();
    if (draft.verdicts.evidence) return current.judged(draft.hash);

    const harness = await current.harness();
    const base = await baselinesOf(services.ledger, current.about(harness.base.tree));
    const { verdicts, evidence, warnings } = await judgeDraft(harness, draft, {
      judges: ['evidence'],
      base,
      log,
    });
    return current.save(async (db) => {
      for (const warning of warnings) await warn(db, loop.id, warning);
      await saveEvidence(db, current.about(draft.hash), evidence);
      return current.saveVerdict(db, draft.hash, 'evidence', verdicts);
    });
  });
}
