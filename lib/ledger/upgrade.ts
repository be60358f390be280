import type { WorkflowKind } from '../../workflows/loop/names.js';
import { RELEASE } from '../common/package.js';
import { idsOf, TRUE, type Db } from './ledger.js';

// What a worker asks of the ledger as it takes over from another release.

/** The open loops and other workflows of a task queue that another release runs. */
export async function idsOfOtherReleases(db: Db, taskQueue: string): Promise<{ loops: string[]; others: string[] }> {
  const idsIn = async (table: 'loops' | 'workflows'): Promise<string[]> =>
    idsOf(
      await db
        .selectFrom(table)
        .select('id')
        .where('open', '=', TRUE)
        .where('release', '<>', RELEASE)
        .where((eb) => eb('taskQueue', '=', taskQueue).or('taskQueue', 'is', null))
        .orderBy('createdAt')
        .execute(),
    );
  return { loops: await idsIn('loops'), others: await idsIn('workflows') };
}

/** Marks a workflow as this release's, and locks it. Null where another worker has been first. */
export async function claimWorkflow(db: Db, id: string): Promise<WorkflowKind | null> {
  const row = await db
    .updateTable('workflows')
    .set({ release: RELEASE })
    .where('id', '=', id)
    .where('open', '=', TRUE)
    .where('release', '<>', RELEASE)
    .returning('kind')
    .executeTakeFirst();
  return row?.kind ?? null;
}

export async function outdateGates(db: Db, loopId: string): Promise<void> {
  await db
    .updateTable('verdicts')
    .set({ isOutdated: true, shareKey: null })
    .where('loopId', '=', loopId)
    .where('judge', '=', 'gate')
    .execute();
}

export async function dropSignalsTo(db: Db, workflowId: string): Promise<void> {
  await db.deleteFrom('outbox').where('workflowId', '=', workflowId).where('kind', '=', 'signal').execute();
}
