import { CancellationScope } from '@temporalio/workflow';
import { agents } from './activities.js';
import type { Decision } from './loop/decide.js';
import type { LoopState } from './loop/state.js';
import { describeStep } from './loop/story.js';

/** A review that runs beside the gate, since the writer's own `check` has passed. It decides nothing, and may fail. */
export class EarlyReview {
  private readonly scope = new CancellationScope();
  readonly finished: Promise<unknown>;

  constructor(
    state: LoopState,
    private readonly round: number,
  ) {
    const summary = `${describeStep(state, { kind: 'judge', judge: 'review', round })}, beside the checks`;
    const { reviewEarly } = agents(summary, state.settings, { retry: { maximumAttempts: 1 } });
    this.finished = this.scope.run(() => reviewEarly({ round, version: state.rubric.version })).catch(() => undefined);
  }

  /** Whether the loop is still on its way to the review that this one is for. */
  isWantedFor(next: Decision): boolean {
    return next.kind === 'judge' && next.round === this.round;
  }

  cancel(): void {
    this.scope.cancel();
  }
}
