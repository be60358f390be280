import type { ActKind } from '../loop/acts.js';
import type { StepName } from '../loop/decide.js';
import type { Reason, Status } from '../loop/status.js';
import type { Judge } from '../loop/summary.js';

/** One union feeds the ledger, the terminal and the dashboard. Round 0 is the base. */
export type EventBody =
  | { kind: 'started' }
  | { kind: 'step'; step: StepName; round: number; attempt: number }
  | { kind: 'draft'; round: number; draft: string; files: number; dropped: string[] }
  | { kind: 'verdict'; round: number; judge: Judge; passed: boolean; summary: string; spentUsd: number }
  | { kind: 'attempt-failed'; step: StepName; round: number; message: string; detail: string }
  | { kind: 'act'; act: ActKind; id: string; by: string; accepted: boolean; reason: string | null }
  | { kind: 'warning'; text: string }
  | { kind: 'status'; status: Status; reason: Reason | null; open: boolean; detail: string | null };

export type LoopEvent = EventBody & { seq: number; loop: string; at: string };
