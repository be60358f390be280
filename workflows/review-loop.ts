import { CancellationScope, continueAsNew, workflowInfo } from '@temporalio/workflow';
import { decide } from '../lib/loop/decide.js';
import type { Outcome } from '../lib/loop/state.js';
import type { ShipMode } from '../lib/types/options.js';
import { end } from './end.js';
import { Inbox } from './inbox.js';
import { type Carried, Run } from './run.js';
import { runStep } from './run-step.js';
import { waitFor } from './wait-for.js';

/** `maxRounds` and `shipIt` are here to be read in the UI. What binds is the ledger's copy, since anyone can start a workflow. */
export interface LoopInput {
  maxRounds: number;
  shipIt: ShipMode;
  carried?: Carried;
}

/** Write, judge, decide, perhaps wait. The rule itself is `decide`. */
export function reviewLoop(input: LoopInput): Promise<Outcome> {
  const carried = workflowInfo().continuedFromExecutionRunId ? input.carried : undefined;
  const inbox = new Inbox(carried?.acts ?? []);
  // A cancellation enters through the inbox like any act, so it can never cut a delivery short.
  return CancellationScope.nonCancellable(async () => {
    const run = await Run.open(inbox, carried);
    for (;;) {
      await run.takeActs();
      const next = decide(run.state);
      if (next.kind === 'end') return end(run, next.outcome);

      if (run.shouldContinueAsNew()) await continueAsNew<typeof reviewLoop>({ ...input, carried: await run.carry() });
      else if (run.isOverlong()) continue;
      else if (next.kind === 'escalate') run.apply({ kind: 'escalated', reason: next.reason });
      else if (next.kind === 'wait') await waitFor(run, next.reason);
      else await runStep(run, next);
    }
  });
}
