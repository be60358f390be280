import { changedPaths, type GitOptions } from '../../workspace/git/git.js';
import {
  apply,
  type Change,
  changeOf,
  hasAllOf,
  hasHadAllOf,
  isCopyOf,
  isLinear,
  log,
  type Logged,
  subjectOf,
  wholeChangeOf,
} from './commits.js';

// Content alone cannot tell a revert from a change that moves code elsewhere. So a revert is a commit that says it is one.

export const SAYS_REVERT = /^(revert|reapply|reland)|this reverts commit/im;

/** A result, and the branch in which its reverts are looked for. */
interface Search {
  history: GitOptions;
  head: string;
  base: string;
  /** The whole result, and then each of its commits. */
  changes: Change[];
  commits: Logged[];
  paths: string[];
  /** The commits of `head` that touch those paths. */
  touching: Set<string>;
}

/** Whether a revert has undone these commits, or one of them, and nothing has brought that back. */
export async function isReverted(history: GitOptions, head: string, base: string, commits: Logged[]): Promise<boolean> {
  const whole = wholeChangeOf(base, commits);
  const reverts = await log(history, ['-E', '-i', `--grep=${SAYS_REVERT.source}`, head, `^${base}`]);
  if (!whole || reverts.length === 0 || (await hasAllOf(history, head, whole))) return false;

  const paths = await pathsOf(history, whole);
  const touching = new Set((await log(history, [head, `^${base}`], paths)).map(({ hash }) => hash));
  const changes = [whole, ...(commits.length > 1 && isLinear(commits) ? commits.map(changeOf) : [])];
  const search = { history, head, base, changes, commits, paths, touching };
  for (const revert of reverts) {
    const last = lastInForce(revert, reverts);
    const undone = last && (await undoneBy(search, revert));
    if (!undone) continue;
    // Its files may have been renamed before they were reverted.
    const since = { head, since: last.hash, paths: [...paths, ...(await pathsOf(history, changeOf(last)))] };
    if (!(await hasHadAllOf(history, since, whole)) && !(await hasHadAllOf(history, since, undone))) return true;
  }
  return false;
}

/** A revert may be reverted in turn, any number of times. Gives the last of that line, or null where they cancel out. */
function lastInForce(revert: Logged, reverts: Logged[]): Logged | null {
  const line = [revert];
  for (const later of reverts.slice(reverts.indexOf(revert) + 1)) {
    const before = line.at(-1) ?? revert;
    const isOfIt =
      hashesNamedIn(later).some((hash) => before.hash.startsWith(hash)) || subjectNamedIn(later) === subjectOf(before);
    if (isOfIt) line.push(later);
  }
  return line.length % 2 === 1 ? (line.at(-1) ?? null) : null;
}

/** The part of the result that a revert has taken out, if any. */
async function undoneBy(search: Search, revert: Logged): Promise<Change | null> {
  const { history, changes, commits, touching } = search;
  const named = await namedBy(search, revert);
  // Each further look is a merge, and most reverts are of other work.
  const mayBeIt = (commit: Logged): boolean =>
    touching.has(commit.hash) || commit.parents.length > 1 || commits.some((own) => isCopyOf(own, commit));
  const goesByContent = named.length === 0 && touching.has(revert.hash) && /^revert/i.test(revert.message);
  if (!goesByContent && !named.some(mayBeIt)) return null;

  for (const change of changes) {
    const again = await apply(history, revert.hash, change);
    if ('commit' in again && again.commit === revert.hash) continue;
    for (const commit of named) if (await hasBrought(search, commit, change)) return change;
    if (goesByContent && 'commit' in again && (await hasAllOf(history, changeOf(revert).from, change))) return change;
  }
  return null;
}

/** What a revert says that it reverts. A squash drops the hash, and a rebase outdates it. Then the subject has to tell. */
async function namedBy({ history, base }: Search, revert: Logged): Promise<Logged[]> {
  const hashes = hashesNamedIn(revert);
  const known = hashes.length > 0 ? await log(history, ['--ignore-missing', '--no-walk', ...hashes]) : [];
  const subject = subjectNamedIn(revert);
  if (known.length > 0 || !subject) return known;
  const earlier = await log(history, ['-F', `--grep=${subject}`, revert.hash, `^${base}`]);
  return earlier.filter((commit) => subjectOf(commit) === subject).slice(-1);
}

/** Whether this is a commit by which the change landed, and not one that only took back a later edit to it. */
async function hasBrought({ history, base, commits, paths }: Search, commit: Logged, change: Change): Promise<boolean> {
  const [parent] = commit.parents;
  if (!parent) return false;
  // A merge brings the commits of its branch, whatever was mended or resolved on the way.
  const brought = await log(history, [commit.hash, `^${parent}`]);
  if (brought.some((one) => commits.some((own) => isCopyOf(own, one)))) return true;
  if (!(await hasAllOf(history, commit.hash, change)) || (await hasAllOf(history, parent, change))) return false;
  const hasItsSubject = commits.some((own) => subjectOf(own) === subjectOf(commit));
  return hasItsSubject || !(await hasHadAllOf(history, { head: parent, since: base, paths }, change));
}

function pathsOf(history: GitOptions, { from, to }: Change): Promise<string[]> {
  return changedPaths(history, from, to.hash);
}

export function hashesNamedIn({ message }: Logged): string[] {
  return [...message.matchAll(/reverts commit ([0-9a-f]{7,64})/g)].map(([, hash = '']) => hash);
}

/** Git words the revert of a revert as `Reapply "…"`, and Gerrit as `Reland "…"`. */
export function subjectNamedIn(commit: Logged): string | null {
  const [, verb, subject = ''] = /^(Revert|Reapply|Reland) "(.*)"$/.exec(subjectOf(commit)) ?? [];
  if (!verb) return null;
  return verb === 'Revert' ? subject : `Revert "${subject}"`;
}
