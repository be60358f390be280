import { some } from '../../common/text.js';
import { type Changes, contentOf, isSameChange } from '../../workspace/draft.js';
import { type CheckResult, type Doubt, isExcused } from '../verdicts/verdict.js';
import { isLeftUndecided, type Side } from './conflicts.js';
import { droppedSides } from './dropped-sides.js';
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

/** A repair that takes one side of a conflict can pass every check without the work of the other. */
export function doubtsOfRepair(harness: Harness, draft: Changes): Doubt[] {
  const { bar } = harness;
  const changed = new Map(draft.files.map((change) => [change.path, change]));
  const merged = new Map(bar.conflicts.map(({ path, change, withAncestor }) => [path, withAncestor ?? change]));
  const incoming = new Map(bar.accepted.flatMap(({ beforeMerge = [] }) => beforeMerge.map((one) => [one.path, one])));
  const droppedAt = (path: string): Side[] => {
    const [left, now, own] = [merged.get(path), changed.get(path), incoming.get(path)];
    if (!now) return ['incoming'];
    // Of a binary file, or one that the incoming side deleted, git leaves the target's with no markers.
    if (left === null) return own && isSameChange(own, now) ? ['target'] : [];
    const marked = bar.blobs.get(left?.file?.blob ?? '');
    return marked && now.file ? droppedSides(marked, contentOf(draft, now.file.blob)) : [];
  };
  const dropped = new Map(bar.work.map((path) => [path, droppedAt(path)]));
  const without = (side: Side): string[] => bar.work.filter((path) => dropped.get(path)?.includes(side));
  const undecided = bar.conflicts
    .filter((one) => isLeftUndecided(one, draft))
    .map(({ path }) => ({
      id: `undecided:${path}`,
      text: `Git could not merge ${path}, as where one side deleted or moved it, and this draft leaves it as git did.`,
    }));
  const undone = [...new Set([...without('incoming'), ...undoneOfOthers(harness, draft)])].map((path) => ({
    id: `undone:${path}`,
    text: `This draft leaves out what the work that it builds on did to ${path}.`,
  }));
  const overruled = without('target').map((path) => ({
    id: `overruled:${path}`,
    text: `This draft resolves the conflict in ${path} in a way that may lose what the target did there.`,
  }));
  return [...undone, ...overruled, ...undecided];
}
