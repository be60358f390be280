import { isDeepStrictEqual } from 'node:util';
import { agentText, DEFAULT_REVIEWER_EFFORT, EFFORTS, type LoopSpec, reviewersOf } from '../types/options.js';
import type { Rubric } from '../types/rubric.js';

/** All that decides whether a loop's draft passes. */
interface Judging {
  spec: LoopSpec;
  rubric: Rubric;
}

export function haveSameReviewers(a: Judging, b: Judging): boolean {
  const namesOf = ({ spec, rubric }: Judging): string[] => reviewersOf(spec, rubric).map(agentText).toSorted();
  return isDeepStrictEqual(namesOf(a), namesOf(b)) && effortOf(a) === effortOf(b);
}

function effortOf({ spec }: Judging): number {
  return EFFORTS.indexOf(spec.reviewerEffort ?? DEFAULT_REVIEWER_EFFORT);
}

/** The options by which a draft could pass in the new loop, and not in the old one. */
export function loweringOptions(old: Judging, now: Judging, isSameRubric: boolean): string[] {
  const [before, after] = [old.spec, now.spec];
  const dirOf = ({ source }: LoopSpec): string => (source.kind === 'repo' ? source.dir : '');
  return [
    !isSameRubric && 'another rubric',
    // Even a stronger one is a second draw.
    isSameRubric && !haveSameReviewers(old, now) && 'another reviewer',
    before.shipIt === 'required' && after.shipIt !== 'required' && `--ship-it ${after.shipIt}`,
    after.unprotect.some((glob) => !before.unprotect.includes(glob)) && '--unprotect',
    after.allowFailing === true && !before.allowFailing && '--allow-failing',
    after.sandbox === 'off' && before.sandbox !== 'off' && '--sandbox off',
    dirOf(after) !== dirOf(before) && 'another --dir',
  ].filter((option) => option !== false);
}
