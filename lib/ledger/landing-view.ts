import { some } from '../common/text.js';
import { needsPerson } from '../loop/status.js';
import type { Landing } from '../views/landing.js';
import { standingOf } from '../views/wording.js';
import type { Db } from './ledger.js';
import { listLoops } from './list-loops.js';
import type { LandingRecord } from './parents.js';

export async function viewLanding(db: Db, record: LandingRecord): Promise<Landing> {
  const { id, spec, progress } = record;
  const { branch, commit, landed, judgedBy, left, gateRuns, warnings } = progress;
  return {
    id,
    ...(await statusOf(db, record)),
    onto: spec.onto,
    tip: spec.tip,
    branch,
    commit,
    landed,
    left,
    repairs: landed.map((one, i) => ({ id: one, by: judgedBy[i] ?? one })).filter((one) => one.by !== one.id),
    updated: spec.update ? progress.updated : null,
    gateRuns,
    warnings,
  };
}

async function statusOf(db: Db, { open, progress }: LandingRecord): Promise<Pick<Landing, 'status' | 'detail'>> {
  const { step, queue, stopped } = progress;
  if (!open) return { status: stopped ?? 'done', detail: null };
  if (step?.kind === 'repair') return { status: 'running', detail: `repairing ${queue[0]} in the loop ${step.loop}` };
  if (step?.kind !== 'gate') return { status: 'running', detail: null };
  const stuck = (await listLoops(db, { ids: step.gates })).find(needsPerson);
  if (stuck) return { status: 'waiting', detail: `Its gate ${standingOf(stuck)}` };
  return { status: 'running', detail: `running the gate on ${some(step.ids)}` };
}
