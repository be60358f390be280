import type { Judge } from '../../workflows/loop/state.js';
import type { IgnoredWork } from '../workspace/draft.js';
import { captureDraft } from './evidence.js';
import { differencesOf, missingCheckoutFiles, missingFilesWarning } from './gate/base-failure.js';
import { whyStale } from './gate/doubts.js';
import { runGate } from './gate/gate.js';
import type { Harness, Log } from './gate/harness.js';
import { uncountedWarning } from './gate/if-base-passes.js';
import { prepare, type Prepared } from './gate/prepare.js';
import { gateWithPlaces } from './places.js';
import type { DraftToReview } from './review-request.js';
import { type Review, reviewByItems, reviewByPolicy } from './review.js';
import type { Baselines } from './verdicts/baseline.js';
import { nextJudge } from './verdicts/summarize.js';
import type { GateVerdict } from './verdicts/verdict.js';

/** A draft, with what its judges have said and captured so far. */
export interface DraftToJudge extends DraftToReview {
  /** Set if the draft has just been prepared, so that `setup` does not run twice. */
  prepared?: Prepared;
  ignoredWork?: IgnoredWork[];
}

export interface Judging {
  /** The judges to run. Default: all. */
  judges?: Judge[];
  log: Log;
  /** Each check's result on the base. Without it, the draft is judged as a base. */
  base?: Baselines;
  /** Required if a reviewer may run. */
  review?: Review;
}

export interface Judgement extends Pick<DraftToJudge, 'verdicts' | 'evidence'> {
  /** How each check fared. */
  baselines: Baselines;
  /** Whether the draft, were it a base, would get those same baselines. */
  isLikeBase?: boolean;
  warnings: string[];
}

/** Runs each judge that is due, in order. It needs no loop, ledger or Temporal. */
export async function judgeDraft(harness: Harness, draft: DraftToJudge, judging: Judging): Promise<Judgement> {
  const { judges, log, base = null, review } = judging;
  const verdicts = { ...draft.verdicts };
  const judgement: Judgement = { verdicts, evidence: draft.evidence, baselines: {}, warnings: [] };
  for (;;) {
    const judge = nextJudge(harness.rubric, verdicts);
    if (judge === null || (judges && !judges.includes(judge))) break;

    if (judge === 'gate') {
      const prepared = draft.prepared ?? (await prepare(harness, draft.changes, log));
      const gate = await runGate(harness, prepared, base, log, draft.ignoredWork);
      const causes = base || gate.verdict.passed ? {} : await whyBaseMayFail(harness, prepared, gate.verdict);
      verdicts.gate = { ...gateWithPlaces(harness, draft.changes, gate.verdict), ...causes };
      judgement.baselines = gate.baselines;
      judgement.isLikeBase = gate.isLikeBase;
      const stale = prepared.tree?.build?.stale;
      if (stale && (!gate.verdict.passed || gate.verdict.doubts))
        judgement.warnings.push(`${whyStale(stale)} If the tests need it, put the build into the check.`);
    } else if (judge === 'evidence') {
      const capture = await captureDraft(harness, draft.changes, base, log);
      verdicts.evidence = capture.verdict;
      judgement.evidence = capture.files;
      judgement.warnings.push(...capture.warnings);
    } else {
      if (!review) throw new Error('A reviewer is due, and none was given.');
      const reviewDraft = judge === 'review' ? reviewByItems : reviewByPolicy;
      verdicts[judge] = await reviewDraft(harness, { ...draft, ...judgement }, { ...review, log });
    }
  }
  // Read these from the verdict, which may be a stored one that another loop on the same base made.
  if (verdicts.gate?.lacks) judgement.warnings.push(missingFilesWarning(verdicts.gate.lacks));
  judgement.warnings.push(
    ...(verdicts.gate?.differences ?? []),
    ...(verdicts.gate?.uncounted ?? []).map(uncountedWarning),
  );
  return judgement;
}

async function whyBaseMayFail(harness: Harness, prepared: Prepared, gate: GateVerdict): Promise<Partial<GateVerdict>> {
  const lacks = await missingCheckoutFiles(harness, prepared, gate);
  const differences = differencesOf(harness, gate);
  return { ...(lacks.length > 0 && { lacks }), ...(differences.length > 0 && { differences }) };
}
