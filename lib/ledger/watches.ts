import { randomUUID } from 'node:crypto';
import { type Selectable, sql, type UpdateObject } from 'kysely';
import { LOOP_CHANGED_SIGNAL } from '../../workflows/loop/names.js';
import type { Asker, WatchSpec } from '../shipping/forges/types.js';
import type { ReplyCache } from '../shipping/github/api.js';
import { anyOf, type Db, inMs, json, NOW, TRUE } from './ledger.js';
import { joinBatch, type LoopRecord } from './loops.js';
import { addWorkflow, closeWorkflow, wake } from './outbox.js';
import type { Tables } from './tables.js';

// What the watch of a pull request has been asked for, and what it has dealt with.

export type Watch = Selectable<Tables['watches']>;

export async function findWatch(db: Db, by: 'id' | 'url', value: string): Promise<Watch | null> {
  return (await db.selectFrom('watches').selectAll().where(by, '=', value).executeTakeFirst()) ?? null;
}

/** Whether a pull request is being watched now. */
export async function openWatchOf(db: Db, url: string | undefined): Promise<Watch | null> {
  const watch = url === undefined ? null : await findWatch(db, 'url', url);
  return watch?.state === 'open' ? watch : null;
}

/** Call it in a transaction, and in one that a rival's comes wholly before or after. */
export async function lockWatch(db: Db, url: string): Promise<void> {
  await db.selectNoFrom(sql`pg_advisory_xact_lock(hashtextextended(${`watch of ${url}`}, 0))`.as('lock')).execute();
}

/** Starts a watch, or gives the one that runs these terms. Call it in a transaction. */
export async function startWatch(db: Db, loop: LoopRecord, url: string, spec: WatchSpec): Promise<void> {
  await lockWatch(db, url);
  const running = await openWatchOf(db, url);
  const asked = { loopId: loop.id, spec: json(spec), askedAt: NOW, hold: null, failure: null, failures: 0 };
  if (running) {
    await updateWatch(db, running.id, asked);
    await joinBatch(db, [], { id: running.id, budgetUsd: spec.budgetUsd });
    return wakeWatch(db, url);
  }
  const earlier = await findWatch(db, 'url', url);
  // Its last words may still be due, which this one's summary replaces.
  if (earlier) await closeWorkflow(db, earlier.id);
  const id = `watch:${randomUUID()}`;
  await addWorkflow(db, { id, kind: 'watch', taskQueue: loop.taskQueue });
  await db
    .insertInto('watches')
    .values({ url, id, ...asked })
    .onConflict((conflict) => conflict.column('url').doUpdateSet({ id, ...asked, state: 'open' }))
    .execute();
}

export async function updateWatch(db: Db, id: string, change: UpdateObject<Tables, 'watches'>): Promise<void> {
  await db.updateTable('watches').set(change).where('id', '=', id).execute();
}

/** Has it look now, and not at its next poll. */
export async function wakeWatch(db: Db, url: string): Promise<void> {
  const watch = await openWatchOf(db, url);
  if (watch) await wake(db, [watch.id], LOOP_CHANGED_SIGNAL);
}

/** Once its workflow has nothing left to say. */
export async function closeWatch(db: Db, id: string): Promise<void> {
  await db
    .deleteFrom('watchReplies')
    .where('url', '=', db.selectFrom('watches').select('url').where('id', '=', id))
    .execute();
  await closeWorkflow(db, id);
}

/** How many follow-ups a watch has begun since a person last asked for anything. */
export async function unattendedFollowUps(db: Db, { id, url, askedAt }: Watch): Promise<number> {
  const lastAct = db
    .selectFrom('acts')
    .innerJoin('loops', 'loops.id', 'acts.loopId')
    .select(({ fn }) => fn.max('acts.createdAt').as('at'))
    .where('prUrl', '=', url)
    .where('accepted', '=', TRUE);
  const { count } = await db
    .selectFrom('loops')
    .select(sql<number>`count(*)::int`.as('count'))
    .where('prUrl', '=', url)
    .where('batch', '=', id)
    .where('createdAt', '>=', sql<Date>`greatest(${lastAct}, ${askedAt})`)
    .executeTakeFirstOrThrow();
  return count;
}

export interface Item {
  key: string;
  loopId?: string | null;
  isCommand?: boolean;
  answerTo?: Asker | null;
}

export async function keysTakenUp(db: Db, url: string): Promise<Set<string>> {
  const rows = await db.selectFrom('watchItems').select('key').where('url', '=', url).execute();
  return new Set(rows.map(({ key }) => key));
}

/** False where it has been taken up already. */
export async function takeUp(db: Db, url: string, { answerTo, ...item }: Item): Promise<boolean> {
  const added = await db
    .insertInto('watchItems')
    .values({ url, ...item, answerTo: answerTo && json(answerTo) })
    .onConflict((conflict) => conflict.doNothing())
    .returning('key')
    .executeTakeFirst();
  return added !== undefined;
}

export type Unanswered = Required<Item> & { loopId: string; answerTo: Asker };

/** Oldest first. */
export function unansweredItems(db: Db, url: string): Promise<Unanswered[]> {
  return db
    .selectFrom('watchItems')
    .select(['key', 'loopId', 'isCommand', 'answerTo'])
    .where('url', '=', url)
    .where('answerTo', 'is not', null)
    .orderBy('seq')
    .$narrowType<{ loopId: string; answerTo: Asker }>()
    .execute();
}

export async function noteAnswered(db: Db, url: string, keys: string[]): Promise<void> {
  await db
    .updateTable('watchItems')
    .set({ answerTo: null })
    .where('url', '=', url)
    .where('key', '=', anyOf(keys))
    .execute();
}

const REPLY_KEPT_MS = 7 * 86_400_000;

export function repliesOf(db: Db, url: string): ReplyCache {
  return {
    get: (path) =>
      db
        .selectFrom('watchReplies')
        .select(['etag', 'body', 'hasNext'])
        .where((eb) => eb.and({ url, path }))
        .executeTakeFirst(),
    async set(path, reply) {
      // Each new head has paths of its own.
      await db.deleteFrom('watchReplies').where('url', '=', url).where('savedAt', '<', inMs(-REPLY_KEPT_MS)).execute();
      await db
        .insertInto('watchReplies')
        .values({ url, path, ...reply })
        .onConflict((conflict) => conflict.columns(['url', 'path']).doUpdateSet({ ...reply, savedAt: NOW }))
        .execute();
    },
  };
}
