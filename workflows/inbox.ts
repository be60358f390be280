import { CancellationScope, defineSignal, setHandler, workflowInfo } from '@temporalio/workflow';
import { ACT_SIGNALS, WAKE_SIGNAL } from './loop/names.js';
import { type ActKind, type QueuedAct, readSignal } from './loop/signals.js';

export const ACTS_PER_BATCH = 100;

/** All that reaches a loop, or an edit, from outside. Handlers only queue; the main line acts. */
export class Inbox {
  /** Whether the rubric should be looked up again. */
  woken = false;
  cancelled = false;
  private arrivals = 0;

  constructor(readonly acts: QueuedAct[]) {
    CancellationScope.current().cancelRequested.catch(() => (this.cancelled = true));
    setHandler(defineSignal(WAKE_SIGNAL), () => void (this.woken = true));
    for (const [kind, name] of Object.entries(ACT_SIGNALS) as [ActKind, string][]) {
      setHandler(defineSignal<[unknown]>(name), (payload) => this.receive(kind, payload));
    }
  }

  hasMail(): boolean {
    return this.acts.length > 0 || this.woken;
  }

  /** One batch at a time: a flood of signals must hold up neither the work nor the workflow's fresh start. */
  take(): QueuedAct[] {
    this.woken = false;
    return this.acts.splice(0, ACTS_PER_BATCH);
  }

  private receive(kind: ActKind, payload: unknown): void {
    const arrival = `${workflowInfo().runId}/${++this.arrivals}`;
    this.acts.push({ ...readSignal(kind, payload), arrival });
  }
}
