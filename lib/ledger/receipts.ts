import { sha256 } from '../sha256.js';
import { agentText, reviewersOf } from '../types/options.js';
import { type Agent, type LoopReceipt, type ReceiptAct, receiptOf } from '../views/receipt.js';
import { chainOf } from './chain.js';
import type { Db } from './ledger.js';
import type { LoopRecord } from './loops.js';
import { judgedDrafts } from './view.js';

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
  const ofReview = spec.merge ? 'gate' : 'review';
  const kind = spec.noWriter ? ofReview : 'delivery';
  const acts = await acceptedActs(db, chain);
  // A receipt is public, and a command's text may hold a secret.
  const reviewers = named.map((agent) => sha256(agentText(agent)));
  return receiptOf({ reviewers, kind, id, base: spec.source.commit, outcome, spec, draft, sandbox, agents, acts });
}

/** A verdict may come from an earlier round, or an earlier loop, that had the same draft. */
async function modelsOn(db: Db, loopIds: string[], draft: string, role: string): Promise<string[]> {
  const sql = `SELECT DISTINCT model FROM calls JOIN drafts USING (loop_id, round)
               WHERE loop_id = ANY($1) AND draft = $2 AND role = $3 AND model <> 'command' ORDER BY model`;
  return (await db.query<{ model: string }>(sql, [loopIds, draft, role])).map(({ model }) => model);
}

/** Not those on the rubric, whose notes may speak of its policy. */
function acceptedActs(db: Db, loopIds: string[]): Promise<ReceiptAct[]> {
  const sql = `SELECT kind, by, target, CASE WHEN signed_text IS NOT NULL
                 THEN json_build_object('text', signed_text, 'signature', signature) END AS signed
               FROM acts WHERE loop_id = ANY($1) AND accepted AND rubric_id IS NULL ORDER BY seq`;
  return db.query<ReceiptAct>(sql, [loopIds]);
}

/** Gives the receipt that stands, which is the earlier one where another attempt had stored it. */
export async function saveReceipt(db: Db, loopId: string, envelope: string): Promise<string> {
  const sql = 'UPDATE loops SET receipt = coalesce(receipt, $2) WHERE id = $1 RETURNING receipt';
  return (await db.query<{ receipt: string }>(sql, [loopId, envelope]))[0]?.receipt ?? envelope;
}

export async function storedReceipt(db: Db, loopId: string): Promise<string | null> {
  const [row] = await db.query<{ receipt: string | null }>('SELECT receipt FROM loops WHERE id = $1', [loopId]);
  return row?.receipt ?? null;
}
