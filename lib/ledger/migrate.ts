import { readdir } from 'node:fs/promises';
import { codeOf, messageOf, ServiceError } from '../common/errors.js';
import { packagePath } from '../common/package.js';
import { TRUE, type Db, type Ledger } from './ledger.js';

const TABLE = 'countersign_migrations';

/** Brings the schema up to date, under a lock. Resolves to the names of the migrations that it applied. */
export async function migrate(ledger: Ledger): Promise<string[]> {
  const dir = packagePath('migrations');
  const known = (await readdir(dir)).filter((name) => name.endsWith('.sql')).map((name) => name.slice(0, -4));
  const applied = await appliedMigrations(ledger);
  const newer = applied.find((name) => !known.includes(name));
  if (newer) {
    throw new ServiceError(`The ledger's schema is newer than this program: it has ${newer}. Upgrade Countersign.`);
  }
  if (applied.length === known.length) return [];

  // Loaded only now: nearly every start finds nothing to do.
  const { runner } = await import('node-pg-migrate');
  const silent = { info: () => undefined, warn: () => undefined, error: () => undefined };
  const ran = await runner({
    databaseUrl: ledger.url,
    dir,
    direction: 'up',
    migrationsTable: TABLE,
    singleTransaction: true,
    advisoryLockMode: 'wait',
    logger: silent,
  }).catch((error: unknown) => {
    throw new ServiceError(`The ledger could not be migrated, and is unchanged: ${messageOf(error)}`, { cause: error });
  });
  return ran.map(({ name }) => name);
}

async function appliedMigrations(ledger: Ledger): Promise<string[]> {
  try {
    return (await ledger.query<{ name: string }>(`SELECT name FROM ${TABLE}`)).map(({ name }) => name);
  } catch (error) {
    if (codeOf(error) === '42P01') return [];
    if (error instanceof ServiceError) throw error;
    throw new ServiceError(`The ledger's Postgres cannot be used: ${messageOf(error)}`, { cause: error });
  }
}

/**
 * Ties the ledger to the Temporal namespace that runs its loops, for as long as any is open. A worker on another
 * would find none of their workflows, and close them all as lost.
 */
export async function bindNamespace(db: Db, namespaceId: string, env: NodeJS.ProcessEnv): Promise<void> {
  const isForced = env.COUNTERSIGN_REBIND === '1';
  const bound = await db
    .insertInto('binding')
    .values({ namespaceId })
    .onConflict((conflict) =>
      conflict
        .column('onlyRow')
        .doUpdateSet({ namespaceId })
        .where((eb) =>
          eb.or([
            eb('binding.namespaceId', '=', namespaceId),
            eb.lit(isForced),
            eb.not(eb.exists(db.selectFrom('loops').select('id').where('open', '=', TRUE))),
          ]),
        ),
    )
    .returning('namespaceId')
    .execute();
  if (bound.length > 0) return;
  throw new ServiceError(
    "The ledger's open loops run on another Temporal, or in another namespace. Set COUNTERSIGN_TEMPORAL_ADDRESS and " +
      'TEMPORAL_NAMESPACE to it. If it is gone for good, set COUNTERSIGN_REBIND=1 for one `countersign up` or ' +
      '`countersign worker`. That closes those loops as failed, and keeps their drafts.',
  );
}
