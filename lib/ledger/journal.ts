import type { LogEntry } from '../views/loop.js';
import type { SavedFile } from '../workspace/disk/saved-files.js';
import { type Db, json } from './ledger.js';

// What a step leaves as it works: an agent's turns, a writer's files, and the log.

/** Attempts with the same conversation take up each other's turns. */
export interface Conversation {
  role: 'writer' | 'reviewer' | 'policy' | 'split' | 'plan';
  version?: string;
  /** Of a writer: which write of which round, and how many notes it began with. */
  round?: number;
  write?: number;
  notesHad?: number;
  /** Of any other agent: the hash of the draft or of the request. */
  subject?: string;
  /** How often a person has had that draft judged again. */
  retry?: number;
  /** Set for one reviewer of a panel. It counts from 1. */
  panelist?: number;
  /** Default: its turns. Beside them it may keep its answer, or what was wrong with earlier ones. */
  part?: string;
}

export function keyOf(conversation: Conversation): Required<Conversation> {
  const { role, version = '', round = 0, write = 0, notesHad = 0 } = conversation;
  const { subject = '', retry = 0, panelist = 0, part = 'turns' } = conversation;
  return { role, version, round, write, notesHad, subject, retry, panelist, part };
}

export async function addTurn(
  db: Db,
  loopId: string,
  conversation: Conversation,
  n: number,
  entry: unknown,
): Promise<void> {
  await db
    .insertInto('turns')
    .values({ loopId, ...keyOf(conversation), n, entry: json(entry) })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
}

export async function turnsOf(db: Db, loopId: string, conversation: Conversation): Promise<unknown[]> {
  const rows = await db
    .selectFrom('turns')
    .select('entry')
    .where((eb) => eb.and({ loopId, ...keyOf(conversation) }))
    .orderBy('n')
    .execute();
  return rows.map(({ entry }) => entry);
}

export const FILE = ['path', 'kind', 'mode', 'modifiedMs', 'content'] as const;

export function checkpointOf(db: Db, loopId: string): Promise<SavedFile[]> {
  return db.selectFrom('checkpointFiles').select(FILE).where('loopId', '=', loopId).execute();
}

/** Once the write is stored. */
export async function forgetCheckpoint(db: Db, loopId: string): Promise<void> {
  await db.deleteFrom('checkpointFiles').where('loopId', '=', loopId).execute();
}

export function logsOf(db: Db, loopId: string, round: number | null): Promise<LogEntry[]> {
  const logs = db.selectFrom('logs').select(['round', 'name', 'text']).where('loopId', '=', loopId);
  return (round === null ? logs : logs.where('round', '=', round)).orderBy('round').orderBy('seq').execute();
}

/** In the order in which they were stored. The lease lets only one attempt at a time store any. */
export async function logsAfter(db: Db, loopId: string, afterSeq: number): Promise<(LogEntry & { seq: number })[]> {
  const rows = await db
    .selectFrom('logs')
    .select(['seq', 'round', 'name', 'text'])
    .where('loopId', '=', loopId)
    .where('seq', '>', String(afterSeq))
    .orderBy('seq')
    .execute();
  return rows.map((row) => ({ ...row, seq: Number(row.seq) }));
}
