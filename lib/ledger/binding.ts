import { ServiceError } from '../common/errors.js';
import type { Db } from './ledger.js';

/**
 * Ties the ledger to the Temporal namespace that runs its loops, for as long as any is open. A worker on another
 * would find none of their workflows, and close them all as lost.
 */
export async function bindNamespace(db: Db, namespaceId: string, env: NodeJS.ProcessEnv): Promise<void> {
  const bound = await db.query(
    `INSERT INTO binding AS b (namespace_id) VALUES ($1) ON CONFLICT (only_row) DO UPDATE SET namespace_id = $1
     WHERE b.namespace_id = $1 OR $2 OR NOT EXISTS (SELECT FROM loops WHERE open) RETURNING namespace_id`,
    [namespaceId, env.COUNTERSIGN_REBIND === '1'],
  );
  if (bound.length > 0) return;
  throw new ServiceError(
    "The ledger's open loops run on another Temporal, or in another namespace. Set COUNTERSIGN_TEMPORAL_ADDRESS and " +
      'TEMPORAL_NAMESPACE to it. If it is gone for good, set COUNTERSIGN_REBIND=1 for one `countersign up` or ' +
      '`countersign worker`. That closes those loops as failed, and keeps their drafts.',
  );
}
