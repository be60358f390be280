export const FORGES = ['github', 'gitlab', 'gitea', 'forgejo'] as const;
export type Forge = (typeof FORGES)[number];

export interface PullRequestOptions {
  /** The branch that it asks to be merged into. Default: the one that the work started from. */
  onto?: string;
  /** The remote to push to. Default: git's `remote.pushDefault`, or else `origin`. */
  remote?: string;
  /** Default: git's `countersign.forge`, or else what the remote's address shows. */
  forge?: Forge;
}

/** A pull request as the ledger remembers it, so that a later call updates the same one. */
export interface PullRequest {
  url: string;
  /** The remote's address, with no password. */
  remote: string;
  /** The branch on that remote. */
  head: string;
  onto: string;
}

/** What a forge is asked to open. */
export interface NewPullRequest extends Pick<PullRequest, 'head' | 'onto'> {
  commit: string;
  title: string;
  body: string;
}
