import type { Aimed } from '../shipping/merging/landed.js';
import { resultOfLanding } from './landings.js';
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

/** The branches that landings have made, oldest first. */
export async function landingBranches(db: Db): Promise<(Aimed & { branch: string; isForPullRequest: boolean })[]> {
  const rows = await db
    .selectFrom('landings')
    .innerJoin('workflows', 'workflows.id', 'landings.id')
    .select(['landings.id', 'spec', 'head', 'pullRequest'])
    .where('status', '=', 'done')
    .where('landings.id', 'in', db.selectFrom('landingEntries').select('landingId').where('state', '=', 'landed'))
    .orderBy('createdAt')
    .execute();
  return rows.map((row) => ({
    ...resultOfLanding(row),
    branch: row.spec.branch,
    isForPullRequest: row.pullRequest !== null,
  }));
}

/** An open loop, landing or watch, or a schedule, with the loops and the branches that it works from. */
interface Need {
  id: string;
  source: string;
  loops: (string | undefined)[];
  branches: (string | undefined)[];
}

export async function stillNeeded(db: Db): Promise<Need[]> {
  const watched = db.selectFrom('watches').select('url').where('state', '=', 'open');
  const loops = await db
    .selectFrom('loops')
    .select(['id', 'source', 'spec', 'repairs'])
    .where((eb) => eb('open', '=', TRUE).or('needsPerson', '=', TRUE).or('prUrl', 'in', watched))
    .execute();
  const landings = await db
    .selectFrom('landings')
    .select(['id', 'spec'])
    .where('status', 'in', ['running', 'finishing'])
    .execute();
  const schedules = await db.selectFrom('schedules').select(['name', 'plan']).execute();
  return [
    ...loops.map(({ id, source, repairs, spec: { continues, builtOn = [], after = [], target, contract } }) => ({
      id,
      source,
      loops: [id, continues, repairs ?? undefined, contract.given?.loop, ...builtOn, ...after],
      branches: [target, contract.given?.branch],
    })),
    ...landings.map(({ id, spec }) => ({
      id,
      source: spec.repository.location,
      loops: spec.entries,
      branches: [spec.onto],
    })),
    ...schedules.map(({ name, plan }) => ({ id: name, source: plan.source, loops: [], branches: [plan.spec.target] })),
  ];
}
