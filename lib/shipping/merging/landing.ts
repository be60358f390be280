import { isDelivered } from '../../../workflows/loop/status.js';
import { messageOf } from '../../common/errors.js';
import { some } from '../../common/text.js';
import { findingsOf } from '../../judging/verdicts/findings.js';
import { type GateVerdict, retiredBy, stillFailingIn } from '../../judging/verdicts/verdict.js';
import { barOf } from '../../ledger/bars.js';
import { receiptOfRound, saveReceipt } from '../../ledger/deliveries.js';
import type { LandingRecord, Trial } from '../../ledger/landings.js';
import { type Db, idsOf } from '../../ledger/ledger.js';
import { findLoop, loopOf } from '../../ledger/loops.js';
import { chainOf, latestOf, openRepairsOf } from '../../ledger/relatives.js';
import { deliveredDraftOf, judgedDrafts } from '../../ledger/state.js';
import { type LandingReceipt, type LoopReceipt, statementOf } from '../../views/receipt.js';
import { standingOf } from '../../views/wording.js';
import type { Dropped } from '../../workspace/draft.js';
import { historyOf } from '../../workspace/git/compare.js';
import { git } from '../../workspace/git/git.js';
import { committerOf } from '../../workspace/git/sign.js';
import { receiptKey, seal } from '../receipts/envelope.js';
import { addNotes } from '../receipts/notes.js';
import { treesBetween } from '../receipts/verify.js';
import { type Child, gatesFor, repairFor, repairIdOf } from './children.js';
import { createRef, moveTarget } from './refs.js';
import type { LeftOut } from './spec.js';
import { baseOf, buildTrain, type MergeContext, repairThatFits } from './train.js';

// What a landing's steps work out from git and the ledger. Nothing here changes either.

interface PlannedTrial {
  trial: Omit<Trial, 'landingId' | 'id' | 'isTargetRed'>;
  gates: Child[];
  /** Set where the first loop cannot land, and no repair would help. */
  refusal?: LeftOut;
}

/** Merges the first `count` loops of the queue, up to one that does not merge. */
export async function planTrial(context: MergeContext, landing: LandingRecord, count: number): Promise<PlannedTrial> {
  const { spec, head, landed } = landing;
  const group = landing.queue.slice(0, Math.max(1, count));
  const [first] = group;
  if (first === undefined) throw new Error('No loop is left to land.');
  const failed = (why: string, judgedBy = first): PlannedTrial => ({
    trial: {
      onto: head,
      commit: head,
      loops: [first],
      judgedBy: [judgedBy],
      commits: [],
      gates: [],
      passed: false,
      why,
    },
    gates: [],
  });
  const refused = (reason: string): PlannedTrial => ({ ...failed(reason), refusal: { id: first, reason } });

  const orphan = await firstOrphan(context, landing, group);
  if (orphan?.at === 0) return refused(`It builds on ${orphan.of}, which was left out.`);
  const train = await buildTrain(context, head, idsOf(landed), group.slice(0, orphan?.at));
  const { conflict, parts, commit } = train;
  if (train.refusal && parts.length === 0) return refused(`${train.refusal} Run its task again, on the target.`);
  if (conflict && parts.length === 0)
    return failed(`It conflicts in ${some(conflict.conflicts)}.`, conflict.judgedBy.id);

  const judgedBy = parts.map((part) => part.judgedBy.id);
  const commits = parts.map((part) => part.commit);
  const below = await Promise.all(
    landed.map(async (one) => ({ ...one, judgedBy: await loopOf(context.db, one.judgedBy) })),
  );
  const whole = { ...train, parts: [...below, ...parts] };
  const planned = commit === head ? [] : await gatesFor(context, landing, spec.tip, whole);
  // Results that undo one another leave the tip as it was, which needs no gate.
  const gates = planned.every(({ changes }) => changes.files.length === 0) ? [] : planned;
  return {
    trial: { onto: head, commit, loops: idsOf(parts), judgedBy, commits, gates: idsOf(gates), passed: null, why: null },
    gates,
  };
}

/** The first of a group that builds on a loop which was left out. */
async function firstOrphan(
  { db }: MergeContext,
  { left }: LandingRecord,
  group: string[],
): Promise<{ at: number; of: string } | null> {
  if (left.length === 0) return null;
  for (const [at, id] of group.entries()) {
    const { builtOn = [] } = (await loopOf(db, id)).spec;
    const lost = left.find((one) => builtOn.includes(one.id));
    if (lost) return { at, of: lost.id };
  }
  return null;
}

/** Null where each of them has approved. */
export async function failureOfGates(db: Db, ids: string[]): Promise<Pick<Trial, 'why' | 'isTargetRed'> | null> {
  for (const id of ids) {
    const loop = await loopOf(db, id);
    if (loop.status === 'approved') continue;
    const [base, draft] = await judgedDrafts(db, loop);
    const gate = draft?.verdicts.gate;
    if (loop.status !== 'escalated' || !gate) throw new Error(`A gate gave no verdict: ${standingOf(loop)}`);
    const { mayFail, accepted } = await barOf(db, loop);
    const mended = accepted.flatMap(({ gained }) => Object.values(gained ?? {}).flat());
    const isTargetRed = !gate.passed && failsBeyond(base?.verdicts.gate, [...(mayFail ?? []), ...mended]);
    const why = `The gate fails with it (${whatFailed(gate, draft.dropped)}).${isTargetRed ? ' It fails on the target too.' : ''} See \`countersign log ${id}\`.`;
    return { why, isTargetRed };
  }
  return null;
}

/** Whether a gate fails for more than these tests. */
function failsBeyond(gate: GateVerdict | undefined, excused: string[]): boolean {
  if (gate?.passed !== false) return false;
  const failing = gate.checks
    .filter(({ passed }) => !passed)
    .flatMap(({ name, failedTests }) => (failedTests.length > 0 ? idsOf(failedTests) : name));
  return failing.length === 0 || failing.some((id) => !excused.includes(id));
}

function whatFailed(gate: GateVerdict, dropped: Dropped[]): string {
  const retired = idsOf(retiredBy(gate));
  const blocking = findingsOf({ gate }).filter((finding) => finding.blocking);
  const causes = [
    ...dropped.map(({ path, reason }) => `it changes ${path}, but ${reason}`),
    ...blocking.map(({ forPublic }) => forPublic),
    ...(retired.length > 0 ? [`it retires ${some(retired)}`] : []),
    ...(gate.doubts ?? []).map(({ text }) => text),
  ];
  return some([...new Set(causes)]);
}

/** `child` is null where the repair has been recorded already. */
type PlannedRepair = { kind: 'repair'; id: string; child: Child | null } | { kind: 'leave-out'; reason: string };

/** What becomes of the first loop of the queue, which has failed in this trial. */
export async function planRepair(context: MergeContext, landing: LandingRecord, trial: Trial): Promise<PlannedRepair> {
  const {
    spec,
    head,
    queue: [culprit = ''],
  } = landing;
  const why = trial.why ?? '';
  if (!spec.repair) return { kind: 'leave-out', reason: why };

  const id = repairIdOf(landing.id, culprit, head);
  if (await findLoop(context.db, id)) {
    const wasTried =
      trial.judgedBy[trial.loops.indexOf(culprit)] !== culprit && isDelivered(await latestOf(context.db, id));
    return wasTried
      ? { kind: 'leave-out', reason: `Its repair did not help. ${why}` }
      : { kind: 'repair', id, child: null };
  }
  // Where the target is red, each result would get a paid repair for a failure that it did not cause.
  if (trial.isTargetRed && (await mendedNothing(context, culprit))) return { kind: 'leave-out', reason: why };

  const below = idsOf(landing.landed);
  const begun = await openRepairThatFits(context, culprit, head, below);
  if (begun) return { kind: 'repair', id: begun, child: null };
  const train = await buildTrain(context, head, below, [culprit]);
  return { kind: 'repair', id, child: await repairFor(context, landing.id, { train, head, below }, spec.repair) };
}

/** A repair that an earlier landing began, and that would serve here. Gives the first loop of its chain. */
async function openRepairThatFits(
  context: MergeContext,
  culprit: string,
  head: string,
  below: string[],
): Promise<string | undefined> {
  const { db, disk, repository, signal } = context;
  const repairs = await openRepairsOf(db, culprit);
  if (repairs.length === 0) return undefined;
  const history = { ...(await historyOf(disk, repository, [head, ...repairs.map(baseOf)])), signal };
  const repair = await repairThatFits(context, { history, commit: head }, below, repairs);
  return repair ? (await chainOf(db, repair.id))[0] : undefined;
}

async function mendedNothing({ db }: MergeContext, id: string): Promise<boolean> {
  const loop = await loopOf(db, id);
  const [base] = await judgedDrafts(db, loop);
  return !failsBeyond(base?.verdicts.gate, stillFailingIn((await deliveredDraftOf(db, loop))?.verdicts.gate));
}

/** Makes the branch and its receipt, and moves the target where that was asked for. It is safe to do twice. */
export async function publishLanding(
  context: MergeContext,
  env: NodeJS.ProcessEnv,
  landing: LandingRecord,
): Promise<Pick<LandingRecord, 'movedTarget' | 'warnings'>> {
  const { db, disk, repository, signal } = context;
  const { id, spec, head, landed, gates } = landing;
  if (landed.length === 0) return { movedTarget: false, warnings: [] };

  const history = { ...(await historyOf(disk, repository, [spec.tip])), signal };
  await createRef(history, repository, `refs/heads/${spec.branch}`, head);
  const warnings =
    gates.length === 0
      ? [
          `${spec.onto} has taken all of that before, so nothing was added and no gate was run. Later commits may have changed it.`,
        ]
      : [];
  try {
    if (gates.length > 0) {
      const tree = await git(['rev-parse', `${head}^{tree}`], history);
      const between = await treesBetween(history, { base: spec.tip, commit: head, tree });
      const statement = statementOf(tree, { ...(await receiptOf(db, landing)), between });
      const line = await saveReceipt(db, 'landings', id, await seal(statement, await receiptKey(disk.home, env)));
      const { author } = (await loopOf(db, landed[0]?.id ?? '')).spec;
      const committer = await committerOf(history, { author, committing: spec.committing });
      await addNotes(disk, repository, [{ object: head, line }], committer);
    }
  } catch (error) {
    warnings.push(`The repository has no receipt of this landing. ${messageOf(error)}`);
  }

  const refusal = spec.update
    ? await moveTarget(history, repository, { branch: spec.onto, from: spec.tip, behindAt: spec.behindAt, to: head })
    : null;
  if (refusal) warnings.push(`${spec.onto} was not moved. ${refusal}`);
  return { movedTarget: spec.update && refusal === null, warnings };
}

async function receiptOf(db: Db, landing: LandingRecord): Promise<LandingReceipt> {
  const { id, spec } = landing;
  const ofLoop = async (loopId: string): Promise<LoopReceipt> => {
    const loop = await loopOf(db, loopId);
    return receiptOfRound(db, loop, loop.resultRound ?? 0, loop.status === 'approved' ? 'approved' : 'overridden');
  };
  const gates = await Promise.all(landing.gates.map(ofLoop));
  const parts = await Promise.all(landing.landed.map(({ judgedBy }) => ofLoop(judgedBy)));
  const [rubric = null, ...others] = new Set([...gates, ...parts].map((one) => one.rubric));
  const outcome = parts.every((part) => part.outcome === 'approved') ? 'approved' : 'overridden';
  return { kind: 'landing', id, base: spec.tip, outcome, rubric: others.length === 0 ? rubric : null, gates, parts };
}
