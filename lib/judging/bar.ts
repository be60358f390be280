import type { Changes, FileChange } from '../workspace/draft.js';
import { type FailedJob, type GateVerdict, retiredBy } from './verdicts/verdict.js';

/**
 * What a draft is held to, beside its rubric and its base. It is stored when a loop starts, so nothing that is done to
 * another loop can lower it.
 */
export interface Bar {
  /** The drafts below this one whose tests have to be kept, oldest first. */
  accepted: AcceptedDraft[];
  /** The content of their files. */
  blobs: Changes['blobs'];
  /** Under `--allow-failing`, the only tests that may go on failing. Null for all that fail on the base. */
  mayFail: string[] | null;
  /** The ids of the doubts that a person has settled for this very content. */
  settled: string[];
  /** Of a merge: the paths that another rubric rules on, or that no writer has changed. */
  sortedElsewhere: string[];
  /** What git could not merge, and a draft has to resolve. */
  conflicts: Conflict[];
  /** Of a repair: the paths that the accepted work changes. */
  work: string[];
  /** Set where the task is a plan's request, of which the steps may have left out a part. */
  isWholePlan?: true;
  /** Of a pull request: the jobs that its CI has failed, and the changes on which it did. */
  failedCi?: { jobs: FailedJob[]; changes: FileChange[] };
}

/** An author's commits, a delivered draft, or a result in a landing. */
export interface AcceptedDraft {
  label: string;
  changes: FileChange[];
  /** Set where `changes` go on top of the accepted draft before this one, and not on the base. */
  isOnTop?: true;
  /** Set where other people have made it from the accepted draft before this one, or else from the base. */
  isOthers?: true;
  /** Where `changes` hold conflicts: those files as they were accepted. */
  beforeMerge?: FileChange[];
  /** Of other people's draft: those of `beforeMerge` that they have changed, as the branch had them until then. */
  replaced?: FileChange[];
  /** By check, the tests that it brought. Null until a gate has run it. */
  gained: Record<string, string[]> | null;
  /** The tests that it retired. That excuses them in the forms that they had before it, and in no other. */
  retired: string[];
}

/** `change` is what git left at the path, or null where that is the base's. */
export interface Conflict {
  path: string;
  change: FileChange | null;
  /** The same in git's `diff3` style, which also has the lines that both sides began from. */
  withAncestor?: FileChange;
  /** Of an author's change: the lines that are its conflict markers. `change` is then null. */
  markers?: string[];
  /** Beside those: the lines like them that the base has, which may stay. */
  meant?: string[];
}

/** Of a loop with nothing below it but its base. */
export const BASE_ONLY: Bar = {
  accepted: [],
  blobs: new Map(),
  mayFail: null,
  settled: [],
  sortedElsewhere: [],
  conflicts: [],
  work: [],
};

export function withAccepted(bar: Bar, draft: AcceptedDraft, blobs: Changes['blobs']): Bar {
  return { ...bar, accepted: [...bar.accepted, draft], blobs: new Map([...bar.blobs, ...blobs]) };
}

/** What a delivered draft passes on to the bar of those above it. */
export function earnedBy(gate: GateVerdict | undefined): Pick<AcceptedDraft, 'gained' | 'retired'> {
  const retired = [...retiredBy(gate).map(({ id }) => id), ...(gate?.retiredEarlier ?? [])];
  return { gained: gate?.gained ?? {}, retired: [...new Set(retired)] };
}

/** For a loop under another rubric, whose owners have accepted nothing. */
export function withoutExcuses(bar: Bar): Bar {
  const accepted = bar.accepted.map((draft) => ({ ...draft, retired: [] }));
  return { ...bar, accepted, mayFail: null, settled: [], sortedElsewhere: [] };
}

/** For a loop with another task, which may be to undo the work. */
export function testsOnly(bar: Bar): Bar {
  const { accepted, ...rest } = withoutExcuses(bar);
  return {
    ...rest,
    accepted: accepted.map((draft) => ({ ...draft, isOthers: undefined })),
    work: [],
    isWholePlan: undefined,
    failedCi: undefined,
  };
}
