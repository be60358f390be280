import { fingerprint } from '../../lib/common/text.js';
import type { Disk } from '../../lib/workspace/disk/disk.js';
import { stageWorkingTree } from '../../lib/workspace/git/changes.js';
import { git } from '../../lib/workspace/git/git.js';
import { isAncestor, userGit } from '../../lib/workspace/git/repository.js';

// Work that no review has approved. The base of a later review must not move past it.

export interface Unapproved {
  /** The last commit before it. */
  base: string;
  head: string;
  /** Empty where HEAD was detached. Null once the work has been taken off it. */
  branch: string | null;
  /** Its changed lines, by which it is known after a squash, or a commit by other hands. */
  lines: string[];
}

const DIFF = ['diff-tree', '-p', '-U0', '--full-index', '--no-ext-diff'];
const MAX_LINES = 5000;

/** A shorter line may well stand in another file by chance. */
const TELLING_CHARS = 24;

/** A hash of each line that a diff adds or removes, with its file. What it adds is also known under another file's name. */
function linesOf(diff: string): string[] {
  return diff.split(/^diff --git /m).flatMap((file) => {
    const [name, ...rest] = file.split('\n');
    const changed = rest.filter((line) => /^(?!\+\+\+ |--- )[+-].*[\p{L}\p{N}]/u.test(line));
    const content = rest.flatMap((line) => /^index \w+\.\.(\w+)/.exec(line)?.[1] ?? []);
    // A binary file has no lines, and is known by its content.
    const inPlace = (changed.length > 0 ? changed : content).map((mark) => `${name}\n${mark}`);
    const added = changed.filter((line) => line.startsWith('+'));
    const anywhere = [
      ...(added.length > 0 ? content : []),
      ...added.filter((line) => line.slice(1).trim().length >= TELLING_CHARS),
    ];
    return [...inPlace, ...anywhere].map((mark) => fingerprint(mark));
  });
}

async function linesUpTo(root: string, base: string, commit: string): Promise<string[]> {
  return linesOf(await userGit(root, [...DIFF, base, commit], [128]));
}

function linesInTree(disk: Disk, root: string, base: string): Promise<string[]> {
  return disk.withScratch(async (scratch) => {
    const { tree, options } = await stageWorkingTree(root, scratch);
    return linesOf(await git([...DIFF, base, tree], { ...options, allow: [128] }));
  });
}

/** The work up to `head` or, given a disk, up to the working tree. */
export async function unapprovedWork(root: string, work: Omit<Unapproved, 'lines'>, disk?: Disk): Promise<Unapproved> {
  const lines = await (disk ? linesInTree(disk, root, work.base) : linesUpTo(root, work.base, work.head));
  return { ...work, lines: lines.slice(0, MAX_LINES) };
}

function hasAny(work: Unapproved, lines: string[]): boolean {
  const present = new Set(lines);
  return work.lines.some((line) => present.has(line));
}

/** Those of which the working tree has a line. */
export async function inTree(disk: Disk, root: string, all: Unapproved[]): Promise<Unapproved[]> {
  const found: Unapproved[] = [];
  for (const work of all) if (hasAny(work, await linesInTree(disk, root, work.base))) found.push(work);
  return found;
}

/** Those of which `commit` may hold a part: it shares a commit or a changed line with them, or is the tip of their `branch`, however rewritten. */
export async function heldBy(root: string, all: Unapproved[], commit: string, branch?: string): Promise<Unapproved[]> {
  const held: Unapproved[] = [];
  for (const work of all) {
    const shared = await userGit(root, ['merge-base', work.head, commit], [1, 128]);
    const sharesCommit = shared && !(await isAncestor({ cwd: root, asUser: true }, shared, work.base));
    if (work.branch === branch || sharesCommit || hasAny(work, await linesUpTo(root, work.base, commit)))
      held.push(work);
  }
  return held;
}

/** Each local branch's last commit. */
export async function tipsOf(root: string): Promise<Record<string, string>> {
  const listing = await userGit(root, ['for-each-ref', '--format=%(refname:lstrip=2) %(objectname)', 'refs/heads']);
  return Object.fromEntries(listing.split('\n').flatMap((line) => (line ? [line.split(' ')] : [])));
}
