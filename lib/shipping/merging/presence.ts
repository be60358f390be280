import { draftsNamedIn } from '../../views/commit.js';
import type { GitOptions } from '../../workspace/git/git.js';
import { changeOf, hasAllOf, isCopyOf, log, type Logged, subjectOf } from './commits.js';
import { Graph } from './graph.js';
import { isReverted, SAYS_REVERT } from './reverts.js';

// How much of a result a branch has already. Later edits do not undo a result, and only a revert does.

/** A loop's result: the commits from its base to its own. */
export interface Result {
  base: string;
  commit: string;
}

export interface Missing {
  missing: Logged[];
  wasReverted: boolean;
}

/** The commits of a result from the first that `head` lacks, or all of them where one was reverted. */
export async function missingFrom(history: GitOptions, head: string, { base, commit }: Result): Promise<Missing> {
  const [all, own, below] = await Promise.all([
    log(history, [commit, `^${base}`]),
    log(history, ['--cherry-mark', '--right-only', `${head}...${commit}`, `^${base}`]),
    log(history, ['--cherry-mark', '--left-only', `${head}...${commit}`]),
  ]);
  // A repair has other content than the commits that it replaces, so only its trailers identify them.
  const replaced = below.flatMap(({ message }) => draftsNamedIn(message, 'Replaces'));
  const pastRepairs = (commits: Logged[]): Logged[] =>
    commits.slice(
      commits.findLastIndex(({ message }) => draftsNamedIn(message).some((one) => replaced.includes(one))) + 1,
    );

  const hasRevert = [...below, ...all].some(({ message }) => SAYS_REVERT.test(message));
  if (hasRevert && (await isReverted(history, head, base, pastRepairs(all))))
    return { missing: pastRepairs(all), wasReverted: true };
  // A commit may be an ancestor only through a merge that threw its change away.
  const graph = own.length < all.length ? await Graph.read(history, head, [{ base, commit }]) : null;
  const marked = new Map(own.map((one) => [one.hash, one]));
  const lacking = graph
    ? all.filter(({ hash }) => graph.get(hash) && !graph.isOnBranch(hash)).map((one) => marked.get(one.hash) ?? one)
    : own;
  return { missing: await withoutCopies(history, pastRepairs(lacking), below), wasReverted: false };
}

/** Leaves out the commits at the start of `own` that have landed, as other commits, among `below`. */
async function withoutCopies(history: GitOptions, own: Logged[], below: Logged[]): Promise<Logged[]> {
  for (const [i, one] of own.entries()) if (!(await hasCopy(history, one, below))) return own.slice(i);
  return [];
}

/** Trailers outlast an amend, and git's twins may differ in white space. So a copy counts only if it has all of the change. */
async function hasCopy(history: GitOptions, commit: Logged, below: Logged[]): Promise<boolean> {
  const named = below.filter((other) => isCopyOf(commit, other));
  const twins = commit.hasTwin ? below.filter(({ hasTwin }) => hasTwin) : [];
  // The likeliest come first, since each try is a merge.
  const likely = twins.filter((twin) => subjectOf(twin) === subjectOf(commit));
  for (const copy of new Set([...named.toReversed(), ...likely, ...twins]))
    if (await hasAllOf(history, copy.hash, changeOf(commit))) return true;
  return false;
}
