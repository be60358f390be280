import type { Delivered } from '../views/commit.js';
import type { Act } from '../views/loop.js';
import { messageOfShip } from './acts.js';
import { type Draft, findWrite, ignoredIn } from './drafts.js';
import type { Db } from './ledger.js';
import type { LoopRecord } from './loops.js';
import { notesOf } from './notes.js';
import { guardedChangesOf, requestsOf } from './requests.js';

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
    ignored: await ignoredIn(db, id, round),
  };
}

/** The guarded paths that a draft changes with an owner's leave. */
export async function allowedIn(db: Db, loopId: string, { changes }: Pick<Draft, 'changes'>): Promise<string[]> {
  const granted = (await requestsOf(db, loopId)).filter(({ answer }) => answer === 'allowed').flatMap(guardedChangesOf);
  return changes.map(({ path }) => path).filter((path) => granted.some((one) => one.path === path));
}
