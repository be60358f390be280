import { CancellationScope, continueAsNew, defineQuery, setHandler, workflowInfo } from '@temporalio/workflow';
import type { Opened } from '../activities/bookkeeping.js';
import { control } from './activities.js';
import type { EarlyReview } from './early-review.js';
import { isHistoryFlooded, isHistoryLong } from './history.js';
import { ACTS_PER_BATCH, Inbox } from './inbox.js';
import { decide, type Decision } from './loop/decide.js';
import { STATUS_QUERY } from './loop/names.js';
import type { QueuedAct } from './loop/signals.js';
import { apply, type LoopState, type Transition } from './loop/state.js';
import { describeActs } from './loop/story.js';
import type { Terms } from './loop/terms.js';
import { answerQuery, show } from './show.js';

export interface LoopInput extends Terms {
  /** What the last run of the workflow handed to this one. */
  carried?: Opened & { acts: QueuedAct[] };
}

/** Opens a loop, or takes it up where its last run left it. */
export function withRun<T>(input: LoopInput, work: (run: Run) => Promise<T>): Promise<T> {
  const carried = workflowInfo().continuedFromExecutionRunId ? input.carried : undefined;
  const inbox = new Inbox(carried?.acts ?? []);
  // A wake-up may have been left behind with the last run.
  if (carried) inbox.woken = true;
  // A cancellation enters through the inbox like any act, so it can never cut a delivery short.
  return CancellationScope.nonCancellable(async () => {
    const { state, wait } = carried ?? (await readFromLedger(input));
    return work(new Run(input, inbox, state, wait));
  });
}

/** The starter's terms bind where they are stricter than the ledger's. A starter may have given none. */
function readFromLedger(input: Partial<Terms> | null): Promise<Opened> {
  const { maxRounds, shipIt } = input ?? {};
  return control('Read the loop from the ledger').openLoop({ maxRounds, shipIt });
}

/** The state of one run of the workflow, and the one place where acts change it. */
export class Run {
  /** Whether the ledger has been told of the present wait. */
  announced = false;
  /** A step that was cancelled and may not have stopped yet. */
  abandoned: Promise<unknown> = Promise.resolve();
  earlyReview: EarlyReview | null = null;

  constructor(
    private readonly input: LoopInput,
    readonly inbox: Inbox,
    public state: LoopState,
    public wait: Opened['wait'],
  ) {
    setHandler(defineQuery(STATUS_QUERY), () => answerQuery(workflowInfo().workflowId, this.state));
  }

  apply(transition: Transition): void {
    this.state = apply(this.state, transition);
    this.announced = false;
  }

  /** Takes the acts that have come, and gives the next thing to do. A long history starts afresh here. */
  async decideNext(): Promise<Decision> {
    for (;;) {
      await this.takeActs();
      const next = decide(this.state);
      if (!this.earlyReview?.isWantedFor(next)) this.dropEarlyReview();
      if (next.kind === 'end') return next;
      // What is left of the queue has to fit in the next run's input.
      const isQueueShort = this.inbox.acts.length <= ACTS_PER_BATCH;
      if (isHistoryLong() && isQueueShort) return this.continueAsNew();
      if (!isHistoryFlooded()) return next;
    }
  }

  /** Has each queued act verified, ruled on and recorded, and applies those that were accepted. */
  async takeActs(): Promise<void> {
    const { inbox } = this;
    if (inbox.hasMail()) {
      if (inbox.woken) this.announced = false;
      const acts = inbox.take();
      const transitions = await control(describeActs(acts)).takeActs({ state: this.state, acts });
      for (const transition of transitions) this.apply(transition);
    }
    if (inbox.cancelled && !this.state.outcome) this.apply({ kind: 'ended', outcome: { status: 'cancelled' } });
    show(this.state);
  }

  private dropEarlyReview(): void {
    if (!this.earlyReview) return;
    this.earlyReview.cancel();
    this.abandoned = Promise.all([this.abandoned, this.earlyReview.finished]);
    this.earlyReview = null;
  }

  private async continueAsNew(): Promise<never> {
    this.dropEarlyReview();
    await this.abandoned;
    // More may have come while the step stopped.
    while (this.inbox.acts.length > ACTS_PER_BATCH) await this.takeActs();
    // A request to cancel does not pass to the next run.
    if (this.inbox.cancelled) await this.takeActs();
    const carried = { state: this.state, acts: this.inbox.acts, wait: this.wait };
    return continueAsNew({ ...this.input, carried });
  }
}
