import type { Dropped } from '../workspace/draft.js';

// There is one kind of loop. What a command asks for is resolved here, once, and the rest of the code reads the contract.

export interface Contract {
  /** Round 1, where no writer of this loop makes it. */
  given: Given | null;
  /** With none, the given draft is judged and the loop ends. */
  hasWriter: boolean;
  judges: 'all' | 'gate';
  delivery: Delivery;
  /** Set where the draft is a person's own working tree. `setup` runs on its manifests without asking, as for `check`. */
  trustsManifests?: true;
  /** In place of the spec's, which a loop that continues this one would inherit. */
  waitForMs?: number;
}

type Delivery =
  | { kind: 'commit'; replaces: Replaced | null }
  /** A receipt is left whether or not the draft passes. */
  | { kind: 'receipt' }
  /** The landing reads the verdict. Nothing goes into the repository. */
  | { kind: 'landing' };

/** The result that a repair takes the place of. */
export interface Replaced {
  loop: string;
  /** The results that lay below the repair when it was judged. */
  after: string[];
  /** Of the commit that it replaces. */
  message: string;
  author?: { name: string; email: string };
}

/** Where a loop's first draft came from, if no writer of its own made it. */
export interface Given {
  /** As in `the branch fix-login`, or `round 2 of the loop fix-login-4k2j1x`. */
  label: string;
  /** The commit that the result goes on top of, so that its author's commits are kept. Null for the base. */
  onTopOf: string | null;
  /** Where another commit could not be merged into that one. The result is then that merge. */
  merges?: { commit: string; subject: string };
  /** Of a pull request: the commit that its branch had. */
  head?: string;
  /** The branch that it is on, where it came from one. */
  branch?: string;
  /** Whether that commit is the whole of the given draft. */
  isCommitted: boolean;
  /** Its blobs that a commit already has, and that are therefore as git stores them. */
  committed?: string[];
  /** Set where it, or a draft that it goes back to, came from git and not from a loop's writer. */
  isForeign?: true;
  /** Set where it was never meant to be judged as it is, so that a writer comes first. */
  isUnfinished?: true;
  /** The loop that it is a draft of, whose notes go with it. */
  loop?: string;
  /** Of another loop's draft: its hash, and what earlier rounds had dropped from it. */
  earlier?: { draft: string; dropped: Dropped[] };
}

export type Job =
  /** `run`, `review --fix` and `continue`. */
  | { kind: 'write'; given: Given | null }
  | { kind: 'review'; given: Given }
  | { kind: 'repair'; given: Given | null; replaces: Replaced }
  /** A landing's run of the gate on merged results. */
  | { kind: 'gate'; given: Given };

export function contractFor(job: Job): Contract {
  const { given } = job;
  const plain: Contract = { given, hasWriter: true, judges: 'all', delivery: { kind: 'commit', replaces: null } };
  switch (job.kind) {
    case 'write':
      return plain;
    case 'review':
      return { ...plain, hasWriter: false, delivery: { kind: 'receipt' } };
    case 'repair':
      return { ...plain, delivery: { kind: 'commit', replaces: job.replaces } };
    case 'gate':
      // Each result has met the other judges in its own loop.
      return { given, hasWriter: false, judges: 'gate', delivery: { kind: 'landing' } };
  }
}

/** Of a loop that starts from the base, as a plain `run` does. */
export const FROM_THE_BASE = contractFor({ kind: 'write', given: null });

export function replacedBy({ delivery }: Contract): Replaced | null {
  return delivery.kind === 'commit' ? delivery.replaces : null;
}

/** The branch that a loop delivers to. Null where it delivers no commit, and was given no name for a branch. */
export function branchOf(loopId: string, { branch, contract }: { branch?: string; contract: Contract }): string | null {
  if (branch !== undefined) return branch.replaceAll('{id}', loopId);
  return contract.delivery.kind === 'commit' ? `countersign/${loopId}` : null;
}
