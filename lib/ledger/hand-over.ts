import { InputError } from '../common/errors.js';
import { findingsOf } from '../judging/verdicts/findings.js';
import { haveSameReviewers, type Judging } from '../spec/spec.js';
import { draftsOf } from './drafts.js';
import type { Db } from './ledger.js';
import { lockLoop, loopOf, type LoopRecord } from './loops.js';
import { addFirstNote, type FirstNote, notesAgainst, notesOf, unaskedFor } from './notes.js';
import { chainOf, openContinuationOf, relativesOf } from './relatives.js';
import { inheritAllowed } from './requests.js';
import { noteCanceller, recordPrProblem, requestCancel, updateStepsAfter } from './status.js';
import { inheritAnswers } from './unfinished-reviews.js';
import { afterDismissals, reviewedDrafts, saveVerdict, verdictsAsGiven } from './verdicts.js';

export interface HandOver {
  from: LoopRecord;
  to: string;
  /** The old loop's round that the new one starts from. Null where it starts from the base. */
  round: number | null;
  /** Who continues it. */
  by: string;
  note: FirstNote | null;
}

/** Gives a new loop what people have said in the one that it continues, and closes that one. */
export async function handOver(db: Db, { from, to, by, round, note }: HandOver): Promise<void> {
  await lockLoop(db, from.id);
  const rival = await openContinuationOf(db, from.id, to);
  if (rival)
    throw new InputError(
      `${from.id} already goes on as ${rival}. Follow that with \`countersign wait ${rival}\`, or cancel it first.`,
    );

  const draft = (await draftsOf(db, from.id)).find((one) => one.round === round);
  if (round === null) for (const one of unaskedFor(await notesOf(db, from.id))) await addFirstNote(db, to, one, null);
  if (note) await addFirstNote(db, to, note, draft?.draft ?? null);
  await inheritAllowed(db, from.id, to);
  // The new loop has taken that over.
  await recordPrProblem(db, from.id, null);
  const [root = from.id] = await chainOf(db, from.id);
  await updateStepsAfter(db, root);

  if (!from.open) return;
  await noteCanceller(db, from.id, by);
  await requestCancel(db, from.id);
}

/** A draft that was sent back is still that in any loop which starts from it. */
export async function passOnNotes(db: Db, from: string, round: number, to: string): Promise<void> {
  const draft = (await draftsOf(db, from)).find((one) => one.round === round)?.draft ?? null;
  const standing = (await notesAgainst(db, from))({ round, draft: draft ?? '' });
  for (const note of standing) await addFirstNote(db, to, note, draft);
}

/** Copies the same reviewers' failing verdicts from the relatives of `from`, so that starting anew gets no second opinion. */
export async function inheritFailures(db: Db, from: string, to: Judging & { id: string }): Promise<void> {
  for (const other of await relativesOf(db, from)) {
    const { spec } = await loopOf(db, other);
    if (other !== to.id && haveSameReviewers({ spec, rubric: to.rubric }, to)) await keepFailures(db, other, to.id);
  }
}

/** Copies failing reviews to a new loop. Its writer needs the findings, and the same draft must not get a second chance. */
async function keepFailures(db: Db, from: string, to: string): Promise<void> {
  await inheritAnswers(db, from, to);
  for (const about of await reviewedDrafts(db, from)) {
    const [verdicts = {}] = await verdictsAsGiven(db, from, [about]);
    // A draft whose findings have all been dismissed is reviewed anew, with the proofs that later drafts were given.
    const [standing = {}] = await afterDismissals(db, to, [verdicts]);
    for (const judge of ['review', 'policy'] as const) {
      const verdict = verdicts[judge];
      const hasFailed = findingsOf({ [judge]: standing[judge] }).some(({ blocking }) => blocking);
      if (verdict && hasFailed) await saveVerdict(db, { ...about, loopId: to }, judge, verdict);
    }
  }
}
