import { LIMITS } from '../common/limits.js';
import type { LoopSpec } from '../spec/spec.js';
import type { Changes, FileChange, Permissions } from '../workspace/draft.js';
import { type Draft, saveBlobs, withContent } from './drafts.js';
import { type Db, json } from './ledger.js';

/** The guarded changes of one write, as they are put to a person. */
export interface StoredRequest {
  /** 0 for one that this loop did not have to ask about. */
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
  return db
    .selectFrom('requests')
    .select(['round', 'n', 'draft', 'changes', 'guarded', 'diff', 'answer'])
    .where('loopId', '=', loopId)
    .orderBy('seq')
    .execute();
}

/** One request waits at a time, so it takes the place of any that has no answer. Null only withdraws that one. */
export async function replaceRequest(
  db: Db,
  loopId: string,
  request: Omit<StoredRequest, 'answer'> | null,
): Promise<void> {
  await db.deleteFrom('requests').where('loopId', '=', loopId).where('answer', 'is', null).execute();
  if (request) await insertRequest(db, loopId, { ...request, answer: null });
}

export async function insertRequest(
  db: Db,
  loopId: string,
  { changes, guarded, ...request }: StoredRequest,
): Promise<void> {
  await db
    .insertInto('requests')
    .values({ loopId, ...request, changes: json(changes), guarded: json(guarded) })
    .execute();
}

/** Answers the request that waits, if it is about this write. */
export async function answerRequest(
  db: Db,
  loopId: string,
  draft: string,
  answer: 'allowed' | 'refused',
): Promise<void> {
  await db
    .updateTable('requests')
    .set({ answer })
    .where((eb) => eb.and({ loopId, draft, answer: null }))
    .execute();
}

/** Nobody is asked twice about the same bytes. */
export async function inheritAllowed(db: Db, from: string, to: string): Promise<void> {
  const allowed = (await requestsOf(db, from)).filter(({ answer }) => answer === 'allowed');
  for (const request of allowed) await insertRequest(db, to, { ...request, round: 0 });
  await saveBlobs(db, to, await seenIn(db, from));
}

/** Records changes about which nobody is asked: `--allow` covers them, or the loops that they come from had them allowed. */
export async function allowFromStart(db: Db, loopId: string, changes: FileChange[], paths: string[]): Promise<void> {
  if (paths.length === 0) return;
  const guarded = paths.map((path) => ({ path, reason: 'it was allowed beforehand' }));
  await insertRequest(db, loopId, { round: 0, n: 0, draft: '', changes, guarded, diff: '', answer: 'allowed' });
}

export function guardedChangesOf({ changes, guarded }: StoredRequest): FileChange[] {
  const paths = new Set(guarded.map(({ path }) => path));
  return changes.filter(({ path }) => paths.has(path));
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

/** The changes that a person has allowed, to the byte. */
export async function allowedChangesOf(db: Db, loopId: string): Promise<FileChange[]> {
  return (await requestsOf(db, loopId)).filter(({ answer }) => answer === 'allowed').flatMap(guardedChangesOf);
}

/** The guarded paths that a draft changes with an owner's leave. */
export async function allowedIn(db: Db, loopId: string, { changes }: Pick<Draft, 'changes'>): Promise<string[]> {
  const granted = new Set((await allowedChangesOf(db, loopId)).map(({ path }) => path));
  return changes.map(({ path }) => path).filter((path) => granted.has(path));
}
