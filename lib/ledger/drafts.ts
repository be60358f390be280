import type { Changes, Dropped, FileChange } from '../types/draft.js';
import { addEvent } from './events.js';
import { type Db, json } from './ledger.js';

export interface Write {
  changes: FileChange[];
  /** Some of the new files that the base's ignore rules kept out. */
  ignored: string[];
  ending: 'done' | 'turn-limit' | 'timeout' | 'budget' | 'gave-up';
  reason: string | null;
}

export interface Draft {
  round: number;
  version: string;
  draft: string;
  changes: FileChange[];
  dropped: Dropped[];
  /** The text, in a document loop. */
  output: string | null;
}

async function saveBlobs(db: Db, loopId: string, { files, blobs }: Changes): Promise<void> {
  const hashes = [...new Set(files.flatMap(({ file }) => (file ? [file.blob] : [])))];
  if (hashes.length === 0) return;
  await db.query(
    `INSERT INTO blobs (loop_id, hash, content) SELECT $1, * FROM unnest($2::text[], $3::bytea[])
     ON CONFLICT DO NOTHING`,
    [loopId, hashes, hashes.map((hash) => blobs.get(hash))],
  );
}

/** Fetches the content that a list of changes names. */
export async function withContent(db: Db, loopId: string, files: FileChange[]): Promise<Changes> {
  const hashes = files.flatMap(({ file }) => (file ? [file.blob] : []));
  const sql = 'SELECT hash, content FROM blobs WHERE loop_id = $1 AND hash = ANY($2)';
  const rows = hashes.length > 0 ? await db.query<{ hash: string; content: Buffer }>(sql, [loopId, hashes]) : [];
  return { files, blobs: new Map(rows.map(({ hash, content }) => [hash, content])) };
}

export async function saveWrite(
  db: Db,
  loopId: string,
  round: number,
  changes: Changes,
  write: Omit<Write, 'changes'>,
): Promise<void> {
  await saveBlobs(db, loopId, changes);
  await db.query(
    `INSERT INTO writes (loop_id, round, changes, ignored, ending, reason) VALUES ($1, $2, $3, $4, $5, $6)
     ON CONFLICT DO NOTHING`,
    [loopId, round, json(changes.files), json(write.ignored), write.ending, write.reason],
  );
}

export async function findWrite(db: Db, loopId: string, round: number): Promise<Write | null> {
  const sql = 'SELECT changes, ignored, ending, reason FROM writes WHERE loop_id = $1 AND round = $2';
  return (await db.query<Write>(sql, [loopId, round]))[0] ?? null;
}

export async function saveDraft(
  db: Db,
  loopId: string,
  draft: Draft,
  content: Changes,
  patch: Uint8Array,
): Promise<void> {
  const { round, version, changes, dropped } = draft;
  // All but the lockfiles came with the write.
  await saveBlobs(db, loopId, { ...content, files: changes.filter((change) => change.fromSetup) });
  const saved = await db.query(
    `INSERT INTO drafts (loop_id, round, version, draft, changes, dropped, patch, output)
     VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT DO NOTHING RETURNING round`,
    [loopId, round, version, draft.draft, json(changes), json(dropped), patch, draft.output],
  );
  if (saved.length === 0 || round === 0) return;
  const paths = dropped.slice(0, 100).map(({ path }) => path);
  await addEvent(db, loopId, { kind: 'draft', round, draft: draft.draft, files: changes.length, dropped: paths });
}

const COLUMNS = 'round, version, draft, changes, dropped, output';

/** The draft of a round under one version, which becomes the one that is shown: a rubric can return to a version. */
export async function resumeDraft(db: Db, loopId: string, round: number, version: string): Promise<Draft | null> {
  const sql = `UPDATE drafts SET used_at = now() WHERE loop_id = $1 AND round = $2 AND version = $3 RETURNING ${COLUMNS}`;
  return (await db.query<Draft>(sql, [loopId, round, version]))[0] ?? null;
}

/** For each round, from the base on, its draft under the version that last judged it. */
export function draftsOf(db: Db, loopId: string): Promise<Draft[]> {
  const sql = `SELECT DISTINCT ON (round) ${COLUMNS} FROM drafts WHERE loop_id = $1 ORDER BY round, used_at DESC`;
  return db.query<Draft>(sql, [loopId]);
}

export async function draftOf(db: Db, loopId: string, round: number, version: string): Promise<Draft> {
  const sql = `SELECT ${COLUMNS} FROM drafts WHERE loop_id = $1 AND round = $2 AND version = $3`;
  const [draft] = await db.query<Draft>(sql, [loopId, round, version]);
  if (!draft) throw new Error(`The ledger has no draft of round ${round} under this rubric version.`);
  return draft;
}

export async function patchOf(
  db: Db,
  loopId: string,
  { round, version }: Pick<Draft, 'round' | 'version'>,
): Promise<Buffer> {
  const sql = 'SELECT patch FROM drafts WHERE loop_id = $1 AND round = $2 AND version = $3';
  return (await db.query<{ patch: Buffer }>(sql, [loopId, round, version]))[0]?.patch ?? Buffer.alloc(0);
}
