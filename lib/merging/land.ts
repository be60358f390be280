import { some } from '../common/text.js';
import { latestOf } from '../ledger/children.js';
import { loopOf, type LoopRecord } from '../ledger/loops.js';
import type { LandingRecord } from '../ledger/parents.js';
import { judgedDrafts } from '../ledger/view.js';
import { isAtRest, isDelivered } from '../loop/status.js';
import type { LandingProgress, Trial } from '../types/landing.js';
import { findingsOf } from '../verdicts/findings.js';
import { type GateVerdict, retiredBy } from '../verdicts/verdict.js';
import { standingOf } from '../views/wording.js';
import { type Child, gatesFor, repairFor } from './children.js';
import { type MergeContext, type Stack, stackUp } from './stack.js';
import { afterFailure, afterPass, leaveOut, nextGroup } from './train.js';

export interface Move {
  progress: LandingProgress;
  /** Loops to start with it. */
  children?: Child[];
}

/** A landing's next move, or null while it waits for a loop. It changes no branch, and nothing in the ledger. */
export async function nextMove(context: MergeContext, landing: LandingRecord): Promise<Move | null> {
  const { progress } = landing;
  const { step, queue } = progress;
  if (step?.kind === 'gate') return afterGates(context, progress, step);
  if (step?.kind === 'repair') return afterRepair(progress, await latestOf(context.db, step.loop), step.why);
  if (queue.length === 0) return { progress: { ...progress, step: { kind: 'finishing' } } };
  return tryNextGroup(context, landing);
}

async function tryNextGroup(context: MergeContext, landing: LandingRecord): Promise<Move> {
  const { id, spec, progress } = landing;
  const { head, landed, queue, failing } = progress;
  const group = nextGroup(progress);
  if (failing && group.length === 0) {
    const firstAlone = await stackUp(context, head, landed, queue.slice(0, 1));
    return repairOrLeave(context, landing, firstAlone, failing.why);
  }

  const orphan = await firstOrphan(context, progress, group);
  if (orphan?.at === 0) return { progress: leaveOut(progress, `It builds on ${orphan.of}, which was left out.`) };
  const stack = await stackUp(context, head, landed, group.slice(0, orphan?.at));
  const { conflict, parts, commit } = stack;
  if (stack.refusal && parts.length === 0)
    return { progress: leaveOut(progress, `${stack.refusal} Run its task again, on the target.`) };
  if (conflict && parts.length === 0)
    return repairOrLeave(context, landing, stack, `It conflicts in ${some(conflict.conflicts)}.`);

  const trial = {
    ids: parts.map((part) => part.id),
    judgedBy: parts.map(({ judgedBy }) => judgedBy.id),
    commit,
    gates: [],
  };
  if (commit === head) return { progress: afterPass(progress, trial) };
  const all = await Promise.all([...progress.judgedBy, ...trial.judgedBy].map((one) => loopOf(context.db, one)));
  const children = await gatesFor(context, id, spec.tip, stack, all);
  // Results that undo one another leave the tip as it was.
  if (children.every(({ changes }) => changes.files.length === 0)) return { progress: afterPass(progress, trial) };
  const step = { ...trial, kind: 'gate', gates: children.map((gate) => gate.id) } as const;
  return { progress: { ...progress, step, gateRuns: progress.gateRuns + children.length }, children };
}

/** The first of a group that builds on a loop which was left out. */
async function firstOrphan(
  { db }: MergeContext,
  { left }: LandingProgress,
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

async function afterGates({ db }: MergeContext, progress: LandingProgress, trial: Trial): Promise<Move | null> {
  const gates = await Promise.all(trial.gates.map((id) => loopOf(db, id)));
  if (gates.some(({ open }) => open)) return null;
  const stopped = gates.find(({ status }) => status !== 'approved');
  if (!stopped) return { progress: afterPass(progress, trial) };

  const [base, draft] = await judgedDrafts(db, stopped);
  const gate = draft?.verdicts.gate;
  if (stopped.status !== 'escalated' || !gate) throw new Error(`A gate gave no verdict: ${standingOf(stopped)}`);
  const isTargetRed = !gate.passed && base?.verdicts.gate?.passed === false;
  const why = `The gate fails with it (${whatFailed(gate)}).${isTargetRed ? ' It fails on the target too.' : ''} See \`countersign log ${stopped.id}\`.`;
  return { progress: afterFailure(progress, trial, { why, isTargetRed }) };
}

/** It goes into a report, so it says nothing of a hidden check. */
function whatFailed(gate: GateVerdict): string {
  if (gate.passed) return `it retires ${some(retiredBy(gate).map(({ id }) => id)) || 'a file that the setup makes'}`;
  const visible = findingsOf({ gate: { ...gate, checks: gate.checks.filter(({ hidden }) => !hidden) } });
  return some(visible.filter(({ blocking }) => blocking).map(({ text }) => text)) || 'a hidden check fails';
}

async function repairOrLeave(
  context: MergeContext,
  { id, spec, progress }: LandingRecord,
  stack: Stack,
  why: string,
): Promise<Move> {
  const { queue, head, landed, repaired, failing } = progress;
  const [first = ''] = queue;
  if (!spec.repair) return { progress: leaveOut(progress, why) };
  if (repaired.includes(first)) return { progress: leaveOut(progress, `Its repair did not help. ${why}`) };
  // Every result would pay a writer to mend what none of them broke.
  if (failing?.isTargetRed && (await beganGreen(context, first))) return { progress: leaveOut(progress, why) };

  const repair = await repairFor(context, id, { stack, head, below: landed }, spec.repair);
  const step = { kind: 'repair', loop: repair.id, why } as const;
  return { progress: { ...progress, step, failing: null, repaired: [...repaired, first] }, children: [repair] };
}

async function beganGreen({ db }: MergeContext, id: string): Promise<boolean> {
  const [base] = await judgedDrafts(db, await loopOf(db, id));
  return base?.verdicts.gate?.passed === true;
}

/** A repair that needs a person holds nothing up. It stays open, and a later landing takes its result. */
function afterRepair(progress: LandingProgress, repair: LoopRecord, why: string): Move | null {
  if (isDelivered(repair)) return { progress: { ...progress, step: null } };
  return isAtRest(repair) ? { progress: leaveOut(progress, `${why} Its repair ${standingOf(repair)}`) } : null;
}
