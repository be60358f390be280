import { sha256 } from '../../common/hash.js';
import { short } from '../../common/text.js';
import type { Rubric } from '../../rubric/rubric.js';
import { type AgentSpec, agentText, parseAgents } from '../../spec/spec.js';
import type { LoopReceipt, Receipt, Verification } from '../../views/receipt.js';
import { git, type GitOptions } from '../../workspace/git/git.js';
import { isAncestor, userGit } from '../../workspace/git/repository.js';
import { isSignedBy, unseal, type Unsealed } from './envelope.js';
import { NOTES_REF, readNotes } from './notes.js';

// Checks that a commit has a valid receipt for the change that it brings.

interface Requirements {
  gitDir: string;
  commit: string;
  /** The text of an `allowed_signers` file. */
  signers: string;
  /** The version that must have judged. */
  rubric?: string;
  /** The rubric whose pinned reviewers must have judged the work in a folder. */
  pinsFor(dir: string): Promise<Rubric | null>;
  /** What the commit is to be merged into. */
  target?: string;
}

/** A receipt is about a tree, so it is valid for any commit with that tree, also after a squash or a new message. */
export async function verifyCommit(requirements: Requirements): Promise<Verification> {
  const { gitDir, commit } = requirements;
  const tree = await userGit(gitDir, ['rev-parse', `${commit}^{tree}`]);
  const refused = (reasons: string[]): Verification => ({ verified: false, commit, tree, receipt: null, reasons });
  const notes = await readNotes(gitDir);
  if (!notes) return refused([`There are no receipts here. Fetch them: git fetch origin ${NOTES_REF}:${NOTES_REF}`]);

  const reasons: string[] = [];
  for (const { object, line } of notes) {
    const receipt = unseal(line);
    const named = receipt?.statement.subject[0].digest.gitTree;
    if (receipt && named === tree) {
      const fault = await faultOf(receipt, requirements);
      if (fault === null) return { verified: true, commit, tree, receipt: receipt.statement, reasons: [] };
      reasons.push(fault);
    } else if (object === commit) {
      reasons.push(
        named ? `Its receipt is for another tree, ${short(named)}.` : 'Its note is damaged, or is no receipt.',
      );
    }
  }
  return refused(reasons.length > 0 ? [...new Set(reasons)] : ['No receipt is for this tree.']);
}

async function faultOf(receipt: Unsealed, requirements: Requirements): Promise<string | null> {
  const { signers, rubric, target } = requirements;
  if (!(await isSignedBy(receipt, signers)))
    return 'Its receipt was changed, or was signed by a key that is not listed.';
  const { predicate, subject } = receipt.statement;
  const { id, outcome, base, rubric: version } = predicate;
  if (outcome !== 'approved') return `${id} ended as ${outcome}, not as approved.`;
  if (rubric !== undefined && version !== rubric) {
    const under =
      version === null ? 'several rubrics, or several versions of one' : `the rubric version ${short(version)}`;
    return `${id} was approved under ${under}, not under ${short(rubric)}.`;
  }
  for (const loop of predicate.kind === 'landing' ? predicate.parts : [predicate]) {
    const pinning = await requirements.pinsFor(loop.dir);
    if (pinning && !wasJudgedByPinned(loop, pinning))
      return `${loop.id} was not judged by the reviewer that the rubric pins: ${[pinning.reviewer].flat().join(' and ')}.`;
  }
  const mismatch =
    target === undefined ? null : await mismatchOf(predicate, subject[0].digest.gitTree, { ...requirements, target });
  return mismatch && `${id} judged the change since ${short(base)}, ${mismatch}.`;
}

/** A merge brings the change since the commit left its target. That has to be the change that was judged. */
async function mismatchOf(
  { base, between, follows = [] }: Receipt,
  tree: string,
  { gitDir, commit, target }: Requirements & { target: string },
): Promise<string | null> {
  const history = { cwd: gitDir, asUser: true };
  if (!(await isAncestor(history, base, target))) return 'which the target does not have';
  const fork = await userGit(gitDir, ['merge-base', '--end-of-options', commit, target], [1, 128]);
  if (fork === base) return null;
  if (fork && (await comesBackTo(history, { base, commit, tree })))
    return 'but this commit goes back to that tree from a later one';
  // The target has this commit already, or one that it follows up. So its own history has to show what it brought.
  if (fork === commit || follows.includes(fork)) {
    const passed = await treesBetween(history, { base, commit, tree });
    const isAsJudged = (await isAncestor(history, base, commit)) && (passed === undefined || passed === between);
    return isAsJudged ? null : 'but other commits came before this one, which it may undo';
  }
  const treeOf = (one: string): Promise<string> => userGit(gitDir, ['rev-parse', `${one}^{tree}`]);
  if (fork && (await treeOf(fork)) === (await treeOf(base))) return null;
  return 'but this commit leaves the target at another point, so a merge would bring another change';
}

/**
 * A hash of the trees in `base..commit`, other than the base's and `tree`. Undefined if there are none.
 * It tells the history that was judged from one that made other changes and then came back to the same tree.
 */
export async function treesBetween(
  history: GitOptions,
  { base, commit, tree }: { base: string; commit: string; tree: string },
): Promise<string | undefined> {
  const ends = ['', tree, await git(['rev-parse', `${base}^{tree}`], history)];
  const trees = [...new Set(await treesSince(history, base, commit))].filter((one) => !ends.includes(one)).toSorted();
  return trees.length > 0 ? sha256(trees.join('\n')) : undefined;
}

/** Whether the commit's first parents had this tree earlier, and another tree in between. */
async function comesBackTo(
  history: GitOptions,
  { base, commit, tree }: { base: string; commit: string; tree: string },
): Promise<boolean> {
  const trees = await treesSince(history, base, commit, '--first-parent');
  const lastOther = trees.findIndex((one) => one !== tree);
  return lastOther !== -1 && trees.includes(tree, lastOther);
}

/** Newest first. */
async function treesSince(history: GitOptions, base: string, commit: string, ...options: string[]): Promise<string[]> {
  return (
    await git(['log', '--no-show-signature', '--format=%T', ...options, `${base}..${commit}`, '--'], history)
  ).split('\n');
}

/** Whether every reviewer that a rubric pins has judged a loop, with the very model that it names. */
function wasJudgedByPinned(receipt: LoopReceipt, rubric: Rubric): boolean {
  const pinned = parseAgents(rubric.reviewer);
  if (pinned.length === 0 || (rubric.items.length === 0 && rubric.policy === null)) return true;

  const wasNamed = (agent: AgentSpec): boolean =>
    receipt.rubric === rubric.version || receipt.reviewers?.includes(sha256(agentText(agent))) === true;
  const answered = receipt.judges.flatMap((judgement) => ('models' in judgement ? [judgement.models] : []));
  // Names need not match exactly: a model reports a longer name than its alias, and a shorter one than a cloud's id for
  // it.
  const hasAnswered = (model: string): boolean =>
    answered.every((models) => models.some((one) => one.includes(model) || model.includes(one)));
  const hasJudged = (agent: AgentSpec): boolean =>
    wasNamed(agent) && (agent.kind === 'command' || agent.model === null || hasAnswered(agent.model));
  return answered.length > 0 && pinned.every(hasJudged);
}
