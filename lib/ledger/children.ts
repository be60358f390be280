import type { LoopSpec } from '../types/options.js';
import { type Db, json } from './ledger.js';
import { loopOf, type LoopRecord, type NewLoop } from './loops.js';
import { post } from './outbox.js';

// The loops of landings and plans.

async function loopsBy(db: Db, condition: string, ...values: string[]): Promise<LoopRecord[]> {
  const rows = await db.query<{ id: string }>(
    `SELECT id FROM loops WHERE ${condition} ORDER BY created_at, id`,
    values,
  );
  const loops: LoopRecord[] = [];
  for (const { id } of rows) loops.push(await loopOf(db, id));
  return loops;
}

export function openChildrenOf(db: Db, parent: string): Promise<LoopRecord[]> {
  return loopsBy(db, 'parent = $1 AND open', parent);
}

export function heldBy(db: Db, parent: string): Promise<LoopRecord[]> {
  return loopsBy(db, 'parent = $1 AND open AND waits_on IS NOT NULL', parent);
}

/** The delivered repairs of a loop's result, newest first. */
export async function repairsOf(db: Db, loopId: string): Promise<LoopRecord[]> {
  return (await loopsBy(db, "repairs = $1 AND status IN ('approved', 'overridden')", loopId)).toReversed();
}

/** The loop itself or, where it was continued, the latest of its chain. */
export async function latestOf(db: Db, loopId: string): Promise<LoopRecord> {
  const sql = 'SELECT id FROM loops WHERE root = $1 ORDER BY created_at DESC LIMIT 1';
  return loopOf(db, (await db.query<{ id: string }>(sql, [loopId]))[0]?.id ?? loopId);
}

export async function alsoWaitOn(db: Db, loopId: string, other: string): Promise<void> {
  const sql = 'UPDATE loops SET waits_on = array_append(waits_on, $2) WHERE id = $1 AND NOT $2 = ANY(waits_on)';
  await db.query(sql, [loopId, other]);
}

/** Gives a held loop its base, and has it started. */
export async function release(db: Db, loopId: string, spec: LoopSpec, baseKey: string): Promise<void> {
  const sql = `UPDATE loops SET spec = $2, base_key = $3, waits_on = NULL, updated_at = now()
               WHERE id = $1 AND open AND waits_on IS NOT NULL RETURNING id`;
  const rows = await db.query(sql, [loopId, json(spec), baseKey]);
  if (rows.length > 0) await post(db, [{ kind: 'start', loopId }]);
}

/**
 * The loops whose results a new loop's base holds, and which have to land with it: those of the step that it starts
 * from, or whose base it has, or the one on whose branch it starts.
 */
export async function foundationOf(
  db: Db,
  loop: Pick<NewLoop, 'spec' | 'source' | 'baseKey'>,
): Promise<string[] | undefined> {
  const { spec, source, baseKey } = loop;
  if (spec.source.kind !== 'repo') return undefined;
  if (spec.given?.loop) return (await loopOf(db, spec.given.loop)).spec.builtOn;
  const { commit } = spec.source;
  if (spec.target === undefined) {
    const steps = await loopsBy(db, 'base_key = $1 AND parent IS NOT NULL AND waits_on IS NULL', baseKey);
    return steps.find((step) => step.spec.builtOn)?.spec.builtOn;
  }
  const [owner] = await loopsBy(db, 'source = $1 AND branch = $2 AND commit = $3', source, spec.target, commit);
  return owner && [...(owner.spec.builtOn ?? []), owner.id];
}
