import { coAuthorsIn, draftsNamedIn } from '../../views/commit.js';
import { IDENTITY } from '../../workspace/git/base.js';
import { git, type GitOptions, splitNul } from '../../workspace/git/git.js';
import { makeCommit, type Person } from '../../workspace/git/sign.js';

// Reads commits, and makes their changes on other commits, with no working tree.

/** `commit` is the one that was given, where that has the result already. */
export type Picked = { commit: string } | Conflicted;

export interface Conflicted extends Pick<Logged, 'author' | 'message'> {
  tree: string;
  /** The two commits that were merged. */
  sides: [ours: string, theirs: string];
  conflicts: string[];
  /** Those of `conflicts` that are whole, and only may belong in a folder that the other side has renamed. */
  relocated: string[];
}

export interface Logged {
  hash: string;
  /** Whether the other side of the range has a commit with the same patch. */
  hasTwin: boolean;
  parents: string[];
  author: Person;
  /** The committer's address. */
  committer: string;
  date: string;
  message: string;
}

/** What leads from one commit to a later one. */
export interface Change {
  from: string;
  to: Logged;
}

export function changeOf(commit: Logged): Change {
  return { from: commit.parents[0] ?? '', to: commit };
}

/** What some commits change together. Null for none. */
export function wholeChangeOf(base: string, commits: Logged[]): Change | null {
  const to = commits.at(-1);
  return to ? { from: (isLinear(commits) ? commits[0]?.parents[0] : null) ?? base, to } : null;
}

/** One author and message for several commits. As in a squash by `git rebase`, the author is the first. The others are co-authors. */
export async function squashOf(
  history: GitOptions,
  commits: Logged[],
): Promise<Pick<Logged, 'author' | 'message'> | null> {
  const work: Logged[] = [];
  for (const one of commits) if (one.parents.length === 1 || (await hasOwnChanges(history, one))) work.push(one);
  const author = (work.find(({ parents }) => parents.length === 1) ?? work[0] ?? commits[0])?.author;
  if (!author) return null;
  // The trailers of the last commit have to end the message.
  const text = commits.map((one) => one.message.trim()).join('\n\n');
  const last = text.split('\n\n').slice(1).at(-1) ?? '';
  const named = [...work.map((one) => `${one.author.name} <${one.author.email}>`), ...coAuthorsIn(text)];
  const addressOf = (person: string): string => person.replace(/.*<|>.*/g, '').toLowerCase();
  const others = new Map(named.map((person) => [addressOf(person), `Co-authored-by: ${person}`]));
  for (const person of [author.email, ...coAuthorsIn(last)]) others.delete(addressOf(person));
  const gap = others.size === 0 || /^([\w-]+: .*(\n|$))+$/.test(last) ? [] : [''];
  return { author, message: [text, ...gap, ...others.values(), ''].join('\n') };
}

/** Whether a merge resolves a conflict, or is not what git would have made. */
async function hasOwnChanges(history: GitOptions, { hash, parents }: Logged): Promise<boolean> {
  // Git cannot make an octopus again without a working tree. It shows the lines that no parent has.
  if (parents.length > 2) return (await git(['diff-tree', '--cc', '--no-commit-id', hash], history)) !== '';
  const merge = ['merge-tree', '--write-tree', '-z', '--name-only', '--allow-unrelated-histories', ...parents];
  const { tree, conflicts } = parseMerge(await git(merge, { ...history, allow: [1] }));
  return conflicts.length > 0 || !(await haveSameTree(history, tree, hash));
}

export function isLinear(commits: Logged[]): boolean {
  return commits.every(({ parents }) => parents.length === 1);
}

const FORMAT = ['%H', '%m', '%P', '%an', '%ae', '%ce', '%ad', '%B'].join('%x01');

/** Oldest first. With `paths`, only the commits that touch them. */
export async function log(history: GitOptions, range: string[], paths: string[] = []): Promise<Logged[]> {
  const options = [
    '-z',
    '--reverse',
    '--topo-order',
    '--no-show-signature',
    '--no-notes',
    '--no-follow',
    '--encoding=UTF-8',
    '--date=raw',
  ];
  // On standard input, since there may be more paths than a command line holds. That takes one a line.
  const input = ['--', ...paths.filter((path) => !path.includes('\n')), ''].join('\n');
  const command = ['--literal-pathspecs', 'log', ...options, `--format=${FORMAT}`, ...range, '--stdin', '--'];
  const listing = await git(command, { ...history, input });
  return splitNul(listing).map((entry) => {
    const [hash = '', mark, parents = '', name = '', email = '', committer = '', date = '', ...message] =
      entry.split('\x01');
    const people = { author: { name, email }, committer };
    return { hash, hasTwin: mark === '=', parents: parents.split(' '), ...people, date, message: message.join('\x01') };
  });
}

export async function apply(history: GitOptions, head: string, { from, to }: Change): Promise<Picked> {
  // Before git 2.40, merge-tree cannot be told its base. So `head` is given `from` as its parent.
  const ours = await commitOf(history, to, { tree: `${head}^{tree}`, parent: from });
  const { tree, ...unmerged } = await mergeTrees(history, ours, to.hash);
  if (unmerged.conflicts.length > 0) return { tree, ...unmerged, author: to.author, message: to.message };
  const isEmpty = await haveSameTree(history, tree, head);
  return { commit: isEmpty ? head : await commitOf(history, to, { tree, parent: head }) };
}

export type MergedTree = Pick<Conflicted, 'tree' | 'sides' | 'conflicts' | 'relocated'>;

/** In a conflict, the lines of `ours` come first. With `diff3`, those that both began from stand between the two. */
export async function mergeTrees(
  history: GitOptions,
  ours: string,
  theirs: string,
  style: 'merge' | 'diff3' = 'merge',
): Promise<MergedTree> {
  const merge = ['-c', `merge.conflictStyle=${style}`, 'merge-tree', '--write-tree', '-z', '--name-only'];
  const merged = parseMerge(await git([...merge, ours, theirs], { ...history, allow: [1] }));
  if (!merged.tree) throw new Error(`Git cannot merge ${theirs}.`);
  return { ...merged, sides: [ours, theirs] };
}

/** `merge-tree` prints the tree, the unmerged paths, an empty field, and then for each message its paths, kind and text. */
function parseMerge(output: string): Omit<MergedTree, 'sides'> {
  const [tree = '', ...fields] = output.split('\0');
  const unmerged = fields.splice(0, fields.indexOf('') + 1).filter(Boolean);
  const [ofPlace, ofContent] = [new Set<string>(), new Set<string>()];
  while (fields.length > 1) {
    const paths = fields.splice(0, Number(fields.shift()));
    const [kind = ''] = fields.splice(0, 2);
    const set = /directory rename (suggested|unclear split)/.test(kind) ? ofPlace : ofContent;
    if (kind.startsWith('CONFLICT')) for (const path of paths) set.add(path);
  }
  // Some conflicts leave no path unmerged, as where a folder was split in two.
  const conflicts = unmerged.length > 0 ? unmerged : [...new Set([...ofContent, ...ofPlace])];
  return { tree, conflicts, relocated: conflicts.filter((path) => ofPlace.has(path) && !ofContent.has(path)) };
}

const OURSELVES = { name: IDENTITY.GIT_COMMITTER_NAME, email: IDENTITY.GIT_COMMITTER_EMAIL, signing: null };

/** A commit with the author, the date and the message of `like`. `recommit` makes it the user's, if it is kept. */
function commitOf(
  history: GitOptions,
  like: Logged,
  { tree, parent }: { tree: string; parent: string },
): Promise<string> {
  return makeCommit(history, { ...like, tree, parents: [parent] }, OURSELVES);
}

export async function haveSameTree(history: GitOptions, a: string, b: string): Promise<boolean> {
  return new Set((await git(['rev-parse', `${a}^{tree}`, `${b}^{tree}`], history)).split('\n')).size === 1;
}

export async function hasAllOf(history: GitOptions, commit: string, change: Change): Promise<boolean> {
  const again = await apply(history, commit, change);
  return 'commit' in again && again.commit === commit;
}

const MAX_LOOKED_AT = 20;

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

/** Going by its hash or its trailers, which say nothing of its content. */
export function isCopyOf(own: Logged, other: Logged): boolean {
  const drafts = draftsNamedIn(other.message, 'Draft');
  return own.hash === other.hash || draftsNamedIn(own.message, 'Draft').some((draft) => drafts.includes(draft));
}

/** Without the numbers of pull requests, which a forge adds as it squashes. */
export function subjectOf({ message }: Logged): string {
  return (message.split('\n')[0] ?? '').replace(/ \([#!]\d+\)/g, '');
}
