import type { GitOptions } from '../../workspace/git/git.js';
import {
  apply,
  changeOf,
  hasHadAllOf,
  haveSameTree,
  isLinear,
  type Logged,
  type Picked,
  squashOf,
  wholeChangeOf,
} from './commits.js';
import { type Missing, missingFrom, type Result } from './presence.js';

/** Puts a result on top of `head`, without the commits that `head` has. The same input gives the same commits. */
export async function pick(history: GitOptions, head: string, { base, commit }: Result): Promise<Picked> {
  if (head === base) return { commit };
  return pickMissing(history, head, { base, commit }, await missingFrom(history, head, { base, commit }));
}

export async function pickMissing(
  history: GitOptions,
  head: string,
  { base, commit }: Result,
  { missing, wasReverted }: Missing,
): Promise<Picked> {
  const whole = wholeChangeOf(base, missing);
  if (!whole) return { commit: head };
  if (missing[0]?.parents[0] === head) return { commit };

  // As in a rebase, merges are left out.
  const work = missing.filter(({ parents }) => parents.length === 1);
  const oneByOne = missing.length > 1 ? await pickEach(history, head, work) : null;
  const eachKept = oneByOne && { commit: (await haveSameTree(history, oneByOne, head)) ? head : oneByOne };
  if (eachKept && isLinear(missing)) return eachKept;
  const picked = await apply(history, head, {
    from: whole.from,
    to: { ...whole.to, ...(await squashOf(history, missing)) },
  });
  // A merge may hold changes of its own, which only the whole has.
  if (eachKept && 'commit' in picked && (await haveSameTree(history, eachKept.commit, picked.commit))) return eachKept;
  if ('commit' in picked || wasReverted) return picked;
  // A change that was merged by hand conflicts with later edits to it.
  const wasSquashed = await hasHadAllOf(history, { head, since: whole.from, paths: picked.conflicts }, whole);
  return wasSquashed ? { commit: head } : picked;
}

/** Null where one of them conflicts. As a whole they still may not. */
async function pickEach(history: GitOptions, head: string, commits: Logged[]): Promise<string | null> {
  let top = head;
  for (const one of commits) {
    const picked = await apply(history, top, changeOf(one));
    if (!('commit' in picked)) return null;
    top = picked.commit;
  }
  return top;
}
