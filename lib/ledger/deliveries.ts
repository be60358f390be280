import { sql } from 'kysely';
import { sha256 } from '../common/hash.js';
import { agentText, reviewersOf } from '../spec/spec.js';
import type { Delivered } from '../views/commit.js';
import type { Act } from '../views/loop.js';
import { type Agent, type LoopReceipt, type ReceiptAct, receiptOf } from '../views/receipt.js';
import { type Draft, findWrite, ignoredIn } from './drafts.js';
import { anyOf, type Db } from './ledger.js';
import type { LoopRecord } from './loops.js';
import { notesOf } from './notes.js';
import { chainOf } from './relatives.js';
import { allowedIn } from './requests.js';
import { messageOfShip } from './ships.js';
import { judgedDrafts } from './state.js';
import type { Judged } from './verdicts.js';

// What a loop hands over: its commit's story and its receipt.

export interface Delivery {
  status: 'approved' | 'overridden';
  message: string;
  at: Date;
}

const NEXT_RUN = 'next run';

/** The delivery that an earlier attempt of this step began, or that was left to it. */
export async function resumeDelivery(
  db: Db,
  { loopId, draft, version }: Judged,
  step: string,
): Promise<Delivery | null> {
  const begun = await db
    .updateTable('deliveries')
    .set({ step })
    .where((eb) => eb.and({ loopId, draft, version }))
    .where('step', '=', anyOf([step, NEXT_RUN]))
    .returning(['status', 'message', 'createdAt as at'])
    .executeTakeFirst();
  return begun ?? null;
}

/** For a loop whose workflow is started anew in mid-delivery. */
export async function leaveDeliveryToNextRun(db: Db, loopId: string): Promise<void> {
  const latest = db
    .selectFrom('deliveries')
    .select(({ fn }) => fn.max('createdAt').as('at'))
    .where('loopId', '=', loopId);
  await db
    .updateTable('deliveries')
    .set({ step: NEXT_RUN })
    .where('loopId', '=', loopId)
    .where('createdAt', '=', latest)
    .execute();
}

/** Where an earlier step began the very same delivery, it keeps its time, and so makes the same commit. */
export function beginDelivery(
  db: Db,
  { loopId, draft, version }: Judged,
  { status, message, step }: Omit<Delivery, 'at'> & { step: string },
): Promise<Delivery> {
  const createdAt = sql<Date>`CASE WHEN deliveries.message = ${message} THEN deliveries.created_at ELSE now() END`;
  return db
    .insertInto('deliveries')
    .values({ loopId, draft, version, status, message, step })
    .onConflict((conflict) =>
      conflict.columns(['loopId', 'draft', 'version', 'status']).doUpdateSet({ step, message, createdAt }),
    )
    .returning(['status', 'message', 'createdAt as at'])
    .executeTakeFirstOrThrow();
}

/** How a loop will end, where it is past the point at which it can be cancelled. */
export async function deliveryUnderWay(db: Db, loopId: string): Promise<Delivery['status'] | null> {
  const row = await db
    .selectFrom('deliveries as d')
    .innerJoin('loops as l', 'l.id', 'd.loopId')
    .select('d.status')
    .where((eb) => eb.and({ 'l.id': loopId, 'l.status': 'running', 'l.step': 'deliver' }))
    .orderBy('d.createdAt', 'desc')
    .executeTakeFirst();
  return row?.status ?? null;
}

/** What a commit's message tells of a draft, besides its verdicts. */
export async function storyOfDelivery(
  db: Db,
  { id, spec }: LoopRecord,
  { round, changes }: Draft,
  ship: Act | null,
): Promise<Omit<Delivered, 'status' | 'draft'>> {
  const write = await findWrite(db, id, round);
  return {
    loopId: id,
    spec,
    ship,
    message: ship && (await messageOfShip(db, id, ship.id)),
    summary: write?.ending === 'done' ? write.reason : null,
    notes: (await notesOf(db, id)).filter(({ kind }) => kind === 'noted' || kind === 'revised').map(({ note }) => note),
    allowed: await allowedIn(db, id, { changes }),
    ignored: ignoredIn(write),
  };
}

const RECEIPT_KINDS = { commit: 'delivery', receipt: 'review', landing: 'gate' } as const;

/** What the ledger can say in public of one round of a loop in a repository. */
export async function receiptOfRound(
  db: Db,
  loop: LoopRecord,
  round: number,
  outcome: LoopReceipt['outcome'],
): Promise<LoopReceipt> {
  const { id, spec, sandbox } = loop;
  const draft = (await judgedDrafts(db, loop)).find((one) => one.round === round);
  if (!draft || spec.source.kind !== 'repo') throw new Error(`The loop ${id} has no draft in git of round ${round}.`);
  const chain = await chainOf(db, id);
  const named = reviewersOf(spec, draft.rubric);
  const panel = named.map(({ kind }) => kind);
  const agentFor = async (role: string): Promise<Agent> => ({
    agent: panel[0] ?? '',
    ...(panel.length > 1 && { panel }),
    models: await modelsOn(db, chain, draft.draft, role),
  });
  const agents = { review: await agentFor('reviewer'), policy: await agentFor('policy') };
  const kind = RECEIPT_KINDS[spec.contract.delivery.kind];
  const acts = await acceptedActs(db, chain);
  // A receipt is public, and a command's text may hold a secret.
  const reviewers = named.map((agent) => sha256(agentText(agent)));
  return receiptOf({ reviewers, kind, id, base: spec.source.commit, outcome, spec, draft, sandbox, agents, acts });
}

/** A verdict may come from an earlier round, or an earlier loop, that had the same draft. */
async function modelsOn(db: Db, loopIds: string[], draft: string, role: string): Promise<string[]> {
  const rows = await db
    .selectFrom('calls as c')
    .innerJoin('drafts as d', (join) => join.onRef('d.loopId', '=', 'c.loopId').onRef('d.round', '=', 'c.round'))
    .distinct()
    .select('model')
    .where('c.loopId', '=', anyOf(loopIds))
    .where((eb) => eb.and({ draft, role }))
    .where('model', '<>', 'command')
    .orderBy('model')
    .execute();
  return rows.map(({ model }) => model);
}

/** Not those on the rubric, whose notes may speak of its policy. */
async function acceptedActs(db: Db, loopIds: string[]): Promise<ReceiptAct[]> {
  const acts = await db
    .selectFrom('acts')
    .select(['kind', 'by', 'target', 'signedText', 'signature'])
    .where('loopId', '=', anyOf(loopIds))
    .where((eb) => eb.and({ accepted: true, rubricId: null }))
    .orderBy('seq')
    .execute();
  return acts.map(({ signedText: text, signature, ...act }) => ({
    ...act,
    signed: text && signature ? { text, signature } : null,
  }));
}

/** Gives the receipt that stands, which is the earlier one where another attempt had stored it. */
export async function saveReceipt(db: Db, of: 'loops' | 'landings', id: string, envelope: string): Promise<string> {
  const row = await db
    .updateTable(of)
    .set({ receipt: sql`coalesce(receipt, ${envelope})` })
    .where('id', '=', id)
    .returning('receipt')
    .executeTakeFirst();
  return row?.receipt ?? envelope;
}

export async function storedReceipt(db: Db, loopId: string): Promise<string | null> {
  return (await db.selectFrom('loops').select('receipt').where('id', '=', loopId).executeTakeFirst())?.receipt ?? null;
}
