import { areSameChanges, type Changes } from '../../workspace/draft.js';
import type { Bar } from '../bar.js';
import type { GateVerdict } from '../verdicts/verdict.js';
import { verdictOnConflicts } from './conflicts.js';
import type { Harness } from './harness.js';

/** A draft with an open conflict, or one that CI has failed, fails before anything runs, so no permission is needed for it. */
export function verdictWithoutRun({ bar, rubric }: Harness, written: Changes): GateVerdict | null {
  return verdictOnConflicts(bar, written, rubric.threshold) ?? verdictOfCi(bar, written, rubric.threshold);
}

/** Fails the draft on which a pull request's CI has failed. Null for any other: only CI itself can tell more of that. */
function verdictOfCi({ failedCi }: Bar, draft: Changes, threshold: number): GateVerdict | null {
  if (!failedCi || !areSameChanges(failedCi.changes, draft.files)) return null;
  return { passed: false, score: 0, threshold, checks: [], setupFailure: null, failedJobs: failedCi.jobs };
}
