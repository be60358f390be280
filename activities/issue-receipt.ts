import { messageOf } from '../lib/common/errors.js';
import { unwatched } from '../lib/common/waits.js';
import { historyOf } from '../lib/git/history.js';
import { receiptOfRound, saveReceipt } from '../lib/ledger/deliveries.js';
import { draftsOf } from '../lib/ledger/drafts.js';
import { warn } from '../lib/ledger/events.js';
import { loopOf, type LoopRecord } from '../lib/ledger/loops.js';
import { chainOf } from '../lib/ledger/relatives.js';
import { treesBetween } from '../lib/receipts/between.js';
import { seal } from '../lib/receipts/envelope.js';
import { receiptKey } from '../lib/receipts/key.js';
import { addNotes } from '../lib/receipts/notes.js';
import { type LoopReceipt, statementOf } from '../lib/views/receipt.js';
import type { Services } from './services.js';
import { treeToStore } from './tree-to-store.js';

const GIT_MS = 120_000;

export interface Result {
  round: number;
  outcome: LoopReceipt['outcome'];
  /** As git stores it. */
  tree: string;
  /** Null where no commit is known to have that tree. */
  commit: string | null;
}

/** Signs what became of a draft, and leaves that in the repository. The work stands without it, so it only warns. */
export async function issueReceipt({ ledger, disk, env }: Services, loop: LoopRecord, result: Result): Promise<void> {
  const { source } = loop.spec;
  if (source.kind !== 'repo') return;
  const { round, outcome, tree, commit } = result;
  const receipt = await receiptOfRound(ledger, loop, round, outcome);
  try {
    const below = loop.spec.contract.given?.onTopOf;
    const between = below
      ? await treesBetween(await historyOf(disk, source, [below]), { base: source.commit, commit: below, tree })
      : undefined;
    const earlier = await Promise.all((await chainOf(ledger, loop.id)).slice(0, -1).map((id) => loopOf(ledger, id)));
    const follows = earlier.flatMap((one) => (one.status === 'approved' && one.branch ? (one.commit ?? []) : []));
    const statement = statementOf(tree, { ...receipt, between, ...(follows.length > 0 && { follows }) });
    const line = await saveReceipt(ledger, 'loops', loop.id, await seal(statement, await receiptKey(disk.home, env)));
    await addNotes(disk, source, [{ object: commit ?? tree, line }]);
  } catch (error) {
    await warn(ledger, loop.id, noReceipt(error));
  }
}

/** A review that has found fault delivers nothing, and gets a receipt that says so. */
export async function issueRefusal(services: Services, loop: LoopRecord, round: number): Promise<void> {
  const { source, contract } = loop.spec;
  const { given, delivery } = contract;
  const draft = (await draftsOf(services.ledger, loop.id)).find((one) => one.round === round);
  if (delivery.kind !== 'receipt' || source.kind !== 'repo' || !draft) return;
  try {
    const { tree } = await treeToStore(services, loop, draft, unwatched(AbortSignal.timeout(GIT_MS)));
    const commit = given?.isCommitted ? given.onTopOf : null;
    await issueReceipt(services, loop, { round, outcome: 'escalated', tree, commit });
  } catch (error) {
    await warn(services.ledger, loop.id, noReceipt(error));
  }
}

function noReceipt(error: unknown): string {
  return `The repository has no receipt of this loop. ${messageOf(error)}`;
}
