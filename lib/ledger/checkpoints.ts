import type { SavedFile } from '../types/checkpoint.js';
import type { Db } from './ledger.js';

/** Each file takes the place of what an earlier checkpoint held at its path. */
export async function saveCheckpoint(db: Db, loopId: string, files: SavedFile[]): Promise<void> {
  if (files.length === 0) return;
  const columns = (['path', 'kind', 'mode', 'modifiedMs', 'content'] as const).map((key) =>
    files.map((one) => one[key]),
  );
  await db.query(
    `INSERT INTO checkpoint_files (loop_id, path, kind, mode, modified_ms, content)
     SELECT $1, * FROM unnest($2::text[], $3::text[], $4::int[], $5::float[], $6::bytea[])
     ON CONFLICT (loop_id, path) DO UPDATE SET (kind, mode, modified_ms, content) =
       (excluded.kind, excluded.mode, excluded.modified_ms, excluded.content)`,
    [loopId, ...columns],
  );
}

export function checkpointOf(db: Db, loopId: string): Promise<SavedFile[]> {
  const sql = 'SELECT path, kind, mode, modified_ms AS "modifiedMs", content FROM checkpoint_files WHERE loop_id = $1';
  return db.query<SavedFile>(sql, [loopId]);
}

/** Once the write is stored. */
export async function forgetCheckpoint(db: Db, loopId: string): Promise<void> {
  await db.query('DELETE FROM checkpoint_files WHERE loop_id = $1', [loopId]);
}
