import { LIMITS } from '../common/limits.js';
import type { Changes, FileChange, Permissions } from '../types/draft.js';
import type { LoopSpec } from '../types/options.js';
import { saveBlobs, withContent } from './drafts.js';
import { type Db, json } from './ledger.js';

/** The guarded changes of one write, as they are put to a person. */
export interface StoredRequest {
  /** 0 for one that was allowed in the loop that this one continues. */
  round: number;
  /** Which write of that round. */
  n: number;
  /** The hash of the whole write. */
  draft: string;
  /** All of the write that is not locked. */
  changes: FileChange[];
  guarded: { path: string; reason: string }[];
  /** Of the guarded paths alone. */
  diff: string;
  answer: 'allowed' | 'refused' | null;
}

/** Oldest first. */
export function requestsOf(db: Db, loopId: string): Promise<StoredRequest[]> {
  const sql = 'SELECT round, n, draft, changes, guarded, diff, answer FROM requests WHERE loop_id = $1 ORDER BY seq';
  return db.query<StoredRequest>(sql, [loopId]);
}

/** One request waits at a time, so it takes the place of any that has no answer. Null only withdraws that one. */
export async function replaceRequest(
  db: Db,
  loopId: string,
  request: Omit<StoredRequest, 'answer'> | null,
): Promise<void> {
  await db.query('DELETE FROM requests WHERE loop_id = $1 AND answer IS NULL', [loopId]);
  if (!request) return;
  const { round, n, draft, changes, guarded, diff } = request;
  const sql =
    'INSERT INTO requests (loop_id, round, n, draft, changes, guarded, diff) VALUES ($1, $2, $3, $4, $5, $6, $7)';
  await db.query(sql, [loopId, round, n, draft, json(changes), json(guarded), diff]);
}

export async function answerRequest(
  db: Db,
  loopId: string,
  draft: string | null,
  answer: 'allowed' | 'refused',
): Promise<void> {
  const sql = 'UPDATE requests SET answer = $3 WHERE loop_id = $1 AND draft = $2 AND answer IS NULL';
  await db.query(sql, [loopId, draft, answer]);
}

/** Nobody is asked twice about the same bytes. */
export async function inheritAllowed(db: Db, from: string, to: string): Promise<void> {
  await db.query(
    `INSERT INTO requests (loop_id, round, n, draft, changes, guarded, diff, answer)
     SELECT $2, 0, n, draft, changes, guarded, diff, answer FROM requests
     WHERE loop_id = $1 AND answer = 'allowed' ORDER BY seq`,
    [from, to],
  );
  const allowed = (await requestsOf(db, to)).flatMap(({ changes }) => changes);
  await saveBlobs(db, to, await withContent(db, from, allowed));
}

/** Of a merged draft: `paths` were allowed in the loops that it comes from. */
export async function allowFromStart(db: Db, loopId: string, changes: FileChange[], paths: string[]): Promise<void> {
  if (paths.length === 0) return;
  const guarded = paths.map((path) => ({ path, reason: 'it was allowed in the loop that changed it' }));
  await replaceRequest(db, loopId, { round: 0, n: 0, draft: '', changes, guarded, diff: '' });
  await answerRequest(db, loopId, '', 'allowed');
}

export function guardedChangesOf({ changes, guarded }: StoredRequest): FileChange[] {
  return changes.filter(({ path }) => guarded.some((one) => one.path === path));
}

/** What a loop's writer may do to guarded paths, by its options and the answers so far. */
export function permissionsOf({ shipIt }: LoopSpec, requests: StoredRequest[]): Permissions {
  const answered = requests.filter(({ answer }) => answer !== null);
  const allowed = answered.filter(({ answer }) => answer === 'allowed').flatMap(guardedChangesOf);
  if (shipIt === 'off') return { allowed, whyNotAsk: 'with ship-it off no person can allow that' };
  const hasAskedEnough = answered.filter(({ round }) => round > 0).length >= LIMITS.requests;
  return { allowed, whyNotAsk: hasAskedEnough ? `this loop has already asked ${LIMITS.requests} times` : null };
}

/** The files of the writes that a person has allowed, and so has seen. */
export async function seenIn(db: Db, loopId: string): Promise<Changes> {
  const allowed = (await requestsOf(db, loopId)).filter(({ answer }) => answer === 'allowed');
  const files = allowed.flatMap(({ changes }) => changes);
  return withContent(db, loopId, files);
}
