import { fingerprint } from '../common/text.js';
import type { DraftSummary, Judge } from '../loop/summary.js';
import type { Dropped } from '../types/draft.js';
import { reviewerRetires, type Rubric } from '../types/rubric.js';
import { dropFindings, findingsOf } from './findings.js';
import { type CheckResult, retiredBy, type Verdicts, withStatus } from './verdict.js';

/** Cheap judges go first, and a draft that one of them has stopped goes no further. */
export function nextJudge(rubric: Rubric, { gate, evidence, review, policy }: Verdicts): Judge | null {
  if (!gate) return 'gate';
  if (!gate.passed) return null;
  if (rubric.evidence && !evidence) return 'evidence';
  if (evidence?.failure) return null;
  if (rubric.items.length > 0 && !review) return 'review';
  return rubric.policy && !policy ? 'policy' : null;
}

export function summarize(draft: string, rubric: Rubric, verdicts: Verdicts, dropped: Dropped[] = []): DraftSummary {
  const { gate, review, policy } = verdicts;
  const refused = dropFindings(dropped);
  const blocking = [...refused, ...findingsOf(verdicts).filter((finding) => finding.blocking)];
  const retires = retiredBy(gate).length > 0 && !reviewerRetires(rubric);
  const visible = (gate?.checks ?? []).filter((check) => !check.hidden);
  // No reviewer is paid for a draft that its writer has to take up again.
  const goesNoFurther = dropped.some((one) => one.blocking && !one.isInReview);
  const ids = blocking.map((finding) => finding.id);
  return {
    draft,
    version: rubric.version,
    next: gate && goesNoFurther ? null : nextJudge(rubric, verdicts),
    ...(refused.length > 0 && { isPartial: true }),
    ...(gate?.isOutdated && { isOutdated: true }),
    gatePassed: gate?.passed ?? false,
    score: gate?.score ?? null,
    blocking: blocking.length,
    blockingKey: fingerprint(ids.toSorted().join('\n')),
    blocked: withStatus(review, 'BLOCKED').length,
    needsPerson: retires || withStatus(policy, 'NEEDS_HUMAN').length > 0 || Boolean(policy?.unseen),
    progress: [
      visible.reduce((sum, check) => sum + (check.tests?.passed ?? 0), 0),
      ...visible.flatMap(({ metric }) => (metric ? [headroom(metric)] : [])),
    ],
  };
}

function headroom({ value, min, max }: NonNullable<CheckResult['metric']>): number | null {
  if (value === null) return null;
  return Math.min(0, value - (min ?? value), (max ?? value) - value);
}
