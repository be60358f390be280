import { isDeepStrictEqual } from 'node:util';
import { sortWrite } from '../lib/judges/sort-write.js';
import { findWrite, withContent, type Write } from '../lib/ledger/drafts.js';
import { notesOf, unaskedFor } from '../lib/ledger/notes.js';
import { permissionsOf, requestsOf } from '../lib/ledger/requests.js';
import { judgedDrafts } from '../lib/ledger/state.js';
import type { Transition } from '../lib/loop/state.js';
import { startOfWrite } from '../lib/sessions/unfinished.js';
import { attempt, type StepInput } from './attempt.js';
import { runWriter } from './run-writer.js';
import type { Services } from './services.js';
import { storeDraft } from './store-draft.js';
import { storeWrite } from './store-write.js';

/** The writer edits the last round's draft. What it leaves is stored raw: the gate sorts it by kind of path. */
export function write(services: Services, input: StepInput): Promise<Transition> {
  const { ledger } = services;
  return attempt(services, 'write', input, async (current) => {
    const { loop, round } = current;
    const stored = await findWrite(ledger, loop.id, round);
    if (stored && stored.answer === null) return written(round, stored);

    const harness = await current.harness();
    const requests = await requestsOf(ledger, loop.id);
    const earlier = (await judgedDrafts(ledger, loop)).slice(0, round);
    const last = startOfWrite(round, null, earlier.at(-1), requests);
    const start = await withContent(ledger, loop.id, startOfWrite(round, stored, earlier.at(-1), requests));
    const n = stored ? stored.n + 1 : 0;
    // Counted before the prompt is made, so that a note which comes in between is not taken for one that it had.
    const notesHad = unaskedFor(await notesOf(ledger, loop.id)).length;
    const made = await runWriter(current, { harness, n, notesHad, start, earlier, requests });

    // No gate follows, so the files are made a draft here, for people to see.
    if (made.ending === 'gave-up' && !isDeepStrictEqual(made.changes.files, last)) {
      const { kept, dropped } = sortWrite(harness, made.changes, permissionsOf(loop.spec, requests));
      await storeDraft(current, harness, kept, dropped, null);
    }
    await storeWrite(current, n, made);
    return written(round, made);
  });
}

function written(round: number, { ending, notesHad }: Pick<Write, 'ending' | 'notesHad'>): Transition {
  return {
    kind: 'written',
    round,
    gaveUp: ending === 'gave-up',
    ...(notesHad > 0 ? { notesHad } : {}),
    ...(ending === 'budget' ? { outOfBudget: true } : {}),
  };
}
