import { sql } from 'kysely';
import { blobsOf, type Changes, type Dropped, type FileChange, type IgnoredWork } from '../workspace/draft.js';
import { addEvent } from './events.js';
import { anyOf, type Db, json, NOW } from './ledger.js';
import type { Tables } from './tables.js';

export interface Write {
  /** Counts from 0 within a round. There is a further one each time that a person sends a write back. */
  n: number;
  changes: FileChange[];
  /** Some of the new files that the base's ignore rules kept out. */
  ignored: string[];
  /** Those that the work needs, from this write or an earlier one. */
  ignoredWork: IgnoredWork[];
  ending: Tables['writes']['ending'];
  /** How many of the notes that came while the loop ran were in its writer's prompt. */
  notesHad: number;
  /** The writer's own words: why it gave up, its question, or its last message. */
  reason: string | null;
  /** What an owner said in sending it back. */
  answer: string | null;
}

/** The write of a draft that comes from git. */
export const GIVEN_WHOLE: Omit<Write, 'changes' | 'answer'> = {
  n: 0,
  notesHad: 0,
  ending: 'done',
  reason: null,
  ignored: [],
  ignoredWork: [],
};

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
  const contents = hashes.map((hash) => blobs.get(hash));
  await db
    .insertInto('blobs')
    .columns(['loopId', 'hash', 'content'])
    .expression(sql`SELECT ${loopId}, * FROM unnest(${hashes}::text[], ${contents}::bytea[])`)
    .onConflict((conflict) => conflict.doNothing())
    .execute();
}

async function notYetSaved(db: Db, loopId: string, files: FileChange[]): Promise<FileChange[]> {
  if (files.length === 0) return [];
  const rows = await db.selectFrom('blobs').select('hash').where('loopId', '=', loopId).execute();
  const saved = new Set(rows.map(({ hash }) => hash));
  return files.filter(({ file }) => file && !saved.has(file.blob));
}

/** Fetches the content that a list of changes names. */
export async function withContent(db: Db, loopId: string, files: FileChange[]): Promise<Changes> {
  const hashes = blobsOf(files);
  if (hashes.length === 0) return { files, blobs: new Map() };
  const rows = await db
    .selectFrom('blobs')
    .select(['hash', 'content'])
    .where('loopId', '=', loopId)
    .where('hash', '=', anyOf(hashes))
    .execute();
  return { files, blobs: new Map(rows.map(({ hash, content }) => [hash, content])) };
}

export async function saveWrite(
  db: Db,
  loopId: string,
  round: number,
  changes: Changes,
  write: Omit<Write, 'changes' | 'answer'>,
): Promise<void> {
  const { n, ending, reason, notesHad } = write;
  const files = { changes: json(changes.files), ignored: json(write.ignored), ignoredWork: json(write.ignoredWork) };
  await saveBlobs(db, loopId, changes);
  await db
    .insertInto('writes')
    .values({ loopId, round, n, ending, reason, notesHad, ...files })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
}

/** The latest write of a round. */
export async function findWrite(db: Db, loopId: string, round: number): Promise<Write | null> {
  const write = await db
    .selectFrom('writes')
    .select(['n', 'changes', 'ignored', 'ignoredWork', 'ending', 'reason', 'answer', 'notesHad'])
    .where((eb) => eb.and({ loopId, round }))
    .orderBy('n', 'desc')
    .limit(1)
    .executeTakeFirst();
  return write ?? null;
}

export type WriteOutline = Pick<Write, 'ending' | 'reason' | 'answer' | 'notesHad'>;

/** By round, oldest first. */
export async function latestWrites(db: Db, loopId: string): Promise<Map<number, WriteOutline>> {
  const rows = await db
    .selectFrom('writes')
    .select(['round', 'ending', 'reason', 'answer', 'notesHad'])
    .where('loopId', '=', loopId)
    .orderBy('round')
    .orderBy('n')
    .execute();
  return new Map(rows.map(({ round, ...write }) => [round, write]));
}

/** The latest round that has a write, or null. */
export async function lastWrittenRound(db: Db, loopId: string): Promise<number | null> {
  return [...(await latestWrites(db, loopId)).keys()].at(-1) ?? null;
}

/** Null unless the writer has given up, and no owner has answered. */
export async function reasonForGivingUp(db: Db, loopId: string): Promise<string | null> {
  const writes = [...(await latestWrites(db, loopId)).values()];
  return writes.find(({ ending, answer }) => ending === 'gave-up' && answer === null)?.reason ?? null;
}

/** The question that the writer's last write ends in, unless an owner has answered it. */
export async function openQuestionOf(db: Db, loopId: string): Promise<{ round: number; question: string } | null> {
  const [round, write] = [...(await latestWrites(db, loopId))].at(-1) ?? [];
  return round && write?.ending === 'asked' && write.answer === null ? { round, question: write.reason ?? '' } : null;
}

/** The writer's questions and its reasons for giving up, where an owner has answered them, oldest first. */
export function exchangesOf(
  db: Db,
  loopId: string,
): Promise<{ kind: 'asked' | 'gave-up'; said: string; answer: string }[]> {
  return db
    .selectFrom('writes')
    .select(({ fn }) => ['ending as kind', fn.coalesce('reason', sql.lit('')).as('said'), 'answer'])
    .where('loopId', '=', loopId)
    .where('ending', 'in', ['asked', 'gave-up'])
    .where('answer', 'is not', null)
    .$narrowType<{ kind: 'asked' | 'gave-up'; answer: string }>()
    .orderBy('round')
    .orderBy('n')
    .execute();
}

/** Has the writer take a round up again, from the files of its latest write. */
export async function sendWriteBack(db: Db, loopId: string, round: number, answer: string): Promise<void> {
  await db
    .updateTable('writes')
    .set({ answer })
    .where((eb) => eb.and({ loopId, round, answer: null }))
    .execute();
  await db
    .deleteFrom('drafts')
    .where((eb) => eb.and({ loopId, round }))
    .execute();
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
  const made = { draft: draft.draft, changes: json(changes), dropped: json(dropped), patch, output: draft.output };
  const saved = await db
    .insertInto('drafts')
    .values({ loopId, round, version, ...made })
    .onConflict((conflict) =>
      conflict
        .columns(['loopId', 'round', 'version'])
        .doUpdateSet((eb) => ({ ...made, patch: eb.ref('excluded.patch') }))
        .where((eb) => eb('drafts.draft', '<>', made.draft).or(sql`drafts.dropped::text`, '<>', made.dropped)),
    )
    .returning('round')
    .execute();
  if (saved.length === 0 || round === 0) return;
  const paths = dropped.slice(0, 100).map(({ path }) => path);
  await addEvent(db, loopId, { kind: 'draft', round, draft: draft.draft, files: changes.length, dropped: paths });
}

/** New files that the base's ignore rules kept out of a write. */
export function ignoredIn(write: Write | null): Dropped[] {
  return (write?.ignored ?? []).map((path) => ({
    path,
    reason: "the base's .gitignore excludes it, or it is compiled",
  }));
}

const DRAFT = ['round', 'version', 'draft', 'changes', 'dropped', 'output'] as const;

/** The draft of a round under one version, which becomes the one that is shown: a rubric can return to a version. */
export async function resumeDraft(db: Db, loopId: string, round: number, version: string): Promise<Draft | null> {
  return (
    (await db
      .updateTable('drafts')
      .set({ usedAt: NOW })
      .where((eb) => eb.and({ loopId, round, version }))
      .returning(DRAFT)
      .executeTakeFirst()) ?? null
  );
}

/** For each round, from the base on, its draft under the version that last judged it. */
export function draftsOf(db: Db, loopId: string): Promise<Draft[]> {
  return db
    .selectFrom('drafts')
    .distinctOn('round')
    .select(DRAFT)
    .where('loopId', '=', loopId)
    .orderBy('round')
    .orderBy('usedAt', 'desc')
    .execute();
}

export function draftOf(db: Db, loopId: string, round: number, version: string): Promise<Draft> {
  return db
    .selectFrom('drafts')
    .select(DRAFT)
    .where((eb) => eb.and({ loopId, round, version }))
    .executeTakeFirstOrThrow(() => new Error(`The ledger has no draft of round ${round} under this rubric version.`));
}

export async function patchOf(
  db: Db,
  loopId: string,
  { round, version }: Pick<Draft, 'round' | 'version'>,
): Promise<Buffer> {
  return (
    (
      await db
        .selectFrom('drafts')
        .select('patch')
        .where((eb) => eb.and({ loopId, round, version }))
        .executeTakeFirst()
    )?.patch ?? Buffer.alloc(0)
  );
}
