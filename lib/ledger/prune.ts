import { anyOf, idsOf, TRUE, type Db } from './ledger.js';

/** Removes the bulk of loops that closed before that time. Outcomes, verdicts, acts and spend stay. */
export async function pruneLoops(db: Db, before: Date): Promise<number> {
  const ids = idsOf(
    await db
      .updateTable('loops')
      .set({ pruned: true })
      .where((eb) => eb.and({ open: false, pruned: false }))
      .where('updatedAt', '<', before)
      .returning('id')
      .execute(),
  );
  for (const table of ['blobs', 'evidence', 'logs', 'turns', 'checkpointFiles', 'failures'] as const)
    await db.deleteFrom(table).where('loopId', '=', anyOf(ids)).execute();
  await db
    .updateTable('drafts')
    .set({ patch: Buffer.alloc(0) })
    .where('loopId', '=', anyOf(ids))
    .execute();
  await db.updateTable('requests').set({ diff: '' }).where('loopId', '=', anyOf(ids)).execute();
  await db.updateTable('verdicts').set({ testsRun: null, shareKey: null }).where('loopId', '=', anyOf(ids)).execute();
  return ids.length;
}

/** Tells, by its name, whether a cached folder belongs to the base of an open loop. */
export async function cacheInUse(db: Db): Promise<(name: string) => boolean> {
  const bases = await db.selectFrom('loops').distinct().select('baseKey as key').where('open', '=', TRUE).execute();
  const keys = new Set(['empty', ...bases.map(({ key }) => key)]);
  return (name) => keys.has(name.replace(/-.*/, ''));
}
