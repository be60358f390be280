import type { Db } from '../ledger/ledger.js';
import { viewLoop } from '../ledger/view.js';
import { type Accepted, type Conditions, whatNow, wouldBeOverridden } from '../loop/actions.js';
import type { LoopState } from '../loop/state.js';
import { obstaclesKey } from '../views/obstacles.js';

/** Why an act that the loop could take would do something else than its sender meant. Null where it would not. */
export async function whyNotAsMeant(
  db: Db,
  { id, state }: { id: string; state: LoopState },
  { name, target }: Accepted,
  { does, question, ifApproved, obstacles }: Conditions,
): Promise<string | null> {
  // A note for a running loop sends its draft back, also where that has come to wait meanwhile.
  const isAsMeant = does === undefined || does === name || (does === 'note' && name === 'send-back');
  if (!isAsMeant) return `the loop has moved on, and this would now mean something else. ${whatNow(id, state)}`;
  if (question !== undefined && (await viewLoop(db, id, null))?.request?.reason !== question)
    return `that has been answered, and the writer no longer asks it. ${whatNow(id, state)}`;
  if (!ifApproved && obstacles === undefined) return null;

  const loop = await viewLoop(db, id, null);
  const round = loop?.rounds.findLast(({ draft }) => draft === target);
  if (round && loop?.approvableRounds.includes(round.n)) return null;
  if (ifApproved || !round) return wouldBeOverridden(id);
  return obstaclesKey(round) === obstacles
    ? null
    : `more is known of this draft than was read. See \`countersign status ${id}\`.`;
}
