import pLimit from 'p-limit';
import { hashOf } from '../../common/hash.js';
import { short, some } from '../../common/text.js';
import type { Bar } from '../../judging/bar.js';
import { saveBar } from '../../ledger/bars.js';
import { draftsOf, GIVEN_WHOLE, saveWrite } from '../../ledger/drafts.js';
import { inheritFailures } from '../../ledger/hand-over.js';
import type { LandingRecord } from '../../ledger/landings.js';
import type { Db } from '../../ledger/ledger.js';
import { insertLoop, loopOf, type LoopRecord } from '../../ledger/loops.js';
import { allowFromStart } from '../../ledger/requests.js';
import { rubricAt } from '../../ledger/rubric-versions.js';
import { readAgain } from '../../rubric/load.js';
import { observe } from '../../rubric/observe.js';
import { contractFor, type Given } from '../../spec/contract.js';
import { DEFAULT_ROUNDS, type LoopSpec, type Source } from '../../spec/spec.js';
import { blobsOf, type Changes, NO_CHANGES } from '../../workspace/draft.js';
import { asDraft, changesBetween } from '../../workspace/git/changes.js';
import { type GitOptions, listTree } from '../../workspace/git/git.js';
import { baseKey } from '../../workspace/git/store.js';
import type { PullRequest } from '../forges/types.js';
import { log, type MergedTree, mergeTrees, squashOf } from './commits.js';
import { type MergedResult, mergedResultOf, type MergedTerms, termsForAll, termsForRepair } from './merged-bar.js';
import { keepAsBase } from './refs.js';
import type { RepairOptions } from './spec.js';
import { type MergeContext, type Part, resultOf, type Train } from './train.js';

/** A loop whose given draft is other loops' results, merged onto its base. */
export interface Child extends Pick<MergedTerms, 'bar' | 'allowed'> {
  id: string;
  /** The loop whose rubric it has. */
  like: LoopRecord;
  spec: LoopSpec;
  changes: Changes;
  pullRequest?: PullRequest;
}

/** What belongs to the loop that a child is modelled on, and not to the child. */
export const NOT_INHERITED = {
  continues: undefined,
  branch: undefined,
  pr: undefined,
  watch: undefined,
  post: undefined,
  after: undefined,
  builtOn: undefined,
  // An owner gave it to one loop, and somebody else may choose the child's writer.
  allow: undefined,
  ifFailing: false,
};

/** One loop for each rubric and folder among the parts. Each runs its checks on all of them together. */
export async function gatesFor(
  context: MergeContext,
  landing: Pick<LandingRecord, 'id' | 'gateRuns'>,
  tip: string,
  train: Train,
): Promise<Child[]> {
  const results = await resultsOn(context, tip, train);
  const label = `${some(results.map(({ loop }) => loop.id))}, merged onto ${short(tip)}`;
  const gates: Child[] = [];
  for (const [key, like] of new Map(results.map(({ loop }) => [rubricKeyOf(loop), loop]))) {
    const source = { ...like.spec.source, commit: tip };
    const changes = await draftOf(context, train.history, source, train.commit);
    const { bar, allowed, unprotect } = termsForAll(
      results,
      results.filter(({ loop }) => rubricKeyOf(loop) === key),
    );
    const spec: LoopSpec = {
      ...like.spec,
      ...NOT_INHERITED,
      task: `Run the gate on ${label}`,
      source,
      target: undefined,
      contract: contractFor({ kind: 'gate', given: givenAs(label, changes) }),
      maxRounds: 1,
      shipIt: 'off',
      notify: null,
      allowFailing: Boolean(bar.mayFail?.length),
      unprotect,
    };
    gates.push({ id: `${landing.id}-gate-${landing.gateRuns + gates.length + 1}`, like, spec, changes, bar, allowed });
  }
  return gates;
}

const READ_AT_ONCE = 4;

/** The parts of a train that begins at `tip`, each with what it changes there. */
export async function resultsOn(
  context: MergeContext,
  tip: string,
  { history, parts }: Train,
): Promise<MergedResult[]> {
  const paths = await pathsAt(history, tip);
  return pLimit(READ_AT_ONCE).map(parts, async ({ judgedBy, commit }, i) => {
    const stored = await changesBetween(history, parts[i - 1]?.commit ?? tip, commit);
    const source = { ...judgedBy.spec.source, commit: tip };
    const changes = await asDraft(context.disk, source, paths, stored);
    return mergedResultOf(context.db, judgedBy, changes);
  });
}

export function rubricKeyOf({ rubricId, rubricVersion, spec: { source } }: LoopRecord): string {
  return hashOf(rubricId ?? rubricVersion, source.kind === 'repo' && source.dir);
}

export function givenAs(label: string, changes: Changes): Given {
  return { label, onTopOf: null, isCommitted: false, committed: blobsOf(changes.files) };
}

interface ToRepair {
  /** What was put onto `head` alone, and conflicts or fails there. */
  train: Train;
  head: string;
  below: string[];
}

export function repairIdOf(parent: string, loopId: string, head: string): string {
  return `${parent}-repair-${hashOf(loopId, head).slice(0, 6)}`;
}

/** A loop that runs as the culprit's own did, from its result merged onto `head`. */
export async function repairFor(
  context: MergeContext,
  parent: string,
  culprit: ToRepair,
  options: RepairOptions,
): Promise<Child> {
  const { head, below } = culprit;
  const { history, conflict, parts, commit } = culprit.train;
  const part: Part | undefined = conflict ?? parts[0];
  if (!part) throw new Error('There is nothing to repair.');
  const like = part.judgedBy;
  const source = { ...like.spec.source, commit: head };
  await keepAsBase(history, context.repository, head);
  const changes = await draftOf(context, history, source, conflict?.tree ?? commit);
  // Where git has put a file is for the judges to rule on, since it may well be right.
  const conflicted = conflict?.conflicts.filter((path) => !conflict.relocated.includes(path)) ?? [];
  const accepted = conflict ? await draftOf(context, history, like.spec.source, resultOf(like).commit) : NO_CHANGES;
  const terms = termsForRepair(await mergedResultOf(context.db, like, changes), conflicted, accepted);
  const [bar, allowed] = [await withAncestors(context, { history, source }, conflict, terms.bar), terms.allowed];
  const { message = '', author } =
    conflict ?? (await squashOf(history, await log(history, [commit, `^${head}`]))) ?? {};
  // Of a binary file, or one that the result deleted, git keeps the target's side. That may leave no change to judge.
  const isUnfinished = changes.files.length === 0 ? true : undefined;
  const spec: LoopSpec = {
    ...like.spec,
    ...NOT_INHERITED,
    source,
    target: context.target,
    contract: contractFor({
      kind: 'repair',
      given: {
        ...givenAs(`${part.id}, merged onto ${short(head)}`, changes),
        isForeign: true,
        isUnfinished,
        loop: like.id,
      },
      replaces: { loop: part.id, after: below, message, author },
    }),
    writer: options.writer ?? like.spec.writer,
    variables: options.variables?.[part.id] ?? like.spec.variables,
    budgetUsd: options.budgetUsd ?? like.spec.budgetUsd,
    batch: undefined,
    // The merged draft is round 1.
    maxRounds: (options.maxRounds ?? DEFAULT_ROUNDS) + 1,
  };
  return { id: repairIdOf(parent, part.id, head), like, spec, changes, bar, allowed };
}

/** Adds to each conflict what its sides began from, by which the gate tells what each of them did. */
export async function withAncestors(
  context: MergeContext,
  { history, source }: { history: GitOptions; source: Source },
  merged: MergedTree | null,
  bar: Bar,
): Promise<Bar> {
  if (!merged) return bar;
  const { tree } = await mergeTrees(history, ...merged.sides, 'diff3');
  const { files, blobs } = await draftOf(context, history, source, tree);
  const byPath = new Map(files.map((change) => [change.path, change]));
  const conflicts = bar.conflicts.map((one) => (one.change ? { ...one, withAncestor: byPath.get(one.path) } : one));
  return { ...bar, conflicts, blobs: new Map([...bar.blobs, ...blobs]) };
}

/** What a commit or a tree changes in a loop's base. */
export async function draftOf(
  { disk }: MergeContext,
  history: GitOptions,
  source: Source,
  to: string,
): Promise<Changes> {
  if (source.kind !== 'repo') throw new Error('A document has no commits.');
  return asDraft(disk, source, await pathsAt(history, source.commit), await changesBetween(history, source.commit, to));
}

async function pathsAt(history: GitOptions, commit: string): Promise<string[]> {
  return [...(await listTree(history.cwd, commit, true)).keys()];
}

/** Records a loop for its parent's workflow to start. Call it in a transaction. */
export async function recordChild(
  db: Db,
  parent: { id: string | null; taskQueue: string },
  child: Child,
): Promise<void> {
  const { id, like, spec, pullRequest } = child;
  await lookForEdit(db, spec);
  const rubric = { rubricId: like.rubricId, rubricVersion: like.standing.version };
  const place = { source: like.source, baseKey: baseKey(spec.source), taskQueue: parent.taskQueue, parent: parent.id };
  if (
    !(await insertLoop(db, {
      id,
      inputHash: id,
      spec,
      pullRequest,
      schedule: null,
      awaitsStart: true,
      ...rubric,
      ...place,
    }))
  ) {
    // Two steps of a plan may need the same repair.
    if ((await loopOf(db, id)).parent === parent.id) return;
    throw new Error(`Another loop has the id ${id}.`);
  }
  await saveMerged(db, child);
  if (spec.contract.hasWriter)
    await inheritFailures(db, id, { id, spec, rubric: await rubricAt(db, rubric.rubricVersion) });
}

/** Makes merged results a loop's first draft. */
export async function saveMerged(
  db: Db,
  { id, changes, bar, allowed }: Pick<Child, 'id' | 'changes' | 'bar' | 'allowed'>,
): Promise<void> {
  await saveWrite(db, id, 1, changes, GIVEN_WHOLE);
  await saveBar(db, id, bar);
  await allowFromStart(db, id, changes.files, allowed);
}

/** Whether the rubric of one of these gates has an edit that waits, or another version than the gate ran under. */
export async function hasRubricMoved(db: Db, gates: string[]): Promise<boolean> {
  for (const id of gates) {
    await lookForEdit(db, (await loopOf(db, id)).spec);
    const { standing, resultRound } = await loopOf(db, id);
    const passed = (await draftsOf(db, id)).find(({ round }) => round === resultRound);
    if (standing.pending || standing.version !== passed?.version) return true;
  }
  return false;
}

/** Nothing watches a rubric while no loop of it runs. */
async function lookForEdit(db: Db, { rubricFile }: LoopSpec): Promise<void> {
  const reading = await readAgain(rubricFile);
  if (reading) await observe(db, reading);
}
