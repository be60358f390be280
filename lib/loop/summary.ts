export type Judge = 'gate' | 'evidence' | 'review' | 'policy';

/** What the workflow knows of a draft under one rubric version: counts and hashes, safe to show in a history. */
export interface DraftSummary {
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
  /** Whether the policy, or a retired test, calls for a person. */
  needsPerson: boolean;
  /** Set where a guarded change was dropped from its write. */
  isPartial?: true;
  /** Set where another release ran its gate. */
  isOutdated?: true;
  /** Passing tests, then each metric's distance from its bound, turned so that more is better. */
  progress: (number | null)[];
}

/** The one definition of a pass. A person may still be called for. */
export function passes(summary: DraftSummary): boolean {
  return summary.next === null && summary.gatePassed && summary.blocking === 0 && summary.blocked === 0;
}
