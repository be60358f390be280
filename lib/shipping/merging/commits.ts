import { draftsNamedIn } from '../../views/commit.js';
import { IDENTITY } from '../../workspace/git/base.js';
import { git, type GitOptions, splitNul } from '../../workspace/git/git.js';

// Reads commits, and makes their changes on other commits, with no working tree.

/** `commit` is the one that was given, where that has the result already. */
export type Picked = { commit: string } | { tree: string; conflicts: string[]; message: string };

export interface Logged {
  hash: string;
  /** Whether the other side of the range has a commit with the same patch. */
  hasTwin: boolean;
  parents: string[];
  author: Record<string, string>;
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

export function isLinear(commits: Logged[]): boolean {
  return commits.every(({ parents }) => parents.length === 1);
}

const FORMAT = ['%H', '%m', '%P', '%an', '%ae', '%ad', '%B'].join('%x01');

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
    const [hash = '', mark, parents = '', name = '', email = '', date = '', ...message] = entry.split('\x01');
    const author = { GIT_AUTHOR_NAME: name, GIT_AUTHOR_EMAIL: email, GIT_AUTHOR_DATE: date };
    return { hash, hasTwin: mark === '=', parents: parents.split(' '), author, date, message: message.join('\x01') };
  });
}

export async function apply(history: GitOptions, head: string, { from, to }: Change): Promise<Picked> {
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
