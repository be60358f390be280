import { some } from '../../common/text.js';
import { type Changes, contentOf } from '../../workspace/draft.js';
import { type CheckResult, type Doubt, isExcused } from '../verdicts/verdict.js';
import { dropsIncomingSide, isLeftUndecided } from './conflicts.js';
import type { Harness } from './harness.js';
import type { Stale } from './run.js';
import { undoneOfOthers } from './undone.js';

// What the gate cannot tell of a draft. None of it is a pass: a person decides.

export const FAILING_CHECK = 'check:';

const PRINTED = 'Only printed lines tell which tests fail, and the code under test can print too';
const UNREPORTED = 'No report tells which tests fail';

export function doubtsOfChecks(checks: CheckResult[]): Doubt[] {
  return checks.filter(isExcused).map(({ name, tests }) => ({
    id: `${FAILING_CHECK}${name}`,
    text: `The check ${name} fails, as it does on the base. ${tests?.failed ? PRINTED : UNREPORTED}, so the draft may have broken more.`,
  }));
}

/** One for each changed file, so that a person's word on one covers no other. */
export function doubtsOfSetup(stale: Stale): Doubt[] {
  return stale.sources.map((path) => ({
    id: `setup:${path}`,
    text: `The checks may not have tested the change to ${path}. ${whyStale(stale)}`,
  }));
}

export function whyStale({ outputs }: Stale): string {
  if (outputs.length === 0)
    return "`setup` has read the base's code, and what it would make of the draft's cannot be told.";
  const shown = outputs.map((path) => path.replace(/^work\//, '').replace(/^home\//, '~/'));
  return `\`setup\` made ${some(shown, 3)} from the base's code, and cannot make that again without the network.`;
}

/** A repair that takes the target's side of a file can pass every check without the work that it was to fit in. */
export function doubtsOfRepair(harness: Harness, draft: Changes): Doubt[] {
  const { bar } = harness;
  const changed = new Map(draft.files.map(({ path, file }) => [path, file]));
  const merged = new Map(bar.conflicts.map(({ path, change }) => [path, change?.file]));
  const isUndone = (path: string): boolean => {
    const [left, now] = [bar.blobs.get(merged.get(path)?.blob ?? ''), changed.get(path)];
    return now === undefined || Boolean(left && now && dropsIncomingSide(left, contentOf(draft, now.blob)));
  };
  const undecided = bar.conflicts
    .filter((one) => isLeftUndecided(one, draft))
    .map(({ path }) => ({
      id: `undecided:${path}`,
      text: `Git could not merge ${path}, as where one side deleted or moved it, and this draft leaves it as git did.`,
    }));
  const undone = [...new Set([...bar.work.filter(isUndone), ...undoneOfOthers(harness, draft)])].map((path) => ({
    id: `undone:${path}`,
    text: `This draft leaves out what the work that it builds on did to ${path}.`,
  }));
  return [...undone, ...undecided];
}
