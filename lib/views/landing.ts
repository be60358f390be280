import { shellQuote } from '../common/text.js';
import type { LeftOut } from '../shipping/merging/spec.js';

/** A landing, as `land` gives it. */
export interface Landing {
  id: string;
  /** It is `waiting` while a gate of its own waits for a person, as after an edit of the rubric. */
  status: 'running' | 'waiting' | 'done' | 'cancelled' | 'failed';
  /** What it is doing, or waits for. */
  detail: string | null;
  onto: string;
  /** The commit of `onto` that it began at. */
  tip: string;
  /** Null until it is done, and where nothing landed. */
  branch: string | null;
  commit: string | null;
  landed: string[];
  left: LeftOut[];
  /** The loops whose commits stand in for those of landed ones. */
  repairs: { id: string; by: string }[];
  /** Whether `onto` was moved to `commit`. Null where that was not asked for. */
  updated: boolean | null;
  /** How often the gate was run on a combination. */
  gateRuns: number;
  warnings: string[];
}

/** What a person would type next. */
export function nextCommandsOf({ id, status, onto, tip, branch, commit, updated }: Landing): string[] {
  if (status === 'running' || status === 'waiting') return [`countersign wait ${id}`];
  if (!branch || updated || commit === tip) return [];
  return [`git merge --ff-only --no-overwrite-ignore ${shellQuote(branch)}  # on ${onto}`, `countersign pr ${id}`];
}
