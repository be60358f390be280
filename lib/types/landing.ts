import type { AgentSpec, RepoSource, Variables } from './options.js';

/** What a landing was asked to do, as the ledger keeps it. */
export interface LandingSpec {
  repository: Pick<RepoSource, 'location' | 'host'>;
  onto: string;
  /** The commit that `onto` had at the start. */
  tip: string;
  /** The loops to land, in order, each after those that it builds on. */
  entries: string[];
  branch: string;
  update: boolean;
  /** Null where nothing is to be repaired. What is absent is as the repaired loop had it. */
  repair: RepairOptions | null;
  /** Those of the shell that started it, for git. Its loops have those of the loops that it lands. */
  variables?: Variables;
}

export interface RepairOptions {
  writer?: AgentSpec;
  maxRounds?: number;
  budgetUsd?: number;
  /** By the id of the repaired loop, where the writer is another, and may need another login. */
  variables?: Record<string, Variables>;
}

export interface LeftOut {
  id: string;
  reason: string;
}

/** Some results on top of one another, and the loops that run the gate on them. */
export interface Trial {
  ids: string[];
  /** For each of `ids`, itself or the loop that repaired it. */
  judgedBy: string[];
  commit: string;
  gates: string[];
}

export interface GateFailure {
  why: string;
  /** Whether it fails on the tip too. */
  isTargetRed: boolean;
}

export interface LandingProgress {
  /** The entries that have yet to be settled. */
  queue: string[];
  /** How many at the front of the queue are known to fail together, and why. */
  failing: (GateFailure & { count: number }) | null;
  /** The last commit that passed: the tip, with all of `landed` on it. */
  head: string;
  landed: string[];
  judgedBy: string[];
  /** The gates that passed on `head`. */
  gates: string[];
  left: LeftOut[];
  /** Entries that have had their one repair. */
  repaired: string[];
  /** What is under way. Once it is `finishing`, the landing cannot be cancelled. */
  step: ({ kind: 'gate' } & Trial) | { kind: 'repair'; loop: string; why: string } | { kind: 'finishing' } | null;
  gateRuns: number;
  branch: string | null;
  commit: string | null;
  updated: boolean;
  /** Set where it ended before all was settled. */
  stopped: 'cancelled' | 'failed' | null;
  warnings: string[];
}
