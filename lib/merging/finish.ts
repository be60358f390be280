import { messageOf } from '../common/errors.js';
import { git } from '../git/git.js';
import { historyOf } from '../git/history.js';
import { receiptOfRound, saveReceipt } from '../ledger/deliveries.js';
import type { LandingRecord } from '../ledger/landings.js';
import type { Db } from '../ledger/ledger.js';
import { loopOf } from '../ledger/loops.js';
import { treesBetween } from '../receipts/between.js';
import { seal } from '../receipts/envelope.js';
import { receiptKey } from '../receipts/key.js';
import { addNotes } from '../receipts/notes.js';
import { type LandingReceipt, type LoopReceipt, statementOf } from '../views/receipt.js';
import { createRef, moveTarget } from './refs.js';
import type { MergeContext } from './stack.js';

/** Makes the branch and its receipt, and moves the target where that was asked for. It is safe to do twice. */
export async function publishLanding(
  context: MergeContext,
  env: NodeJS.ProcessEnv,
  landing: LandingRecord,
): Promise<Pick<LandingRecord, 'movedTarget' | 'warnings'>> {
  const { db, disk, repository, signal } = context;
  const { id, spec, head, landed, gates } = landing;
  if (landed.length === 0) return { movedTarget: false, warnings: [] };

  const history = { ...(await historyOf(disk, repository, [spec.tip])), signal };
  await createRef(history, repository, `refs/heads/${spec.branch}`, head);
  const warnings = gates.length === 0 ? [`${spec.onto} had all of that already, so no gate was run.`] : [];
  try {
    if (gates.length > 0) {
      const tree = await git(['rev-parse', `${head}^{tree}`], history);
      const between = await treesBetween(history, { base: spec.tip, commit: head, tree });
      const statement = statementOf(tree, { ...(await receiptOf(db, landing)), between });
      const line = await saveReceipt(db, 'landings', id, await seal(statement, await receiptKey(disk.home, env)));
      await addNotes(disk, repository, [{ object: head, line }]);
    }
  } catch (error) {
    warnings.push(`The repository has no receipt of this landing. ${messageOf(error)}`);
  }

  const refusal = spec.update
    ? await moveTarget(history, repository, { branch: spec.onto, from: spec.tip, to: head })
    : null;
  if (refusal) warnings.push(`${spec.onto} was not moved. ${refusal}`);
  return { movedTarget: spec.update && refusal === null, warnings };
}

async function receiptOf(db: Db, landing: LandingRecord): Promise<LandingReceipt> {
  const { id, spec } = landing;
  const ofLoop = async (loopId: string): Promise<LoopReceipt> => {
    const loop = await loopOf(db, loopId);
    return receiptOfRound(db, loop, loop.resultRound ?? 0, loop.status === 'approved' ? 'approved' : 'overridden');
  };
  const gates = await Promise.all(landing.gates.map(ofLoop));
  const parts = await Promise.all(landing.landed.map(({ judgedBy }) => ofLoop(judgedBy)));
  const [rubric = null, ...others] = new Set([...gates, ...parts].map((one) => one.rubric));
  const outcome = parts.every((part) => part.outcome === 'approved') ? 'approved' : 'overridden';
  return { kind: 'landing', id, base: spec.tip, outcome, rubric: others.length === 0 ? rubric : null, gates, parts };
}
