import { sql } from 'kysely';
import type { Baselines } from '../judging/verdicts/baseline.js';
import type { GateVerdict } from '../judging/verdicts/verdict.js';
import { anyOf, type Db, json, NOW } from './ledger.js';
import type { Judged } from './verdicts.js';

// Lets a loop take another's run of the checks on the tree that is its base.

export interface SharedGate {
  loopId: string;
  /** Above 0 where the tree was that loop's draft. */
  round: number;
  verdict: GateVerdict;
  baselines: Baselines;
  /** Whether it was stored before the asking loop began. The loops of one landing count as begun with it. */
  isOlder: boolean;
}

/** Only the newest counts, so a base that has been seen to fail is no longer taken to pass. */
export async function newestSharedGate(
  db: Db,
  loopId: string,
  shareKey: string,
  keptMs: number,
): Promise<SharedGate | null> {
  const row = await db
    .selectFrom('verdicts as v')
    .innerJoin('drafts as d', (join) =>
      join.onRef('d.loopId', '=', 'v.loopId').onRef('d.draft', '=', 'v.draft').onRef('d.version', '=', 'v.version'),
    )
    .innerJoin('loops as own', (join) => join.on('own.id', '=', loopId))
    .leftJoin('workflows as landing', (join) =>
      join.onRef('landing.id', '=', 'own.parent').on('landing.kind', '=', 'landing'),
    )
    .select(['v.loopId', 'd.round', 'verdict', 'testsRun as baselines'])
    .select(sql<boolean>`v.created_at <= coalesce(landing.created_at, own.created_at)`.as('isOlder'))
    .where('shareKey', '=', shareKey)
    .where('v.createdAt', '>', sql<Date>`now() - ${keptMs} * interval '1 ms'`)
    .$narrowType<{ verdict: GateVerdict; baselines: Baselines }>()
    .orderBy('v.createdAt', 'desc')
    .orderBy('d.round')
    .limit(1)
    .executeTakeFirst();
  return row ?? null;
}

export async function replaceBorrowedGate(
  db: Db,
  judged: Judged,
  verdict: GateVerdict,
  { baselines, shareKey }: { baselines: Baselines; shareKey: string | null },
): Promise<void> {
  await db
    .updateTable('verdicts')
    .set({ verdict: json(verdict), testsRun: json(baselines), shareKey, createdAt: NOW })
    .where((eb) => eb.and({ ...judged, judge: 'gate' }))
    .execute();
}

/** Leaves out the runs that compare a draft with its base. */
export async function copyBaseLogs(db: Db, from: SharedGate, to: string): Promise<void> {
  const ofGate = db
    .selectFrom('logs')
    .select((eb) => [eb.val(to).as('loopId'), sql.lit(0).as('round'), 'name', 'text'])
    .where((eb) => eb.and({ loopId: from.loopId, round: from.round }))
    .where((eb) =>
      from.round === 0
        ? eb('name', 'like', 'setup%').or('name', 'like', 'check:%')
        : eb('name', '=', anyOf(from.verdict.checks.map(({ name }) => `check:${name}`))),
    )
    .orderBy('seq');
  await db.insertInto('logs').columns(['loopId', 'round', 'name', 'text']).expression(ofGate).execute();
}
