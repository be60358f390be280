import { activityInfo } from '@temporalio/activity';
import { isLeftAsChecked, type Preview, standsForGate } from '../lib/agents/writing/workspace-tools.js';
import type { Harness } from '../lib/judging/gate/harness.js';
import { nextJudge, summarize } from '../lib/judging/verdicts/summarize.js';
import { previewOf, savePreview } from '../lib/ledger/early-review.js';
import { takeEarlyLease } from '../lib/ledger/lease.js';
import { rubricMoveOf } from '../lib/ledger/loops.js';
import { verdictsOf } from '../lib/ledger/verdicts.js';
import { rubricForStep } from '../lib/rubric/load.js';
import { settledAt } from '../workflows/loop/state.js';
import { Attempt, type StepInput } from './attempt.js';
import { storeDraft, withGuarded } from './check.js';
import { askReviewers } from './review.js';
import { currentLoop, type Services, withOwnVariables } from './services.js';

// A review that begins beside the gate. It only saves time, so it gives no verdict and may fail.

/** Lets the review start early, if the writer's last `check` passed on the files that it left, and ran all that the gate runs. */
export async function storePreview(
  current: Attempt,
  harness: Harness,
  preview: Preview,
  left: Pick<Preview['work'], 'changes' | 'ignoredWork'>,
): Promise<boolean> {
  const { work, sorted, prepared, verdict } = preview;
  if (!standsForGate(harness, preview) || !isLeftAsChecked(work, left)) return false;
  if (nextJudge(harness.rubric, { gate: verdict }) !== 'review') return false;

  const draft = await storeDraft(current, harness, prepared.changes, [...sorted.dropped, ...prepared.dropped], null);
  const about = current.about(draft);
  if ((await verdictsOf(current.services.ledger, about)).gate) return false;
  const gate = await withGuarded(harness, verdict, { ...sorted, kept: prepared.changes });
  await current.save((db) => savePreview(db, about, gate));
  return true;
}

/** The review's own step finds the answers stored, or meets the failure for itself. */
export async function reviewEarly(services: Services, { round, version }: StepInput): Promise<void> {
  const { ledger } = services;
  const loop = await currentLoop(ledger);
  const lease = { loopId: loop.id, token: activityInfo().currentAttemptScheduledTimestampMs, isEarly: true } as const;
  if (rubricMoveOf(loop, settledAt(version)) || !(await takeEarlyLease(ledger, lease, round))) return;
  const rubric = await rubricForStep(ledger, loop, version);
  await withOwnVariables(services, loop.spec, async (own) => {
    if (own.missing.length > 0) return;
    const current = new Attempt(own, loop, rubric, lease, 'review', round);
    // What an error says may be secret, and must stay out of the history.
    await askOnPreview(current).catch(() => current.signal.throwIfAborted());
  });
}

async function askOnPreview(current: Attempt): Promise<void> {
  const draft = await current.storedDraft();
  const gate = await previewOf(current.services.ledger, current.about(draft.hash));
  if (gate && summarize(draft.hash, current.rubric, { gate }, draft.dropped).next === 'review')
    await askReviewers(current, 'review', { ...draft, verdicts: { gate } });
}
