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
  const [own, below] = await Promise.all([
    log(history, ['--cherry-mark', '--right-only', `${head}...${commit}`, `^${base}`]),
    log(history, [head, `^${commit}`]),
  ]);
  const missing = await withoutLanded(history, own, below);
  const [first, last] = [missing[0], missing.at(-1)];
  if (!first || !last) return { commit: head };
  if (first.parents[0] === head) return { commit };

  const isLinear = missing.every(({ parents }) => parents.length === 1);
  const oneByOne = isLinear && missing.length > 1 ? await pickEach(history, head, missing) : null;
  if (oneByOne) return { commit: oneByOne };
  const from = isLinear ? (first.parents[0] ?? base) : base;
  // The trailers of the last commit have to end the message.
  const message = missing.map((one) => one.message.trim()).join('\n\n');
  const picked = await apply(history, head, from, { ...last, message: `${message}\n` });
  if ('commit' in picked) return picked;
  return (await wasSquashedInto(history, head, from, last, picked.conflicts)) ? { commit: head } : picked;
}

/** A change that was merged by hand conflicts with later edits to it. Then one commit of `head` has had all of it. */
async function wasSquashedInto(
  history: GitOptions,
  head: string,
  from: string,
  to: Logged,
  paths: string[],
): Promise<boolean> {
  const touching = [
    '--literal-pathspecs',
    'rev-list',
    `--max-count=${MAX_LOOKED_AT}`,
    head,
    `^${from}`,
    '--',
    ...paths,
  ];
  for (const commit of (await git(touching, history)).split('\n').filter(Boolean)) {
    if (await hasAllOf(history, commit, from, to)) return true;
  }
  return false;
}

async function hasAllOf(history: GitOptions, commit: string, from: string, to: Logged): Promise<boolean> {
  const again = await apply(history, commit, from, to);
  return 'commit' in again && again.commit === commit;
}

/** Leaves out the commits at the start of `own` that have landed, as other commits, among `below`. */
async function withoutLanded(history: GitOptions, own: Logged[], below: Logged[]): Promise<Logged[]> {
  // A repair has other content than the commits that it replaces, so only its trailers identify them.
  const replaced = below.flatMap(({ message }) => draftsNamedIn(message, 'Replaces'));
  const start = own.findLastIndex(({ message }) => draftsNamedIn(message).some((one) => replaced.includes(one))) + 1;
  for (const [i, one] of own.entries()) {
    if (i >= start && !one.hasTwin && !(await hasCopy(history, one, below))) return own.slice(i);
  }
  return [];
}

/** Anybody can amend a commit and keep its trailers, so a copy counts only if it has all of the change. */
async function hasCopy(history: GitOptions, commit: Logged, below: Logged[]): Promise<boolean> {
  const [draft] = draftsNamedIn(commit.message, 'Draft');
  const copy = draft && below.findLast(({ message }) => draftsNamedIn(message, 'Draft').includes(draft));
  return copy ? hasAllOf(history, copy.hash, commit.parents[0] ?? '', commit) : false;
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
  const env = { ...history.env, ...IDENTITY, ...to.author, GIT_COMMITTER_DATE: to.date };
  const commitOf = (tree: string, parent: string, input: string): Promise<string> =>
    git(['-c', 'i18n.commitEncoding=UTF-8', 'commit-tree', '--no-gpg-sign', '-p', parent, tree], {
      ...history,
      env,
      input,
    });

  // Before git 2.40, merge-tree cannot be told its base. So `head` is given `from` as its parent.
  const ours = await commitOf(`${head}^{tree}`, from, 'The base');
  const merge = ['-c', 'merge.conflictStyle=merge', 'merge-tree', '--write-tree', '-z', '--name-only', '--no-messages'];
  const [tree, ...conflicts] = splitNul(await git([...merge, ours, to.hash], { ...history, allow: [1] }));
  if (!tree) throw new Error(`Git cannot merge ${to.hash}.`);
  if (conflicts.length > 0) return { tree, conflicts, message: to.message };
  const isEmpty = tree === (await git(['rev-parse', `${head}^{tree}`], history));
  return { commit: isEmpty ? head : await commitOf(tree, head, to.message) };
}
