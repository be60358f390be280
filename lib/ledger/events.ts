import { type OperationNodeSource, sql } from 'kysely';
import type { EventBody, LoopEvent } from '../views/loop.js';
import { anyOf, type Db, json } from './ledger.js';

export async function addEvent(db: Db, loopId: string, body: EventBody): Promise<void> {
  await db
    .insertInto('events')
    .values({ loopId, kind: body.kind, body: json(body) })
    .execute();
}

/** Runs a write that gives a loop's `id` where it has changed something, and adds the event only then. It is one statement. */
export async function addEventIf(db: Db, write: OperationNodeSource, body: EventBody): Promise<boolean> {
  const added = await db
    .with('changed', () => sql<object>`(${write})`)
    .insertInto('events')
    .columns(['loopId', 'kind', 'body'])
    .expression(sql`SELECT id, ${body.kind}, ${json(body)} FROM changed`)
    .returning('seq')
    .execute();
  return added.length > 0;
}

/** One statement, however many loops. */
export async function addEvents(db: Db, events: [loopId: string, body: EventBody][]): Promise<void> {
  await db
    .insertInto('events')
    .columns(['loopId', 'kind', 'body'])
    .expression(sql`SELECT one->>0, one->1->>'kind', one->1 FROM json_array_elements(${json(events)}) one`)
    .execute();
}

export async function eventsOf(db: Db, loopId: string, afterSeq: number): Promise<LoopEvent[]> {
  const rows = await db
    .selectFrom('events')
    .select(['seq', 'body', 'at'])
    .where('loopId', '=', loopId)
    .where('seq', '>', String(afterSeq))
    .orderBy('seq')
    .execute();
  return rows.map(({ seq, body, at }) => ({ seq: Number(seq), loop: loopId, at: at.toISOString(), ...body }));
}

/** Gives each warning once. One that is about what a rubric's file holds can be withdrawn by that file's path. */
export async function warn(db: Db, loopId: string, text: string, aboutFile: string | null = null): Promise<void> {
  const add = db
    .insertInto('warnings')
    .values({ loopId, text, aboutFile })
    .onConflict((conflict) => conflict.doNothing())
    .returning('loopId as id');
  await addEventIf(db, add, { kind: 'warning', text });
}

export async function warningsOf(db: Db, loopId: string): Promise<string[]> {
  const rows = await db.selectFrom('warnings').select('text').where('loopId', '=', loopId).orderBy('seq').execute();
  return rows.map(({ text }) => text);
}

export async function withdrawFileWarnings(db: Db, path: string, except: string | null): Promise<void> {
  await db.deleteFrom('warnings').where('aboutFile', '=', path).where('text', 'is distinct from', except).execute();
}

export async function withdrawWarnings(db: Db, loopIds: string[], texts: string[]): Promise<void> {
  await db.deleteFrom('warnings').where('loopId', '=', anyOf(loopIds)).where('text', '=', anyOf(texts)).execute();
}
