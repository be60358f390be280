import { ApplicationFailure } from '@temporalio/activity';
import { notesOf, unaskedFor } from '../lib/ledger/notes.js';
import type { RubricStanding, Settings } from '../lib/loop/state.js';
import type { Given } from '../lib/types/options.js';
import { currentLoop, type Services } from './services.js';

/** A loop's settings come from the ledger, whatever its workflow was started with. */
export async function openLoop({
  ledger,
  heartbeatMs,
}: Services): Promise<{ settings: Settings; rubric: RubricStanding; rules?: number }> {
  const { id, spec, open, standing, rules } = await currentLoop(ledger);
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

function stateOfGiven({ isUnfinished }: Given, notes = 0): Settings['given'] {
  if (notes > 0) return 'sent-back';
  return isUnfinished ? 'unfinished' : 'to-judge';
}
