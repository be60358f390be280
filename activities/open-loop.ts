import { ApplicationFailure } from '@temporalio/activity';
import { warn } from '../lib/ledger/events.js';
import type { Db } from '../lib/ledger/ledger.js';
import { noteStart, type LoopRecord } from '../lib/ledger/loops.js';
import { notesOf, unaskedFor } from '../lib/ledger/notes.js';
import { rubricAt } from '../lib/ledger/rubric-versions.js';
import { lockLoop } from '../lib/ledger/status.js';
import type { RubricStanding, Settings } from '../lib/loop/state.js';
import { stricterTerms, type Terms } from '../lib/loop/terms.js';
import type { Given } from '../lib/types/options.js';
import { currentLoop, currentLoopId, type Services } from './services.js';

/** A loop's settings come from the ledger. Its starter can only make them stricter. */
export async function openLoop(
  { ledger, heartbeatMs }: Services,
  asked: Partial<Terms> = {},
): Promise<{ settings: Settings; rubric: RubricStanding; rules?: number }> {
  const known = await currentLoop(ledger);
  const { id, spec, open, standing, rules } = known.awaitsStart
    ? await ledger.transaction((db) => begin(db, asked))
    : known;
  if (!open) throw ApplicationFailure.nonRetryable('This loop has already ended.');
  const { maxRounds, shipIt, waitForMs, stepTimeoutMs, ifFailing, noWriter } = spec;
  const notes = unaskedFor(await notesOf(ledger, id)).length || undefined;
  const given = spec.given && stateOfGiven(spec.given, notes);
  const settings: Settings = {
    maxRounds,
    shipIt,
    waitForMs,
    stepTimeoutMs,
    ifFailing,
    heartbeatMs,
    noWriter,
    given,
    notes,
  };
  return { settings, rubric: standing, rules };
}

/** The terms are stored, since delivery takes nothing from the workflow on trust. */
async function begin(db: Db, asked: Partial<Terms>): Promise<LoopRecord> {
  await lockLoop(db, currentLoopId());
  const loop = await currentLoop(db);
  if (!loop.awaitsStart) return loop;
  const { policy } = await rubricAt(db, loop.standing.version);
  const { terms, ignored } = stricterTerms(loop.spec, asked, { needsPerson: policy !== null });
  for (const key of ignored)
    await warn(db, loop.id, `Its workflow was started with a ${key} that it cannot have, so that stays ${terms[key]}.`);
  await noteStart(db, loop.id, { ...loop.spec, ...terms });
  return currentLoop(db);
}

function stateOfGiven({ isUnfinished }: Given, notes = 0): Settings['given'] {
  if (notes > 0) return 'sent-back';
  return isUnfinished ? 'unfinished' : 'to-judge';
}
