import { ApplicationFailure } from '@temporalio/activity';
import type { RubricStanding, Settings } from '../lib/loop/state.js';
import { currentLoop, type Services } from './services.js';

/** A loop's settings come from the ledger, whatever its workflow was started with. */
export async function openLoop({
  ledger,
  heartbeatMs,
}: Services): Promise<{ settings: Settings; rubric: RubricStanding; rules?: number }> {
  const { spec, open, standing, rules } = await currentLoop(ledger);
  if (!open) throw ApplicationFailure.nonRetryable('This loop has already ended.');
  const { maxRounds, shipIt, waitForMs, stepTimeoutMs, ifFailing } = spec;
  return { settings: { maxRounds, shipIt, waitForMs, stepTimeoutMs, ifFailing, heartbeatMs }, rubric: standing, rules };
}
