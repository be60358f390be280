import { firstLine } from '../../common/text.js';
import { draftsNamedIn } from '../../views/commit.js';
import { git, type GitOptions, splitNul } from '../../workspace/git/git.js';
import { apply, type Change, changeOf, hasAllOf, log, type Logged } from './commits.js';

// How much of a result a branch has already. Later edits do not undo a result, and only a revert does.

/** A loop's result: the commits from its base to its own. */
export interface Result {
  base: string;
  commit: string;
}

const MAX_LOOKED_AT = 20;

/** The commits of a result from the first that `head` lacks, or all of them where one was reverted. */
export async function missingFrom(
  history: GitOptions,
  head: string,
  { base, commit }: Result,
): Promise<{ missing: Logged[]; wasReverted: boolean }> {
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

  if (await isReverted(history, head, base, pastRepairs(all))) return { missing: pastRepairs(all), wasReverted: true };
  return { missing: await withoutCopies(history, pastRepairs(own), below), wasReverted: false };
}

/** What some commits change together. Null for none. */
export function wholeChangeOf(base: string, commits: Logged[]): Change | null {
  const to = commits.at(-1);
  return to ? { from: (isLinear(commits) ? commits[0]?.parents[0] : null) ?? base, to } : null;
}

export function isLinear(commits: Logged[]): boolean {
  return commits.every(({ parents }) => parents.length === 1);
}

/** Leaves out the commits at the start of `own` that have landed, as other commits, among `below`. */
async function withoutCopies(history: GitOptions, own: Logged[], below: Logged[]): Promise<Logged[]> {
  for (const [i, one] of own.entries()) if (!(await hasCopy(history, one, below))) return own.slice(i);
  return [];
}

/** Trailers outlast an amend, and git's twins may differ in white space. So a copy counts only if it has all of the change. */
async function hasCopy(history: GitOptions, commit: Logged, below: Logged[]): Promise<boolean> {
  const [draft] = draftsNamedIn(commit.message, 'Draft');
  const isNamed = ({ message }: Logged): boolean =>
    draft !== undefined && draftsNamedIn(message, 'Draft').includes(draft);
  const subjectOf = ({ message }: Logged): string => firstLine(message);
  const twins = commit.hasTwin ? below.filter(({ hasTwin }) => hasTwin) : [];
  // The likeliest come first, since each try is a merge.
  const likely = twins.filter((twin) => subjectOf(twin) === subjectOf(commit));
  for (const copy of new Set([...below.filter(isNamed).toReversed(), ...likely, ...twins]))
    if (await hasAllOf(history, copy.hash, changeOf(commit))) return true;
  return false;
}

/** Whether one of the latest commits of `head` after `since` has had all of a change. Only those that touch `paths` are tried. */
export async function hasHadAllOf(
  history: GitOptions,
  { head, since, paths }: { head: string; since: string; paths: string[] },
  change: Change,
): Promise<boolean> {
  const touching = await log(history, [`--max-count=${MAX_LOOKED_AT}`, head, `^${since}`], paths);
  for (const { hash } of touching.toReversed()) if (await hasAllOf(history, hash, change)) return true;
  return false;
}

/** Whether a revert has undone these commits, or one of them, and nothing has brought that back. */
async function isReverted(history: GitOptions, head: string, base: string, commits: Logged[]): Promise<boolean> {
  const whole = wholeChangeOf(base, commits);
  if (!whole) return false;
  const changed = ['diff-tree', '-r', '-z', '--name-only', '--no-renames', whole.from, whole.to.hash];
  const paths = splitNul(await git(changed, history));
  const reverts = await log(history, ['-E', '-i', '--grep=^revert|this reverts commit', head, `^${base}`], paths);
  const changes = [whole, ...(commits.length > 1 && isLinear(commits) ? commits.map(changeOf) : [])];
  for (const revert of reverts.toReversed())
    for (const change of changes) {
      if (!(await undoes(history, revert, change))) continue;
      const isBack = (one: Change): Promise<boolean> => hasHadAllOf(history, { head, since: revert.hash, paths }, one);
      if (!(await isBack(whole)) && !(await isBack(change))) return true;
    }
  return false;
}

/** Goes by the commit that a revert names, since a conflict may have been resolved in it. Failing that, by its content. */
async function undoes(history: GitOptions, revert: Logged, change: Change): Promise<boolean> {
  if (await hasAllOf(history, revert.hash, change)) return false;
  const named = [...revert.message.matchAll(/reverts commit ([0-9a-f]{7,64})/g)].map(([, hash = '']) => hash);
  const known = named.length > 0 ? await log(history, ['--ignore-missing', '--no-walk', ...named]) : [];
  const has = async (commit: string | undefined): Promise<boolean> =>
    commit !== undefined && (await hasAllOf(history, commit, change));
  for (const { hash, parents } of known) if ((await has(hash)) && !(await has(parents[0]))) return true;
  return (
    known.length === 0 && (await has(revert.parents[0])) && 'commit' in (await apply(history, revert.hash, change))
  );
}
