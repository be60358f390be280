import { fingerprint } from '../common/text.js';
import type { Rubric } from '../types/rubric.js';
import { findingsOf } from '../verdicts/findings.js';
import { type CheckResult, type Judge, type Verdicts, withStatus } from '../verdicts/verdict.js';

/** What the workflow knows of a draft under one rubric version: counts and hashes, safe to show in a history. */
export interface Summary {
  draft: string;
  version: string;
  /** The judge that has yet to speak. Null once the draft is fully judged. */
  next: Judge | null;
  gatePassed: boolean;
  score: number | null;
  blocking: number;
  /** Equal for two drafts with the same blocking findings. */
  blockingKey: string;
  /** Items that the evidence could not settle. */
  blocked: number;
  needsPerson: boolean;
  /** Passing tests, then each metric's distance from its bound, turned so that more is better. */
  progress: (number | null)[];
}

/** Cheap judges go first, and a draft that one of them has stopped goes no further. */
export function nextJudge(rubric: Rubric, { gate, evidence, review, policy }: Verdicts): Judge | null {
  if (!gate) return 'gate';
  if (!gate.passed) return null;
  if (rubric.evidence && !evidence) return 'evidence';
  if (evidence?.failure) return null;
  if (rubric.items.length > 0 && !review) return 'review';
  return rubric.policy && !policy ? 'policy' : null;
}

export function summarize(draft: string, rubric: Rubric, verdicts: Verdicts): Summary {
  const { gate, review, policy } = verdicts;
  const blocking = findingsOf(verdicts).filter((finding) => finding.blocking);
  const visible = (gate?.checks ?? []).filter((check) => !check.hidden);
  const ids = blocking.map((finding) => finding.id);
  return {
    draft,
    version: rubric.version,
    next: nextJudge(rubric, verdicts),
    gatePassed: gate?.passed ?? false,
    score: gate?.score ?? null,
    blocking: blocking.length,
    blockingKey: fingerprint(ids.toSorted().join('\n')),
    blocked: withStatus(review, 'BLOCKED').length,
    needsPerson: withStatus(policy, 'NEEDS_HUMAN').length > 0 || Boolean(policy?.unseen),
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

/** The one definition of a pass. A person may still be called for. */
export function passes(summary: Summary): boolean {
  return summary.next === null && summary.gatePassed && summary.blocking === 0 && summary.blocked === 0;
}
