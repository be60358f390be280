import type { LoopResult } from './loop/terms.js';
import { runStep } from './run-step.js';
import { type LoopInput, withRun } from './run.js';
import { end, waitFor } from './wait-for.js';

/** Write, judge, decide, perhaps wait. The rule itself is `decide`. */
export function reviewLoop(input: LoopInput): Promise<LoopResult> {
  return withRun(input, async (run) => {
    for (;;) {
      const next = await run.decideNext();
      switch (next.kind) {
        case 'write':
        case 'judge':
        case 'split':
        case 'deliver':
          await runStep(run, next);
          break;
        case 'wait':
          await waitFor(run, next);
          break;
        case 'escalate':
          run.apply({ kind: 'escalated', reason: next.reason });
          break;
        case 'end':
          return end(run, next.outcome);
      }
    }
  });
}
