import { randomUUID } from 'node:crypto';
import type { Transition } from '../../workflows/loop/state.js';
import type { Note } from '../views/loop.js';
import { insertAct, settleAct } from './acts.js';
import { draftsOf, exchangesOf, latestWrites } from './drafts.js';
import type { Db } from './ledger.js';
import { ancestryOf } from './relatives.js';

/** An accepted `revise`. */
export interface StoredNote extends Note {
  /** Whether the loop began with it. */
  isFirst: boolean;
  target: string | null;
  at: Date;
  /** `noted` is one that came while the loop ran, or that it began with. */
  kind: Transition['kind'];
}

/** Oldest first. */
export async function notesOf(db: Db, loopId: string): Promise<StoredNote[]> {
  const acts = await db
    .selectFrom('acts')
    .select(['by', 'note', 'target', 'createdAt', 'change', 'arrival'])
    .where((eb) => eb.and({ loopId, kind: 'revise', accepted: true }))
    .orderBy('seq')
    .execute();
  return acts.map(({ by, note, target, createdAt, change, arrival }) => ({
    by,
    note: note ?? '',
    target,
    at: createdAt,
    kind: change?.kind ?? 'revised',
    isFirst: arrival === null,
  }));
}

/** The notes that answered no wait of the loop's. Its state counts these as `notes`. */
export function unaskedFor(notes: StoredNote[]): StoredNote[] {
  return notes.filter(({ kind }) => kind === 'noted');
}

export interface FirstNote extends Note {
  /** Set where an owner's key has signed it. */
  signed?: { text: string; signature: string | null };
}

/** Stands for the hash of a loop's given draft, where that is not known yet. */
export const GIVEN_DRAFT = 'given';

/** Gives a loop a note from its start. `draft` is the one that it sends back, if any. */
export async function addFirstNote(
  db: Db,
  loopId: string,
  { by, note, signed }: FirstNote,
  draft: string | null,
): Promise<void> {
  const request = {
    kind: 'revise',
    id: randomUUID(),
    by,
    note,
    target: draft,
    signature: signed?.signature ?? null,
  } as const;
  const act = await insertAct(db, { loopId, rubricId: null }, request);
  const trust = { verified: signed !== undefined, signedText: signed?.text };
  await settleAct(db, act, null, { accepted: true, ...trust, reason: null, transition: { kind: 'noted' } });
}

/** Gives the notes that stand against a round: those that sent its draft back, and those that its writer never had. */
export async function notesAgainst(db: Db, loopId: string): Promise<(one: { round: number; draft: string }) => Note[]> {
  const notes = await notesOf(db, loopId);
  if (notes.length === 0) return () => [];
  const writes = await latestWrites(db, loopId);
  const isAboutGiven = notes.some(({ target }) => target === GIVEN_DRAFT);
  const given = isAboutGiven ? (await draftsOf(db, loopId)).find(({ round }) => round === 1)?.draft : undefined;
  return ({ round, draft }) => {
    const neverHad = unaskedFor(notes).slice(writes.get(round)?.notesHad ?? Infinity);
    const sentBack = ({ kind, target }: StoredNote): boolean =>
      (target === GIVEN_DRAFT ? given : target) === draft && ['noted', 'revised'].includes(kind);
    return notes.filter((one) => sentBack(one) || neverHad.includes(one)).map(({ by, note }) => ({ by, note }));
  };
}

/** Something that a person has said since the task. `question` is the writer's, where it answers one. */
export interface Wish {
  note: string;
  question: string | null;
}

/** Of a loop, and of all whose drafts it goes back to, oldest first. `before` leaves later ones out. */
export async function wishesOf(db: Db, loopId: string, before?: Date): Promise<Wish[]> {
  const wishes: Wish[] = [];
  for (const id of await ancestryOf(db, loopId)) {
    const questions = (await exchangesOf(db, id)).filter(({ kind }) => kind === 'asked');
    const notes = (await notesOf(db, id)).filter((one) => !before || one.at < before);
    for (const { note } of notes) {
      const at = questions.findIndex(({ answer }) => answer === note.trim());
      const question = at === -1 ? null : (questions.splice(at, 1)[0]?.said ?? null);
      // A note that no writer had is handed to the next loop, and so stands twice.
      const isKnown = question === null && wishes.some((wish) => wish.note === note);
      if (!isKnown) wishes.push({ note, question });
    }
  }
  return wishes;
}
