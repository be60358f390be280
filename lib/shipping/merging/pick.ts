import { firstLine } from '../../common/text.js';
import { draftsNamedIn } from '../../views/commit.js';
import { IDENTITY } from '../../workspace/git/base.js';
import { git, type GitOptions, splitNul } from '../../workspace/git/git.js';

/** A loop's result: the commits from its base to its own. */
export interface Result {
  base: string;
  commit: string;
}

/** `commit` is the one that was given, where that has the result already. */
export type Picked = { commit: string } | { tree: string; conflicts: string[]; message: string };

interface Logged {
  hash: string;
  /** Whether the other side of the range has a commit with the same patch. */
  hasTwin: boolean;
  parents: string[];
  author: Record<string, string>;
  date: string;
  message: string;
}

const MAX_LOOKED_AT = 20;
const FORMAT = ['%H', '%m', '%P', '%an', '%ae', '%ad', '%B'].join('%x01');

async function log(history: GitOptions, range: string[]): Promise<Logged[]> {
  const options = [
    '-z',
    '--reverse',
    '--topo-order',
    '--no-show-signature',
    '--no-notes',
    '--encoding=UTF-8',
    '--date=raw',
  ];
  const listing = await git(['log', ...options, `--format=${FORMAT}`, ...range, '--'], history);
  return splitNul(listing).map((entry) => {
    const [hash = '', mark, parents = '', name = '', email = '', date = '', ...message] = entry.split('\x01');
    const author = { GIT_AUTHOR_NAME: name, GIT_AUTHOR_EMAIL: email, GIT_AUTHOR_DATE: date };
    return { hash, hasTwin: mark === '=', parents: parents.split(' '), author, date, message: message.join('\x01') };
  });
}

/** Puts a result on top of `head`, without the commits that `head` has. The same input gives the same commits. */
export async function pick(history: GitOptions, head: string, { base, commit }: Result): Promise<Picked> {
  if (head === base) return { commit };
  const missing = await missingFrom(history, head, { base, commit });
  const [first, last] = [missing[0], missing.at(-1)];
  if (!first || !last) return { commit: head };
  if (first.parents[0] === head) return { commit };

  const isLinear = missing.every(({ parents }) => parents.length === 1);
  const oneByOne = isLinear && missing.length > 1 ? await pickEach(history, head, missing) : null;
  if (oneByOne) return { commit: (await haveSameTree(history, oneByOne, head)) ? head : oneByOne };
  const from = isLinear ? (first.parents[0] ?? base) : base;
  // The trailers of the last commit have to end the message.
  const message = missing.map((one) => one.message.trim()).join('\n\n');
  const picked = await apply(history, head, from, { ...last, message: `${message}\n` });
  if ('commit' in picked) return picked;
  // A change that was merged by hand conflicts with later edits to it.
  return (await lastEventOf(history, head, from, last)) === 'landed' ? { commit: head } : picked;
}

/** The commits of a result, from the first that `head` lacks or has undone. */
async function missingFrom(history: GitOptions, head: string, { base, commit }: Result): Promise<Logged[]> {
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

  const missing = await withoutCopies(history, pastRepairs(own), below);
  const landed = pastRepairs(all).filter(({ hash }) => !missing.some((one) => one.hash === hash));
  return [...(await fromFirstUndone(history, head, base, landed)), ...missing];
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
    if (await hasAllOf(history, copy.hash, commit.parents[0] ?? '', commit)) return true;
  return false;
}

/** Of commits that have landed, those from the first that has been reverted since. */
async function fromFirstUndone(history: GitOptions, head: string, base: string, landed: Logged[]): Promise<Logged[]> {
  const [first, last] = [landed[0], landed.at(-1)];
  if (!first || !last) return [];
  const isLinear = landed.every(({ parents }) => parents.length === 1);
  const from = isLinear ? (first.parents[0] ?? base) : base;
  if (await hasAllOf(history, head, from, last)) return [];
  for (const [i, one] of (isLinear ? landed : []).entries())
    if (await hasNoneOf(history, head, one.parents[0] ?? '', one)) return landed.slice(i);
  return (await lastEventOf(history, head, from, last)) === 'reverted' ? landed : [];
}

/** The last that happened to a change as a whole, among the latest commits of `head` that touch its files. */
async function lastEventOf(
  history: GitOptions,
  head: string,
  from: string,
  to: Logged,
): Promise<'landed' | 'reverted' | null> {
  const paths = splitNul(await git(['diff-tree', '-r', '-z', '--name-only', '--no-renames', from, to.hash], history));
  // On standard input, since there may be more paths than a command line holds. That takes one a line.
  const input = [head, `^${from}`, '--', ...paths.filter((path) => !path.includes('\n')), ''].join('\n');
  const touching = [
    '--literal-pathspecs',
    'rev-list',
    '--topo-order',
    '--min-parents=1',
    `--max-count=${MAX_LOOKED_AT}`,
    '--stdin',
  ];
  for (const commit of (await git(touching, { ...history, input })).split('\n').filter(Boolean)) {
    if (await hasAllOf(history, commit, from, to)) return 'landed';
    const isGone = await hasNoneOf(history, commit, from, to);
    if (isGone && !(await hasNoneOf(history, await git(['rev-parse', `${commit}^`], history), from, to)))
      return 'reverted';
  }
  return null;
}

async function hasNoneOf(history: GitOptions, commit: string, from: string, to: Logged): Promise<boolean> {
  const revert = await commitOf(history, to, { tree: `${from}^{tree}`, parent: to.hash });
  return hasAllOf(history, commit, to.hash, { ...to, hash: revert });
}

async function hasAllOf(history: GitOptions, commit: string, from: string, to: Logged): Promise<boolean> {
  const again = await apply(history, commit, from, to);
  return 'commit' in again && again.commit === commit;
}

/** Null where one of them conflicts. As a whole they still may not. */
async function pickEach(history: GitOptions, head: string, commits: Logged[]): Promise<string | null> {
  let top = head;
  for (const one of commits) {
    const picked = await apply(history, top, one.parents[0] ?? '', one);
    if (!('commit' in picked)) return null;
    top = picked.commit;
  }
  return top;
}

/** Makes on `head` the change that leads from `from` to `to`. */
async function apply(history: GitOptions, head: string, from: string, to: Logged): Promise<Picked> {
  // Before git 2.40, merge-tree cannot be told its base. So `head` is given `from` as its parent.
  const ours = await commitOf(history, to, { tree: `${head}^{tree}`, parent: from });
  const merge = ['-c', 'merge.conflictStyle=merge', 'merge-tree', '--write-tree', '-z', '--name-only', '--no-messages'];
  const [tree, ...conflicts] = splitNul(await git([...merge, ours, to.hash], { ...history, allow: [1] }));
  if (!tree) throw new Error(`Git cannot merge ${to.hash}.`);
  if (conflicts.length > 0) return { tree, conflicts, message: to.message };
  const isEmpty = await haveSameTree(history, tree, head);
  return { commit: isEmpty ? head : await commitOf(history, to, { tree, parent: head }) };
}

/** A commit with the author, the date and the message of `like`. */
function commitOf(
  history: GitOptions,
  like: Logged,
  { tree, parent }: { tree: string; parent: string },
): Promise<string> {
  const env = { ...history.env, ...IDENTITY, ...like.author, GIT_COMMITTER_DATE: like.date };
  const command = ['-c', 'i18n.commitEncoding=UTF-8', 'commit-tree', '--no-gpg-sign', '-p', parent, tree];
  return git(command, { ...history, env, input: like.message });
}

async function haveSameTree(history: GitOptions, a: string, b: string): Promise<boolean> {
  return new Set((await git(['rev-parse', `${a}^{tree}`, `${b}^{tree}`], history)).split('\n')).size === 1;
}
