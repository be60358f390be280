import { CancellationScope, defineSignal, setHandler, workflowInfo } from '@temporalio/workflow';
import { type ActKind, isRubricAct, type QueuedAct, readSignal } from '../lib/loop/acts.js';
import { ACT_SIGNALS, WAKE_SIGNAL } from '../lib/loop/names.js';

/** All that reaches a loop from outside. Handlers only queue; the main line acts. */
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

  private receive(kind: ActKind, payload: unknown): void {
    // The outbox tells each loop of a decision that is already in the ledger. That only wakes it, whoever sends it.
    if (isRubricAct(kind) && typeof payload === 'object' && payload !== null && 'relayed' in payload) {
      this.woken = true;
      return;
    }
    const arrival = `${workflowInfo().runId}/${++this.arrivals}`;
    this.acts.push({ ...readSignal(kind, payload), arrival });
  }
}
