import { type Selectable, sql, type UpdateObject } from 'kysely';
import { jsonArrayFrom } from 'kysely/helpers/postgres';
import { RELEASE } from '../common/package.js';
import type { Aimed } from '../shipping/merging/landed.js';
import type { LeftOut } from '../shipping/merging/spec.js';
import { anyOf, type Db, idsOf, json } from './ledger.js';
import { addWorkflow, closeWorkflow } from './outbox.js';
import { openChildrenOf } from './relatives.js';
import { requestCancel } from './status.js';
import type { Tables } from './tables.js';

// What a landing has settled so far. Its workflow decides what to try next.

export interface LandingRecord extends Selectable<Tables['landings']> {
  taskQueue: string;
  createdAt: Date;
  /** The loops that have yet to be settled, in order. */
  queue: string[];
  /** `judgedBy` is the loop itself, or the repair whose commit stands for it. `commit` was the head just after it. */
  landed: { id: string; judgedBy: string; commit: string }[];
  left: LeftOut[];
}

export function isUnderWay({ status }: LandingRecord): boolean {
  return status === 'running' || status === 'finishing';
}

export type Trial = Selectable<Tables['trials']>;

/** Call it in a transaction. `left` are the entries that have nothing to land. */
export async function addLanding(
  db: Db,
  { id, taskQueue, spec, left, warnings }: Pick<LandingRecord, 'id' | 'taskQueue' | 'spec' | 'left' | 'warnings'>,
): Promise<void> {
  const isEmpty = spec.entries.length === 0;
  // With nothing to land it is done at once, and needs no worker.
  if (isEmpty)
    await db
      .insertInto('workflows')
      .values({ id, kind: 'landing', taskQueue, open: false, release: RELEASE })
      .execute();
  else if (!(await addWorkflow(db, { id, kind: 'landing', taskQueue }))) return;
  await db
    .insertInto('landings')
    .values({ id, spec: json(spec), head: spec.tip, warnings, status: isEmpty ? 'done' : 'running' })
    .execute();
  const queued = spec.entries.filter((entry) => !left.some((one) => one.id === entry));
  const entries = [
    ...left.map(({ id: loopId, reason }) => ({ loopId, state: 'left' as const, reason })),
    ...queued.map((loopId) => ({ loopId, state: 'queued' as const, reason: null })),
  ];
  for (const [position, entry] of entries.entries())
    await db
      .insertInto('landingEntries')
      .values({ landingId: id, position, ...entry })
      .execute();
}

export async function findLanding(db: Db, id: string): Promise<LandingRecord | null> {
  const row = await db
    .selectFrom('landings')
    .innerJoin('workflows', 'workflows.id', 'landings.id')
    .selectAll('landings')
    .select(['taskQueue', 'createdAt'])
    .select((eb) =>
      jsonArrayFrom(
        eb
          .selectFrom('landingEntries')
          .select(['loopId as id', 'state', 'judgedBy as by', 'commit', 'reason'])
          .where('landingId', '=', id)
          .orderBy('position'),
      ).as('entries'),
    )
    .$narrowType<{ taskQueue: string }>()
    .where('landings.id', '=', id)
    .executeTakeFirst();
  if (!row) return null;
  const { entries, ...landing } = row;
  const that = (state: string): typeof entries => entries.filter((entry) => entry.state === state);
  return {
    ...landing,
    queue: idsOf(that('queued')),
    landed: that('landed').map((entry) => ({
      id: entry.id,
      judgedBy: entry.by ?? entry.id,
      commit: entry.commit ?? landing.head,
    })),
    left: that('left').map((entry) => ({ id: entry.id, reason: entry.reason ?? '' })),
  };
}

/** Until the transaction ends, nobody else changes it. */
export async function lockLanding(db: Db, id: string): Promise<LandingRecord> {
  await db.selectFrom('landings').select('id').where('id', '=', id).forNoKeyUpdate().execute();
  const landing = await findLanding(db, id);
  if (!landing) throw new Error(`The ledger has no landing ${id}.`);
  return landing;
}

export async function updateLanding(db: Db, id: string, change: UpdateObject<Tables, 'landings'>): Promise<void> {
  await db.updateTable('landings').set(change).where('id', '=', id).execute();
}

export async function addTrial(db: Db, trial: Omit<Trial, 'isTargetRed'>): Promise<void> {
  await db.insertInto('trials').values(trial).execute();
  await updateLanding(db, trial.landingId, { gateRuns: sql<number>`gate_runs + ${trial.gates.length}` });
}

export async function findTrial(db: Db, landingId: string, id: string): Promise<Trial | null> {
  return (
    (await db
      .selectFrom('trials')
      .selectAll()
      .where((eb) => eb.and({ landingId, id }))
      .executeTakeFirst()) ?? null
  );
}

/** Its commit becomes the landing's head. */
export async function passTrial(
  db: Db,
  { landingId, id, commit, loops, judgedBy, commits, gates }: Trial,
): Promise<void> {
  await db
    .updateTable('trials')
    .set({ passed: true })
    .where((eb) => eb.and({ landingId, id }))
    .execute();
  await updateLanding(db, landingId, { head: commit, ...(gates.length > 0 && { gates }) });
  for (const [i, loopId] of loops.entries())
    await db
      .updateTable('landingEntries')
      .set({ state: 'landed', judgedBy: judgedBy[i], commit: commits[i] })
      .where((eb) => eb.and({ landingId, loopId }))
      .execute();
}

export async function failTrial(
  db: Db,
  { landingId, id }: Trial,
  failure: Pick<Trial, 'why' | 'isTargetRed'>,
): Promise<void> {
  await db
    .updateTable('trials')
    .set({ passed: false, ...failure })
    .where((eb) => eb.and({ landingId, id }))
    .execute();
}

export async function leaveOut(db: Db, landingId: string, loopId: string, reason: string): Promise<void> {
  await db
    .updateTable('landingEntries')
    .set({ state: 'left', reason })
    .where((eb) => eb.and({ landingId, loopId, state: 'queued' }))
    .execute();
}

/** Puts all that has landed back into the queue, so that it meets the gate again. */
export async function startLandingOver(db: Db, { id, spec }: LandingRecord): Promise<void> {
  await updateLanding(db, id, { head: spec.tip, gates: [] });
  await db.deleteFrom('trials').where('landingId', '=', id).execute();
  await db
    .updateTable('landingEntries')
    .set({ state: 'queued', judgedBy: null, commit: null })
    .where('landingId', '=', id)
    .where('state', '=', 'landed')
    .execute();
}

/** Ends a landing with no branch, and cancels its loops that are under way. Call it with the landing locked. */
export async function stopLanding(
  db: Db,
  { id, warnings }: LandingRecord,
  status: 'cancelled' | 'failed',
  why: string,
): Promise<void> {
  const reason = `The landing ${status === 'failed' ? 'failed' : 'was cancelled'}.`;
  await db
    .updateTable('landingEntries')
    .set({ state: 'left', reason })
    .where('landingId', '=', id)
    .where('state', '<>', 'left')
    .execute();
  await updateLanding(db, id, { status, warnings: [...warnings, why] });
  await closeWorkflow(db, id);
  // A repair that waits for a person may still serve a later landing.
  for (const child of await openChildrenOf(db, id))
    if (child.status === 'running' || !child.spec.contract.hasWriter) await requestCancel(db, child.id);
}

/** Call it in a transaction. Until that ends, no other caller gets an answer, so two cannot both find none. */
export async function lockLandingsUnderWay(db: Db): Promise<Pick<LandingRecord, 'id' | 'spec'>[]> {
  await db.selectNoFrom(sql`pg_advisory_xact_lock(hashtextextended('countersign landings', 0))`.as('lock')).execute();
  return db.selectFrom('landings').select(['id', 'spec']).where('status', 'in', ['running', 'finishing']).execute();
}

export function resultOfLanding({ id, spec, head }: Pick<LandingRecord, 'id' | 'spec' | 'head'>): Aimed {
  return { id, repository: spec.repository, target: spec.onto, base: spec.tip, commit: head, landedAs: [] };
}

/** Open ones first, then the newest. */
export async function latestLandings(db: Db, limit: number): Promise<LandingRecord[]> {
  const rows = await db
    .selectFrom('workflows')
    .select('id')
    .where('id', 'in', db.selectFrom('landingEntries').select('landingId'))
    .orderBy('open', 'desc')
    .orderBy('createdAt', 'desc')
    .limit(limit)
    .execute();
  const landings = await Promise.all(rows.map(({ id }) => findLanding(db, id)));
  return landings.filter((landing) => landing !== null);
}

interface Taken {
  id: string;
  onto: string;
  state: 'under-way' | 'moved-target' | 'made-branch';
}

/** By loop: the latest landing that has taken it, or is at work on it. */
export async function latestLandingOf(db: Db, loopIds: string[]): Promise<Map<string, Taken>> {
  const rows = await db
    .selectFrom('landingEntries')
    .innerJoin('landings', 'landings.id', 'landingId')
    .innerJoin('workflows', 'workflows.id', 'landingId')
    .select(['loopId', 'landingId as id', 'open', 'movedTarget', sql<string>`spec->>'onto'`.as('onto')])
    .where('loopId', '=', anyOf(loopIds))
    .where('state', '<>', 'left')
    .orderBy('open')
    .orderBy('createdAt')
    .execute();
  return new Map(
    rows.map(({ loopId, id, onto, open, movedTarget }) => [
      loopId,
      { id, onto, state: open ? 'under-way' : movedTarget ? 'moved-target' : 'made-branch' },
    ]),
  );
}
