import type { RubricEdit, RubricStatus } from '../../client/api.js';
import type { Rubric } from '../../lib/rubric/rubric.js';
import type { Loop, LoopEvent, LoopSummary, SpendRow } from '../../lib/views/loop.js';
import type { RubricTest } from '../../lib/views/rubric-test.js';
import type { ActName } from '../../workflows/loop/actions.js';
import type { Status } from '../../workflows/loop/status.js';

// What the dashboard's pages show. Types alone, so that browser code can import them.

export type InboxFilter = Status | 'all' | 'needs-person';

export interface Inbox {
  /** One page. Those that need a person come first, then the newest. */
  loops: LoopSummary[];
  hasMore: boolean;
  /** Of all that the search finds. */
  counts: Partial<Record<InboxFilter, number>>;
  /** Rubrics with an undecided edit. */
  edits: RubricSummary[];
  /** Of the page's pull requests, those that are watched. */
  watched: string[];
}

export interface LoopDetail {
  loop: Loop;
  /** Whether its drafts, logs and evidence are gone. */
  pruned: boolean;
  failedAttempts: Extract<LoopEvent, { kind: 'attempt-failed' }>[];
  /** By round: a key to what stands against its draft, which an override sends along. */
  obstacleKeys: Record<number, string>;
  /** By the id of an act. Only where its command does not say it all. */
  actMeanings: Record<string, ActMeaning>;
  /** Whether it only runs the checks for a landing. */
  isGate: boolean;
  /** Why the dashboard's user cannot do what takes an owner, or null. A retry takes no signature. */
  unable: Record<'ship' | 'retry', string | null>;
  /** The steps of the plan that it is part of. Empty where there is none. */
  plan: PlanStep[];
}

export interface ActMeaning {
  name: ActName;
  /** The guarded paths that it allowed or refused, in words. */
  paths?: string;
  /** The writer's question, or its reason for giving up. */
  said?: string;
}

/** What has become of an act that the page sent. */
export interface Outcome {
  /** After `refused`, `invalid` and `unsent`, nothing has changed. After `failed`, that is not known. */
  state: 'sending' | 'queued' | 'done' | 'refused' | 'invalid' | 'failed' | 'unsent';
  text?: string;
  /** Of what the act has started. */
  loopId?: string;
  landingId?: string;
}

export interface PlanStep {
  /** As the batch file names it. */
  id: string;
  after: string[];
  /** The step's loop or, where that was continued, the latest of its chain. */
  loop: LoopSummary;
}

export interface RubricSummary {
  id: string;
  name: string | null;
  paths: string[];
  version: string;
  isEdited: boolean;
  /** Its files on this machine that no new loop can start from. */
  faults: FileFault[];
}

export interface FileFault {
  path: string;
  /** Why it cannot be used. Null where it is gone. */
  problem: string | null;
}

export interface RubricDetail extends RubricStatus {
  approved: Omit<Rubric, 'source' | 'body' | 'files'>;
  /** The first page of `loops`. */
  summaries: LoopSummary[];
  unable: string | null;
  faults: FileFault[];
  /** What the parser says of the edit that waits. No loop starts under one with omissions. */
  ofEdit: Pick<Rubric, 'warnings' | 'omissions'>;
  /** Why this dashboard could no longer act once that edit is approved, or null. */
  unableAfterEdit: string | null;
}

/** One entry of a rubric's history. */
export interface VersionDetail {
  /** The file's text. Null where it could not be read. */
  source: string | null;
  /** Its policy, its schema and its other files. */
  files: { name: string; text: string }[];
  /** What it changed in the version that was approved then. Null for the first. */
  edit: RubricEdit | null;
  /** What the owner who decided on it wrote. */
  note: string | null;
  /** The newest of the loops that were judged under it, and how many there are. */
  loops: LoopSummary[];
  loopCount: number;
}

/** A `rubric test` of a pending edit on past drafts. */
export type EditTest =
  | { state: 'none' }
  | { state: 'running'; progress: string }
  | { state: 'done'; result: RubricTest }
  | { state: 'failed'; error: string };

export interface Spend {
  /** Each day of the period, oldest first, as `2026-12-31` in this machine's time zone. */
  days: string[];
  rows: SpendRow[];
}
