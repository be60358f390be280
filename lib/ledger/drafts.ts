import { blobsOf, type Changes, type Dropped, type FileChange } from '../types/draft.js';
import { addEvent } from './events.js';
import { type Db, json } from './ledger.js';

export interface Write {
  /** Counts from 0 within a round. There is a further one each time that a person sends a write back. */
  n: number;
  changes: FileChange[];
  /** Some of the new files that the base's ignore rules kept out. */
  ignored: string[];
  ending: 'done' | 'turn-limit' | 'timeout' | 'budget' | 'stopped' | 'gave-up' | 'asked';
  /** How many of the notes that came while the loop ran were in its writer's prompt. */
  notesHad: number;
  /** The writer's own words: why it gave up, its question, or its last message. */
  reason: string | null;
  /** What an owner said in sending it back. */
  answer: string | null;
}

const BOUNDS: Partial<Record<Write['ending'], string>> = {
  timeout: 'the step timeout',
  'turn-limit': 'its turn limit',
  budget: 'the budget',
  stopped: 'the end of its loop',
};

/** The limit at which a writer was stopped, or null where it ended by itself. */
export function boundOf(write: Pick<Write, 'ending'> | null): string | null {
  return (write && BOUNDS[write.ending]) ?? null;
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

export async function saveBlobs(db: Db, loopId: string, { files, blobs }: Changes): Promise<void> {
  const hashes = [...new Set(blobsOf(files))];
  if (hashes.length === 0) return;
  await db.query(
    `INSERT INTO blobs (loop_id, hash, content) SELECT $1, * FROM unnest($2::text[], $3::bytea[])
     ON CONFLICT DO NOTHING`,
    [loopId, hashes, hashes.map((hash) => blobs.get(hash))],
  );
}

async function notYetSaved(db: Db, loopId: string, files: FileChange[]): Promise<FileChange[]> {
  if (files.length === 0) return [];
  const rows = await db.query<{ hash: string }>('SELECT hash FROM blobs WHERE loop_id = $1', [loopId]);
  const saved = new Set(rows.map(({ hash }) => hash));
  return files.filter(({ file }) => file && !saved.has(file.blob));
}

/** Fetches the content that a list of changes names. */
export async function withContent(db: Db, loopId: string, files: FileChange[]): Promise<Changes> {
  const hashes = blobsOf(files);
  const sql = 'SELECT hash, content FROM blobs WHERE loop_id = $1 AND hash = ANY($2)';
  const rows = hashes.length > 0 ? await db.query<{ hash: string; content: Buffer }>(sql, [loopId, hashes]) : [];
  return { files, blobs: new Map(rows.map(({ hash, content }) => [hash, content])) };
}

export async function saveWrite(
  db: Db,
  loopId: string,
  round: number,
  changes: Changes,
  write: Omit<Write, 'changes' | 'answer'>,
): Promise<void> {
  await saveBlobs(db, loopId, changes);
  await db.query(
    `INSERT INTO writes (loop_id, round, changes, ignored, ending, reason, n, notes_had)
     VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT DO NOTHING`,
    [loopId, round, json(changes.files), json(write.ignored), write.ending, write.reason, write.n, write.notesHad],
  );
}

/** The latest write of a round. */
export async function findWrite(db: Db, loopId: string, round: number): Promise<Write | null> {
  const sql = `SELECT n, changes, ignored, ending, reason, answer, notes_had AS "notesHad"
               FROM writes WHERE loop_id = $1 AND round = $2 ORDER BY n DESC LIMIT 1`;
  return (await db.query<Write>(sql, [loopId, round]))[0] ?? null;
}

/** The latest round that has a write, or null. */
export async function lastWrittenRound(db: Db, loopId: string): Promise<number | null> {
  const sql = 'SELECT max(round) AS round FROM writes WHERE loop_id = $1';
  return (await db.query<{ round: number | null }>(sql, [loopId]))[0]?.round ?? null;
}

/** The writer's last words in each round. */
export async function summariesByRound(db: Db, loopId: string): Promise<Map<number, string | null>> {
  const sql = 'SELECT round, reason FROM writes WHERE loop_id = $1 ORDER BY round, n';
  const rows = await db.query<{ round: number; reason: string | null }>(sql, [loopId]);
  return new Map(rows.map(({ round, reason }) => [round, reason]));
}

/** Null unless the writer has given up, and no owner has answered. */
export async function reasonForGivingUp(db: Db, loopId: string): Promise<string | null> {
  const sql = `SELECT reason FROM writes WHERE loop_id = $1 AND ending = 'gave-up' AND answer IS NULL`;
  return (await db.query<{ reason: string | null }>(sql, [loopId]))[0]?.reason ?? null;
}

/** The writer's questions and its reasons for giving up, where an owner has answered them, oldest first. */
export function exchangesOf(
  db: Db,
  loopId: string,
): Promise<{ kind: 'asked' | 'gave-up'; said: string; answer: string }[]> {
  const sql = `SELECT ending AS kind, coalesce(reason, '') AS said, answer FROM writes
               WHERE loop_id = $1 AND ending IN ('asked', 'gave-up') AND answer IS NOT NULL ORDER BY round, n`;
  return db.query(sql, [loopId]);
}

/** Has the writer take a round up again, from the files of its latest write. */
export async function sendWriteBack(db: Db, loopId: string, round: number, answer: string): Promise<void> {
  const sql = 'UPDATE writes SET answer = $3 WHERE loop_id = $1 AND round = $2 AND answer IS NULL';
  await db.query(sql, [loopId, round, answer]);
  await db.query('DELETE FROM drafts WHERE loop_id = $1 AND round = $2', [loopId, round]);
}

/** A draft that no gate has passed may come out anew, as when `setup` first adds its lockfile. */
export async function saveDraft(
  db: Db,
  loopId: string,
  draft: Draft,
  content: Changes,
  patch: Uint8Array,
): Promise<void> {
  const { round, version, changes, dropped } = draft;
  // All came with the write, but for lockfiles and what git has converted.
  await saveBlobs(db, loopId, { ...content, files: await notYetSaved(db, loopId, changes) });
  const saved = await db.query(
    `INSERT INTO drafts (loop_id, round, version, draft, changes, dropped, patch, output)
     VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
     ON CONFLICT (loop_id, round, version) DO UPDATE SET (draft, changes, dropped, patch, output) = ($4, $5, $6, $7, $8)
     WHERE drafts.draft <> $4 RETURNING round`,
    [loopId, round, version, draft.draft, json(changes), json(dropped), patch, draft.output],
  );
  if (saved.length === 0 || round === 0) return;
  const paths = dropped.slice(0, 100).map(({ path }) => path);
  await addEvent(db, loopId, { kind: 'draft', round, draft: draft.draft, files: changes.length, dropped: paths });
}

/** New files of a round that the base's ignore rules kept out of its write. */
export async function ignoredIn(db: Db, loopId: string, round: number): Promise<Dropped[]> {
  const ignored = (await findWrite(db, loopId, round))?.ignored ?? [];
  return ignored.map((path) => ({ path, reason: "the base's .gitignore excludes it" }));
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
