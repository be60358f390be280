import type { DraftSummary } from '../../../workflows/loop/state.js';
import { standingIn } from '../../judging/verdicts/defects.js';
import { summarize } from '../../judging/verdicts/summarize.js';
import type { ActResult, StoredAct } from '../../ledger/acts.js';
import { acceptDismissal } from '../../ledger/dismissals.js';
import type { Db } from '../../ledger/ledger.js';
import type { LoopRecord } from '../../ledger/loops.js';
import { rubricAt } from '../../ledger/rubric-versions.js';
import { judgedDrafts } from '../../ledger/state.js';
import { findingsAgainst } from '../../views/rounds.js';
import { placedText } from '../../views/wording.js';
import { checkSender } from './owners.js';
import { signedText } from './signature.js';

/** Dismisses the finding that an owner's act names. Gives how each draft then stands, or why it cannot be done. */
export async function dismiss(
  db: Db,
  loop: LoopRecord,
  { seq, target, note }: StoredAct,
): Promise<DraftSummary[] | string> {
  if (!note?.trim()) return 'a note must say why the finding does not count';
  const drafts = await judgedDrafts(db, loop);
  const finding = drafts.flatMap(findingsAgainst).findLast(({ id }) => id === target);
  if (finding && finding.kind !== 'item')
    return "only a reviewer's finding can be dismissed, and never a check or a rule of the policy";
  if (
    !finding ||
    !drafts.some(({ verdicts }) => standingIn(verdicts.review).some(({ defect }) => defect.id === target))
  )
    return `no blocking finding has the id ${JSON.stringify(target)}. \`countersign status ${loop.id}\` gives each one's id.`;

  await acceptDismissal(
    db,
    seq,
    placedText({ file: finding.file ?? null, line: finding.line ?? null, text: finding.text }),
  );
  const now = await judgedDrafts(db, loop);
  return now.map(({ draft, rubric, verdicts, dropped }) => summarize(draft, rubric, verdicts, dropped));
}

/** An escalated loop that has closed, as a review does at once, has no workflow. The dismissal serves its continuation. */
export async function dismissInClosedLoop(db: Db, loop: LoopRecord, act: StoredAct): Promise<ActResult> {
  const subject = { loopId: loop.id };
  const { owners } = await rubricAt(db, loop.standing.version);
  const { verified, refusal } = await checkSender(owners, act, subject, true);
  const outcome = refusal ?? (await dismiss(db, loop, act));
  if (typeof outcome === 'string') return { accepted: false, verified, reason: outcome };
  return { accepted: true, verified, reason: null, signedText: verified ? signedText(act, subject) : undefined };
}
