import type { AgentSpec, Committing, RepoSource, Variables } from '../../spec/spec.js';

/** What a landing was asked to do, as the ledger keeps it. */
export interface LandingSpec {
  repository: Pick<RepoSource, 'location' | 'host'>;
  onto: string;
  /** The commit that `onto` had at the start, or its twin on the remote if that was further on. */
  tip: string;
  /** In that case, the commit of `onto` itself. */
  behindAt?: string;
  /** The loops to land, in order, each after those that it builds on. */
  entries: string[];
  /** Set where nobody named them. */
  isAll?: boolean;
  branch: string;
  update: boolean;
  /** Null where nothing is to be repaired. What is absent is as the repaired loop had it. */
  repair: RepairOptions | null;
  /** Those of the shell that started it, for git. Its loops have those of the loops that it lands. */
  variables?: Variables;
  /** What that shell's git said. */
  committing?: Committing;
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
