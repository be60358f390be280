import { short, some } from '../../common/text.js';
import { retiredBy } from '../../judging/verdicts/verdict.js';
import { draftsOf, saveWrite } from '../../ledger/drafts.js';
import { inheritFailures } from '../../ledger/hand-over.js';
import type { LandingRecord } from '../../ledger/landings.js';
import type { Db } from '../../ledger/ledger.js';
import { insertLoop, loopOf, type LoopRecord } from '../../ledger/loops.js';
import { allowedIn, allowFromStart } from '../../ledger/requests.js';
import { rubricAt } from '../../ledger/rubric-versions.js';
import { judgedDrafts } from '../../ledger/state.js';
import { readAgain } from '../../rubric/load.js';
import { observe } from '../../rubric/observe.js';
import { contractFor } from '../../spec/contract.js';
import { DEFAULT_ROUNDS, type LoopSpec, type Source } from '../../spec/spec.js';
import { hashOf } from '../../workspace/disk/disk.js';
import { blobsOf, type Changes } from '../../workspace/draft.js';
import { asDraft, changesBetween } from '../../workspace/git/changes.js';
import { git, type GitOptions, listTree } from '../../workspace/git/git.js';
import { baseKey } from '../../workspace/git/store.js';
import { keepAsBase } from './refs.js';
import type { RepairOptions } from './spec.js';
import type { MergeContext, Part, Train } from './train.js';

/** A loop whose given draft is other loops' results, merged onto its base. */
export interface Child {
  id: string;
  /** The loop whose rubric it has. */
  like: LoopRecord;
  spec: LoopSpec;
  changes: Changes;
  /** Guarded paths that a person has allowed in those results. */
  allowed: string[];
}

/** What belongs to the loop that a child is modelled on, and not to the child. */
const NOT_INHERITED = {
  continues: undefined,
  branch: undefined,
  pr: undefined,
  after: undefined,
  builtOn: undefined,
  ifFailing: false,
};

/** One loop for each rubric and folder among the parts. Each runs its checks on all of them together. */
export async function gatesFor(
  context: MergeContext,
  landing: Pick<LandingRecord, 'id' | 'gateRuns'>,
  tip: string,
  train: Train,
  parts: LoopRecord[],
): Promise<Child[]> {
  const { retired, allowed } = await acceptedIn(context.db, parts);
  const barOf = ({ rubricId, rubricVersion, spec: { source } }: LoopRecord): string =>
    hashOf(rubricId ?? rubricVersion, source.kind === 'repo' && source.dir);
  const gates: Child[] = [];
  for (const [bar, like] of new Map(parts.map((part) => [barOf(part), part]))) {
    const alike = parts.filter((part) => barOf(part) === bar).map(({ spec }) => spec);
    const source = { ...like.spec.source, commit: tip };
    const changes = await draftOf(context, train.history, source, train.commit);
    const label = `${some(parts.map(({ id }) => id))}, merged onto ${short(tip)}`;
    const spec: LoopSpec = {
      ...like.spec,
      ...NOT_INHERITED,
      task: `Run the gate on ${label}`,
      source,
      target: undefined,
      contract: contractFor({
        kind: 'gate',
        given: { label, onTopOf: null, isCommitted: false, committed: blobsOf(changes.files) },
        retired,
      }),
      maxRounds: 1,
      shipIt: 'off',
      notify: null,
      allowFailing: alike.some(({ allowFailing }) => allowFailing),
      unprotect: [...new Set(alike.flatMap(({ unprotect }) => unprotect))],
    };
    gates.push({ id: `${landing.id}-gate-${landing.gateRuns + gates.length + 1}`, like, spec, changes, allowed });
  }
  return gates;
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
  const conflicts = (conflict?.conflicts ?? []).map((path) => ({
    path,
    change: changes.files.find((one) => one.path === path) ?? null,
  }));
  const messages = ['log', '--reverse', '--no-show-signature', '--no-notes', '--format=%B', `${head}..${commit}`];
  const message = conflict?.message ?? (await git(messages, history));
  const { retired, allowed } = await acceptedIn(context.db, [like]);
  const spec: LoopSpec = {
    ...like.spec,
    ...NOT_INHERITED,
    source,
    target: context.target,
    contract: contractFor({
      kind: 'repair',
      given: {
        label: `${part.id}, merged onto ${short(head)}`,
        onTopOf: null,
        isCommitted: false,
        committed: blobsOf(changes.files),
        isForeign: true,
        loop: like.id,
      },
      replaces: { loop: part.id, after: below, message },
      conflicts,
      retired,
    }),
    writer: options.writer ?? like.spec.writer,
    variables: options.variables?.[part.id] ?? like.spec.variables,
    budgetUsd: options.budgetUsd ?? like.spec.budgetUsd,
    batch: undefined,
    // The merged draft is round 1.
    maxRounds: (options.maxRounds ?? DEFAULT_ROUNDS) + 1,
  };
  const isClean = (path: string): boolean => !conflicts.some((one) => one.path === path);
  return { id: repairIdOf(parent, part.id, head), like, spec, changes, allowed: allowed.filter(isClean) };
}

async function draftOf(
  { disk }: MergeContext,
  history: GitOptions,
  source: Source & { commit: string },
  to: string,
): Promise<Changes> {
  const paths = [...(await listTree(history.cwd, source.commit, true)).keys()];
  return asDraft(disk, source, paths, await changesBetween(history, source.commit, to));
}

/** What people and reviewers have accepted in these results, and nobody is asked about again. */
async function acceptedIn(db: Db, loops: LoopRecord[]): Promise<{ retired: string[]; allowed: string[] }> {
  const retired: string[] = [];
  const allowed: string[] = [];
  for (const loop of loops) {
    const draft = (await judgedDrafts(db, loop)).find(({ round }) => round === loop.resultRound);
    if (!draft) continue;
    retired.push(...loop.spec.contract.bar.retired, ...retiredBy(draft.verdicts.gate).map(({ id }) => id));
    const lockfiles = draft.changes.filter(({ fromSetup }) => fromSetup).map(({ path }) => path);
    allowed.push(...(await allowedIn(db, loop.id, draft)), ...lockfiles);
  }
  return { retired: [...new Set(retired)], allowed: [...new Set(allowed)] };
}

/** Records a loop for its parent's workflow to start. Call it in a transaction. */
export async function recordChild(
  db: Db,
  parent: { id: string; taskQueue: string },
  { id, like, spec, changes, allowed }: Child,
): Promise<void> {
  await lookForEdit(db, spec);
  const rubric = { rubricId: like.rubricId, rubricVersion: like.standing.version };
  const place = { source: like.source, baseKey: baseKey(spec.source), taskQueue: parent.taskQueue, parent: parent.id };
  if (!(await insertLoop(db, { id, inputHash: id, spec, schedule: null, awaitsStart: true, ...rubric, ...place }))) {
    // Two steps of a plan may need the same repair.
    if ((await loopOf(db, id)).parent === parent.id) return;
    throw new Error(`Another loop has the id ${id}.`);
  }
  await saveWrite(db, id, 1, changes, { ending: 'done', reason: null, ignored: [], n: 0, notesHad: 0 });
  await allowFromStart(db, id, changes.files, allowed);
  if (spec.contract.hasWriter)
    await inheritFailures(db, id, { id, spec, rubric: await rubricAt(db, rubric.rubricVersion) });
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
