import type { AgentSpec, StartOptions, Variables } from '../../spec/spec.js';

export const FORGES = ['github', 'gitlab', 'gitea', 'forgejo'] as const;
export type Forge = (typeof FORGES)[number];

/** Where a pull request goes. */
export interface RouteOptions {
  /** The branch that it asks to be merged into. Default: the one that the work started from. */
  onto?: string;
  /** The remote to push to. Default: git's `remote.pushDefault`, or else `origin`. */
  remote?: string;
  /** Default: git's `countersign.forge`, or else what the remote's address shows. */
  forge?: Forge;
}

/** What `pr` takes. A follow-up otherwise runs as the loop before it did. */
export interface PullRequestOptions extends RouteOptions, Pick<StartOptions, 'writer' | 'maxRounds' | 'budget'> {
  /** Takes in the branch's new commits, merges the target, and has a loop repair what conflicts or fails. */
  refresh?: boolean;
  /** Does that, and answers comments and failed CI, until the pull request is merged or closed. */
  watch?: boolean;
  /** With `refresh`: resolves at once, while its loop goes on. */
  detach?: boolean;
}

/** A pull request as the ledger remembers it, so that a later call updates the same one. */
export interface PullRequest {
  url: string;
  /** The address of the repository that has its branch, with no password. */
  remote: string;
  /** The branch on that remote. */
  head: string;
  onto: string;
  /** The address of the repository that has `onto`, where that is another. */
  parent?: string;
  forge?: Forge;
  /** As it was opened. */
  title?: string;
}

/** What a forge is asked to open. */
export interface NewPullRequest extends Pick<PullRequest, 'head' | 'onto'> {
  commit: string;
  title: string;
  body: string;
}

/** How follow-ups run. What is absent is as the loop before had it. */
export interface FollowUpOptions {
  writer?: AgentSpec;
  maxRounds?: number;
  budgetUsd?: number;
  variables?: Variables;
}

export interface WatchSpec extends FollowUpOptions {
  /** For all of its follow-ups together. */
  budgetUsd: number;
  /** Git's name for the person whose `gh` login it has. */
  startedBy?: string;
}

export type WatchState = 'open' | 'merged' | 'closed' | 'cancelled';

/** A comment that is owed an answer. */
export interface Asker {
  login: string;
  url: string;
  /** The first comment of its thread, where it is on a line. */
  thread: number | null;
}
