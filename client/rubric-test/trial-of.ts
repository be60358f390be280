import { StepError } from '../../lib/common/errors.js';
import { passes } from '../../lib/loop/summary.js';
import type { Dropped } from '../../lib/types/draft.js';
import type { Rubric } from '../../lib/types/rubric.js';
import { dropFindings, findingsOf, JUDGE_OF } from '../../lib/verdicts/findings.js';
import { NOWHERE } from '../../lib/verdicts/place.js';
import { NOT_FOUND } from '../../lib/verdicts/proof.js';
import { summarize } from '../../lib/verdicts/summarize.js';
import { type GateVerdict, type Verdicts, withStatus } from '../../lib/verdicts/verdict.js';
import type { Trial } from '../../lib/views/rubric-test.js';
import { placedText } from '../../lib/views/wording.js';

/** What the judges' verdicts on a case come to. It throws where they say nothing of the draft. */
export function trialOf(
  rubric: Rubric,
  verdicts: Verdicts,
  dropped: Dropped[],
  onBase: GateVerdict | undefined,
): Trial {
  if (passes(summarize('', rubric, verdicts, dropped))) return { result: 'pass', findings: [] };

  const failed = verdicts.gate?.passed ? [] : (verdicts.gate?.checks ?? []).filter(({ passed }) => !passed);
  const failedOnBase = new Map(onBase?.checks.filter(({ passed }) => !passed).map((check) => [check.name, check]));
  const missing = failed.find(
    ({ name, exitCode }) => exitCode === NOT_FOUND && failedOnBase.get(name)?.exitCode === NOT_FOUND,
  );
  if (missing) {
    const message = `The check "${missing.name}" cannot run, on the draft or on the base: a command is not found.`;
    throw new StepError({ kind: 'person' }, message, missing.excerpt);
  }

  const blocking = [...dropFindings(dropped), ...findingsOf(verdicts).filter((finding) => finding.blocking)];
  const unsettled = withStatus(verdicts.review, 'BLOCKED');
  return {
    result: 'fail',
    failedBy: blocking[0] ? JUDGE_OF[blocking[0].kind] : 'review',
    isBaseRed: failed.length > 0 && failed.every(({ name }) => failedOnBase.has(name)),
    findings: [
      ...blocking.map((finding) => placedText({ ...NOWHERE, ...finding })),
      ...unsettled.map(({ id, reason }) => `Item ${id} could not be settled: ${reason}`),
    ],
  };
}
