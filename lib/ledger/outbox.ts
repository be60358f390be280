import { randomUUID } from 'node:crypto';
import { type Selectable, sql } from 'kysely';
import type { WorkflowKind } from '../../workflows/loop/names.js';
import { RELEASE } from '../common/package.js';
import { anyOf, FALSE, idsOf, inMs, json, NOW, TRUE, type Db } from './ledger.js';
import type { Tables } from './tables.js';

// What the ledger has to tell Temporal. A message is written with the change that calls for it, so neither is lost.

export type Message =
  | { kind: 'start' | 'cancel'; workflowId: string }
  | { kind: 'signal'; workflowId: string; signal: string; payload: unknown };

export type Posted = Omit<Selectable<Tables['outbox']>, 'seq' | 'dueAt'>;

const POSTED = ['id', 'kind', 'workflowId', 'signal', 'payload'] as const;

/** With `holdMs`, workers leave the message to the caller for that long. */
export function post(db: Db, message: Message, holdMs = 0): Promise<Posted> {
  const payload = message.kind === 'signal' ? json(message.payload) : null;
  return db
    .insertInto('outbox')
    .values({ ...message, payload, dueAt: inMs(holdMs) })
    .returning(POSTED)
    .executeTakeFirstOrThrow();
}

/** Has workflows look in the ledger again. `payload` is only for whoever reads their histories. */
export async function wake(db: Db, workflowIds: string[], signal: string, payload: object = {}): Promise<void> {
  if (workflowIds.length === 0) return;
  await db
    .insertInto('outbox')
    .columns(['kind', 'workflowId', 'signal', 'payload'])
    .expression(sql`SELECT 'signal', unnest(${workflowIds}::text[]), ${signal}, ${json(payload)}`)
    .execute();
}

/** Takes due messages, oldest first. Unless they are removed, they come due again after `holdMs`. */
export function takeDue(db: Db, { count, holdMs }: { count: number; holdMs: number }): Promise<Posted[]> {
  const due = db
    .selectFrom('outbox')
    .select('id')
    .where('dueAt', '<=', NOW)
    .orderBy('seq')
    .limit(count)
    .forUpdate()
    .skipLocked();
  return db
    .with('taken', (q) =>
      q
        .updateTable('outbox')
        .set({ dueAt: inMs(holdMs) })
        .where('id', 'in', due)
        .returningAll(),
    )
    .selectFrom('taken')
    .select(POSTED)
    .orderBy('seq')
    .execute();
}

export async function removeMessage(db: Db, id: string): Promise<void> {
  await db.deleteFrom('outbox').where('id', '=', id).execute();
}

/** A workflow that is no loop. */
export interface WorkflowRecord {
  id: string;
  kind: WorkflowKind;
  /** Null where any worker may run it. */
  taskQueue: string | null;
}

/** Records it, and has it started. False where the id is taken. */
export async function addWorkflow(db: Db, workflow: WorkflowRecord): Promise<boolean> {
  const added = await db
    .insertInto('workflows')
    .values({ ...workflow, release: RELEASE })
    .onConflict((conflict) => conflict.doNothing())
    .returning('id')
    .executeTakeFirst();
  if (added) await post(db, { kind: 'start', workflowId: workflow.id });
  return added !== undefined;
}

export async function findOpenWorkflow(db: Db, id: string): Promise<WorkflowRecord | null> {
  return (
    (await db
      .selectFrom('workflows')
      .select(['id', 'kind', 'taskQueue'])
      .where('id', '=', id)
      .where('open', '=', TRUE)
      .executeTakeFirst()) ?? null
  );
}

export async function closeWorkflow(db: Db, id: string): Promise<void> {
  await db.updateTable('workflows').set({ open: false }).where('id', '=', id).execute();
}

/** The open loops and other workflows that this release has started. With `among`, only those of them. */
export async function startedWorkflowIds(db: Db, among: string[] | null): Promise<string[]> {
  const starting = db.selectFrom('outbox').select('workflowId').where('kind', '=', 'start');
  const loops = db
    .selectFrom('loops')
    .select(['id', 'release'])
    .where('open', '=', TRUE)
    .where('waitsOn', 'is', null)
    // One that is named is known to have had a workflow.
    .$if(among === null, (q) => q.where('awaitsStart', '=', FALSE));
  const others = db.selectFrom('workflows').select(['id', 'release']).where('open', '=', TRUE);
  const started = db
    .selectFrom(loops.unionAll(others).as('all'))
    .select('id')
    .where('release', '=', RELEASE)
    .where('id', 'not in', starting);
  return idsOf(await (among ? started.where('id', '=', anyOf(among)) : started).execute());
}

export interface Webhook {
  loopId: string | null;
  url: string;
  body: Record<string, unknown>;
}

/** Call it in a transaction. */
export async function addWebhook(db: Db, taskQueue: string, { loopId, url, body }: Webhook): Promise<void> {
  const id = `webhook:${randomUUID()}`;
  await addWorkflow(db, { id, kind: 'webhook', taskQueue });
  await db
    .insertInto('webhooks')
    .values({ id, loopId, url, body: json(body) })
    .execute();
}

export async function findWebhook(db: Db, id: string): Promise<Webhook | null> {
  return (
    (await db.selectFrom('webhooks').select(['loopId', 'url', 'body']).where('id', '=', id).executeTakeFirst()) ?? null
  );
}

export async function removeWebhook(db: Db, id: string): Promise<void> {
  await db.deleteFrom('workflows').where('id', '=', id).where('kind', '=', 'webhook').execute();
}
