import { InputError } from '../common/errors.js';
import { short } from '../common/text.js';
import type { Disk } from '../disk/disk.js';
import { historyOf } from './history.js';
import { type Repository, resolveCommit, userGit } from './repository.js';
import { branchNamed, DEEPEN, defaultTarget, isShallow, type Target } from './target.js';

export const WORKING_TREE = '.';

/** Somebody's change, and what it is meant for. */
export interface Comparison {
  /** A repository that has all of these commits. */
  gitDir: string;
  /** The change's last commit. */
  head: string;
  /** Where it left its target. */
  base: string;
  target: Target;
  /** The change's own branch, if it has one. */
  branch: string | null;
  /** As in `the branch fix-login`. */
  label: string;
}

/** `from` is a ref, or the working tree. `onto` is its target, by default the repository's default branch. */
export async function compare(disk: Disk, repository: Repository, from: string, onto?: string): Promise<Comparison> {
  const isWorkingTree = from === WORKING_TREE;
  const ref = isWorkingTree ? 'HEAD' : from;
  const head = await resolveCommit(repository, ref);
  const branch = await branchNamed(repository, ref, head);
  const target =
    onto === undefined
      ? await defaultTarget(repository, branch)
      : { name: onto, commit: await resolveCommit(repository, onto) };
  const gitDir = (await historyOf(disk, repository, [head, target.commit])).cwd;

  const mergeBase = await userGit(gitDir, ['merge-base', head, target.commit], [1]);
  if (!mergeBase) throw await noMergeBase(gitDir, ref, target);
  // A commit that is already in its target is compared with its parent.
  const isOneCommit = mergeBase === head && onto === undefined && !isWorkingTree && (!branch || ref === 'HEAD');
  if (isOneCommit) {
    // The target has this commit's rubric and defaults too, so those of its parent must apply.
    const parent = { name: `the parent of ${short(head)}`, commit: await parentOf(gitDir, head) };
    return { gitDir, head, base: parent.commit, target: parent, branch, label: `the commit ${short(head)}` };
  }
  const named = branch ? `the branch ${branch}` : `the commit ${short(head)}`;
  return { gitDir, head, base: mergeBase, target, branch, label: isWorkingTree ? 'the working tree' : named };
}

async function parentOf(gitDir: string, commit: string): Promise<string> {
  const parent = await userGit(gitDir, ['rev-parse', '-q', '--verify', `${commit}^`], [1]);
  if (parent) return parent;
  const why = (await isShallow(gitDir))
    ? DEEPEN
    : 'It is the first commit. To run the checks on it, use `countersign check`.';
  throw new InputError(`${short(commit)} has no parent to be compared with. ${why}`);
}

async function noMergeBase(gitDir: string, ref: string, { name }: Target): Promise<InputError> {
  const advice = (await isShallow(gitDir)) ? DEEPEN : 'Name the branch that it is meant for with --base.';
  return new InputError(`${ref} and ${name} have no commit in common. ${advice}`);
}

/** The messages of the change's commits, oldest first. */
export async function messagesOf({ gitDir, base, head }: Comparison): Promise<string[]> {
  const options = ['-z', '--reverse', '--no-merges', '--no-show-signature', '--encoding=UTF-8', '--format=%B'];
  const log = await userGit(gitDir, ['log', ...options, `${base}..${head}`, '--']);
  return log.split('\0').flatMap((message) => message.trim() || []);
}
