import type { Hold, Landing } from '../../lib/views/landing.js';
import type { LoopSummary } from '../../lib/views/loop.js';

// What the Land page shows. Types alone, so that browser code can import them.

export interface LandableLoop extends Pick<LoopSummary, 'id' | 'title' | 'status' | 'source' | 'updatedAt'> {
  /** The same for every worktree of one repository. */
  repository: string;
  /** The branch that it is meant for, and the loops that would land with it. */
  target: string | null;
  along: string[];
  /** Of itself, those loops and their repairs: the ones that were shipped against their judges. */
  overridden: string[];
  /** Of itself and those loops: the ones that somebody has thrown away. */
  discarded: string[];
  hasOverriddenRepair: boolean;
  /** As git tells now. */
  hasLanded: boolean;
  /** Why it lands only if it is picked. */
  hold: Hold | null;
  /** The latest landing that has taken it, or is at work on it. */
  landing: { id: string; onto: string; state: 'under-way' | 'moved-target' | 'made-branch' } | null;
  /** The id of a repair of it that needs a person. */
  waitingRepair: string | null;
}

/** What "Land again" would take, on the terms of the first try. */
export interface Again {
  loops: LandableLoop[];
  update: boolean;
  repair: boolean;
}

export interface LandingDetail extends Landing {
  again: Again | null;
}

/** What `land --all` would take for one target. */
export interface ReadyResults {
  source: string;
  target: string;
  /** Oldest first. */
  loops: LandableLoop[];
  /** How many it passes over. */
  held: number;
}

export interface Landable {
  /** One page of delivered commits, newest first. */
  loops: LandableLoop[];
  hasMore: boolean;
  /** These three are of the repositories on that page, with their results on other pages. */
  ready: ReadyResults[];
  /** The ids of the results that have landed, or are being landed. */
  taken: string[];
  /** The branches that `prune --branches` would delete, each with its loop or landing. */
  prunable: { id: string; source: string; branch: string }[];
  /** The latest. */
  landings: Landing[];
}
