import { defineQuery, setHandler, workflowInfo } from '@temporalio/workflow';
import { plural } from '../lib/common/text.js';
import type { QueuedAct } from '../lib/loop/acts.js';
import type { Wait } from '../lib/loop/decide.js';
import { STATUS_QUERY } from '../lib/loop/names.js';
import { apply, type Transition, initialState, type LoopState } from '../lib/loop/state.js';
import { control } from './activities.js';
import type { Inbox } from './inbox.js';
import { show, statusOf } from './show.js';

/** What one run of the workflow hands to the next. */
export interface Carried {
  state: LoopState;
  acts: QueuedAct[];
  wait: Run['wait'];
}

const ACTS_PER_BATCH = 100;
/** Temporal's own limits are 51,200 events and 10,000 signals, but a busy worker must replay a history within 10 s. */
const HISTORY_EVENTS = { enough: 1000, tooMany: 2000 };

/** The state of one run of the workflow, and the one place where acts change it. */
export class Run {
  readonly id = workflowInfo().workflowId;
  /** Whether the ledger has been told of the present wait. */
  announced = false;
  /** A step that was cancelled and may not have stopped yet. */
  abandoned: Promise<unknown> = Promise.resolve();

  private constructor(
    readonly inbox: Inbox,
    public state: LoopState,
    public wait: { reason: Wait['reason']; sinceMs: number } | null,
  ) {
    setHandler(defineQuery(STATUS_QUERY), () => statusOf(this.id, this.state));
  }

  static async open(inbox: Inbox, carried: Carried | undefined): Promise<Run> {
    if (carried) {
      // A wake-up may have been left behind with the last run.
      inbox.woken = true;
      return new Run(inbox, carried.state, carried.wait);
    }
    const { settings, rubric } = await control('Read the loop from the ledger').openLoop();
    return new Run(inbox, initialState(settings, rubric), null);
  }

  apply(change: Transition): void {
    this.state = apply(this.state, change);
    this.announced = false;
  }

  /** Has each queued act verified, ruled on and recorded, and applies those that were accepted. */
  async takeActs(): Promise<void> {
    const { inbox } = this;
    // One batch at a time: a flood of signals must hold up neither the loop nor its fresh start.
    if (inbox.hasMail()) {
      const acts = inbox.acts.splice(0, ACTS_PER_BATCH);
      if (inbox.woken) this.announced = false;
      inbox.woken = false;
      const what = acts.length === 1 ? `the act "${acts[0]?.kind}"` : plural(acts.length, 'act');
      const summary = acts.length > 0 ? `Verify ${what}` : 'Look up the rubric';
      for (const change of await control(summary).takeActs({ state: this.state, acts })) this.apply(change);
    }
    if (inbox.cancelled && !this.state.outcome) this.apply({ kind: 'ended', outcome: { status: 'cancelled' } });
    show(this.state);
  }

  /** Not before the queue is short, since what is left of it has to fit in the next run's input. */
  shouldContinueAsNew(): boolean {
    const { continueAsNewSuggested, historyLength } = workflowInfo();
    return (
      (continueAsNewSuggested || historyLength > HISTORY_EVENTS.enough) && this.inbox.acts.length <= ACTS_PER_BATCH
    );
  }

  /** Only a flood of signals gets here. The run then gives up its step and only takes acts; the next run goes on. */
  isOverlong(): boolean {
    return workflowInfo().historyLength > HISTORY_EVENTS.tooMany;
  }

  async carry(): Promise<Carried> {
    await this.abandoned;
    // More may have come while the step stopped.
    while (this.inbox.acts.length > ACTS_PER_BATCH) await this.takeActs();
    // A request to cancel does not pass to the next run.
    if (this.inbox.cancelled) await this.takeActs();
    return { state: this.state, acts: this.inbox.acts, wait: this.wait };
  }
}
