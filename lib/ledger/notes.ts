import { randomUUID } from 'node:crypto';
import { type ActRequest, IN_ADVANCE } from '../../workflows/loop/signals.js';
import type { Transition } from '../../workflows/loop/state.js';
import type { Note } from '../views/loop.js';
import { insertAct, settleAct } from './acts.js';
import { draftsOf, exchangesOf, latestWrites } from './drafts.js';
import { anyOf, type Db } from './ledger.js';
import { ancestryIds, ancestryOf } from './relatives.js';

/** An accepted `revise`. */
export interface StoredNote extends Note {
  /** Whether the loop began with it. */
  isFirst: boolean;
  target: string | null;
  at: Date;
  /** `noted` is one that came while the loop ran, or that it began with. */
  kind: Transition['kind'];
  question?: FirstNote['question'];
}

/** Oldest first. */
export async function notesOf(db: Db, loopId: string): Promise<StoredNote[]> {
  const acts = await db
    .selectFrom('acts')
    .select(['by', 'note', 'target', 'createdAt', 'change', 'arrival', 'conditions'])
    .where((eb) => eb.and({ loopId, kind: 'revise', accepted: true }))
    .orderBy('seq')
    .execute();
  return acts.map(({ by, note, target, createdAt, change, arrival, conditions }) => ({
    by,
    note: note ?? '',
    target,
    at: createdAt,
    kind: change?.kind ?? 'revised',
    isFirst: arrival === null,
    question: arrival === null ? conditions?.question : undefined,
  }));
}

/** The notes that answered no wait of the loop's. Its state counts these as `notes`. */
export function unaskedFor(notes: StoredNote[]): StoredNote[] {
  return notes.filter(({ kind }) => kind === 'noted');
}

export interface FirstNote extends Note {
  /** Set where an owner's key has signed it. */
  signed?: { text: string; signature: string | null };
  /** The writer's, where it answers one of the loop before. */
  question?: string;
}

/** Stands for the hash of a loop's given draft, where that is not known yet. */
export const GIVEN_DRAFT = 'given';

/** Gives a loop a note from its start. `draft` is the one that it sends back, if any. */
export function addFirstNote(db: Db, loopId: string, note: FirstNote, draft: string | null): Promise<void> {
  return addFirstAct(db, loopId, { ...note, kind: 'revise', target: draft }, { kind: 'noted' });
}

export function addAllowInAdvance(db: Db, loopId: string, said: FirstNote): Promise<void> {
  return addFirstAct(db, loopId, { ...said, kind: 'allow', target: IN_ADVANCE });
}

export function allowInAdvanceOf(
  db: Db,
  loopId: string,
): Promise<{ by: string; signedText: string | null; signature: string | null } | undefined> {
  return db
    .selectFrom('acts')
    .select(['by', 'signedText', 'signature'])
    .where((eb) => eb.and({ loopId, kind: 'allow', target: IN_ADVANCE, accepted: true }))
    .executeTakeFirst();
}

async function addFirstAct(
  db: Db,
  loopId: string,
  { signed, question, ...said }: FirstNote & Pick<ActRequest, 'kind' | 'target'>,
  transition?: Transition,
): Promise<void> {
  const conditions = question === undefined ? undefined : { question };
  const request = { ...said, id: randomUUID(), signature: signed?.signature ?? null, conditions };
  const act = await insertAct(db, { loopId, rubricId: null }, request);
  const trust = { verified: signed !== undefined, signedText: signed?.text };
  await settleAct(db, act, null, { accepted: true, ...trust, reason: null, transition });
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
  for (const id of await ancestorsWithNotes(db, loopId)) {
    const questions = (await exchangesOf(db, id)).filter(({ kind }) => kind === 'asked');
    const notes = (await notesOf(db, id)).filter((one) => !before || one.at < before);
    for (const { note, question: earlier = null } of notes) {
      const at = questions.findIndex(({ answer }) => answer === note.trim());
      const question = at === -1 ? earlier : (questions.splice(at, 1)[0]?.said ?? null);
      // A note that no writer had is handed to the next loop, and so stands twice.
      const isKnown =
        at === -1 && wishes.some((wish) => wish.note === note && (question === null || wish.question === question));
      if (!isKnown) wishes.push({ note, question });
    }
  }
  return wishes;
}

/** Oldest first. Most loops have none. */
async function ancestorsWithNotes(db: Db, loopId: string): Promise<string[]> {
  const noted = await db
    .selectFrom('acts')
    .select('loopId')
    .where('loopId', '=', anyOf(ancestryIds(loopId)))
    .where((eb) => eb.and({ kind: 'revise', accepted: true }))
    .execute();
  const ids = new Set(noted.map((act) => act.loopId));
  return ids.size > 0 ? (await ancestryOf(db, loopId)).filter((id) => ids.has(id)) : [];
}
