import type { Status } from '../lib/loop/status.js';
import type { Rubric } from '../lib/types/rubric.js';
import type { LoopEvent } from '../lib/views/events.js';
import type { Loop, LoopSummary } from '../lib/views/loop.js';
import type { RubricStatus } from './api.js';

// What the dashboard's pages show. Types alone, so that browser code can import them.

export type InboxFilter = Status | 'all' | 'needs-person';

export interface Inbox {
  /** One page. Those that need a person come first, then the newest. */
  loops: LoopSummary[];
  hasMore: boolean;
  /** Of the whole ledger, whatever is searched for. */
  counts: Partial<Record<InboxFilter, number>>;
  /** Rubrics with an undecided edit. */
  edits: RubricSummary[];
}

export interface LoopDetail {
  loop: Loop;
  /** Whether its drafts, logs and evidence are gone. */
  pruned: boolean;
  /** The round that `ship` would take if none were named. */
  roundToShip: number | null;
  failedAttempts: Extract<LoopEvent, { kind: 'attempt-failed' }>[];
}

export interface RubricSummary {
  id: string;
  name: string | null;
  paths: string[];
  version: string;
  isEdited: boolean;
}

export interface RubricDetail extends RubricStatus {
  approved: Pick<Rubric, 'owners' | 'threshold' | 'checks' | 'items' | 'policy'>;
  /** The first page of `loops`. */
  summaries: LoopSummary[];
}
