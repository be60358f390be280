import { type OperationNodeSource, sql } from 'kysely';
import { Superseded } from '../common/errors.js';
import { LIMITS } from '../common/limits.js';
import { clip } from '../common/text.js';
import type { LogEntry } from '../views/loop.js';
import type { SavedFile } from '../workspace/disk/saved-files.js';
import { type Conversation, FILE, keyOf } from './journal.js';
import { type Lease, leaseHolder } from './lease.js';
import { type Db, json, type Ledger } from './ledger.js';
import { type CallRow, callUpsert } from './spend.js';

// Stores what a step has done since it last stored any. That happens at every turn of an agent, so it is one statement.

export interface Progress {
  call?: CallRow;
  turn?: { conversation: Conversation; n: number; entry: unknown };
  /** Each takes the place of what an earlier checkpoint held at its path. */
  files?: SavedFile[];
  logs?: LogEntry[];
  action?: string;
}

type Write = OperationNodeSource;

/** False where the lease is lost. Then only the call is stored, since it has been paid for. */
export async function saveProgress(db: Db, lease: Lease, progress: Progress): Promise<boolean> {
  const { call, turn, files = [], logs = [], action } = progress;
  const writes: Write[] = [
    ...(call ? [callUpsert(db, lease.loopId, call)] : []),
    ...(turn ? [turnInsert(db, turn)] : []),
    ...(files.length > 0 ? [filesUpsert(db, files)] : []),
    ...(logs.length > 0 ? [logsInsert(db, logs)] : []),
    ...(action === undefined ? [] : [actionUpdate(db, action)]),
  ];
  const statement = writes.reduce(
    (all, write, i) => all.with(`write${i}`, () => sql<object>`(${write})`),
    db.with('held', () => leaseHolder(db, lease).forNoKeyUpdate()),
  );
  return (await statement.selectFrom('held').select('id').execute()).length > 0;
}

/** A transaction that only the lease's holder can commit. */
export function underLease<T>(
  ledger: Ledger,
  lease: Lease,
  progress: Progress,
  work: (db: Db) => Promise<T>,
): Promise<T> {
  return ledger.transaction(async (db) => {
    if (!(await saveProgress(db, lease, progress))) throw new Superseded();
    return work(db);
  });
}

// `held` has the loop's row, or none where the lease is lost.

function turnInsert(db: Db, { conversation, n, entry }: NonNullable<Progress['turn']>): Write {
  const row = { ...keyOf(conversation), n, entry: json(entry) };
  return db
    .insertInto('turns')
    .columns(['loopId', ...(Object.keys(row) as (keyof typeof row)[])])
    .expression(sql`SELECT id, ${sql.join(Object.values(row))} FROM held`)
    .onConflict((conflict) => conflict.doNothing());
}

function filesUpsert(db: Db, files: SavedFile[]): Write {
  const [paths, kinds, modes, times, contents] = FILE.map((key) => files.map((one) => one[key]));
  return db
    .insertInto('checkpointFiles')
    .columns(['loopId', ...FILE])
    .expression(
      sql`SELECT id, one.* FROM held, unnest(${paths}::text[], ${kinds}::text[], ${modes}::int[], ${times}::float[], ${contents}::bytea[]) one`,
    )
    .onConflict((conflict) =>
      conflict.columns(['loopId', 'path']).doUpdateSet((eb) => ({
        kind: eb.ref('excluded.kind'),
        mode: eb.ref('excluded.mode'),
        modifiedMs: eb.ref('excluded.modifiedMs'),
        content: eb.ref('excluded.content'),
      })),
    );
}

function logsInsert(db: Db, logs: LogEntry[]): Write {
  // Output is bounded where it is read; the margin leaves room for the command line and the note of the cut.
  const texts = logs.map(({ text }) => clip(text, LIMITS.logBytes + 10_000));
  const [rounds, names] = [logs.map(({ round }) => round), logs.map(({ name }) => name)];
  return db
    .insertInto('logs')
    .columns(['loopId', 'round', 'name', 'text'])
    .expression(sql`SELECT id, one.* FROM held, unnest(${rounds}::int[], ${names}::text[], ${texts}::text[]) one`);
}

/** While the gate runs, it is the step that people see, and a review beside it shows no action. */
function actionUpdate(db: Db, action: string): Write {
  return db
    .updateTable('loops')
    .set({ stepAction: action })
    .where('id', '=', sql<string>`(SELECT id FROM held)`)
    .where('step', '<>', 'gate');
}
