import { hasUnreadableName } from '../common/paths.js';
import { waitingFor } from '../common/waits.js';
import {
  type Changes,
  contentOf,
  type Dropped,
  type FileChange,
  merge,
  oneOf,
  only,
  type Permissions,
} from '../workspace/draft.js';
import { KEY_WITHHELD } from '../workspace/drafts/leaked-key.js';
import { afterRoundTrip, convertibleOf } from '../workspace/git/convert-draft.js';
import { isAttributesFile } from '../workspace/git/converter.js';
import type { Harness } from './gate/harness.js';
import { setupInputOf } from './gate/setup.js';
import { onlyDescribes } from './paths/inert.js';

// Decides which of a writer's changes are kept, dropped or put to a person.

/** A change to a guarded path, and why that is guarded. */
export interface Guarded {
  path: string;
  reason: string;
}

export interface SortedWrite {
  kept: Changes;
  dropped: Dropped[];
  /** Guarded changes among `kept` that no person has allowed. No draft that has any is delivered. */
  unseen: Guarded[];
  /** Those of them that would run outside the sandbox's bounds. They are asked about before any check, and the rest last. */
  asksFirst: Guarded[];
  /** Guarded changes that only `--allow` covers. */
  allowedInAdvance: Guarded[];
}

/** Takes out of a write what the writer may not change, and finds what a person has to allow. */
export function sortWrite(harness: Harness, write: Changes, { allowed, whyNotAsk }: Permissions): SortedWrite {
  const { paths, base, bar } = harness;
  const kinds = new Map(paths.kindsOf(write));
  // What was guarded for its use stays so, whatever the writer has made of it since.
  for (const { path } of allowed)
    if (kinds.get(path)?.kind === 'free' && !paths.isOpened(path))
      kinds.set(path, { kind: 'guarded', reason: 'a person has allowed other content for it' });
  for (const path of bar.sortedElsewhere) kinds.delete(path);
  const isAllowed = oneOf(allowed);
  const dropped: Dropped[] = [];
  const unseen: Guarded[] = [];
  const allowedInAdvance: Guarded[] = [];
  const deleted = write.files.filter(({ path, file }) => !file && kinds.get(path)?.kind !== 'locked');
  const deletedBlobs = new Set(deleted.map(({ path }) => base.files.get(path)?.blob));
  // A file whose name is not UTF-8 cannot be read, so any deleted file may have been moved to it.
  const mayBeMoved = ({ path, file }: FileChange): boolean =>
    file ? deletedBlobs.has(file.blob) : hasUnreadableName(path) && deleted.length > 0;
  for (const change of write.files.toSorted((a, b) => (a.path < b.path ? -1 : 1))) {
    const { path } = change;
    const kind = kinds.get(path);
    if (change.file && KEY_WITHHELD.equals(contentOf(write, change.file.blob))) {
      dropped.push({ path, reason: "it held one of the loop's keys", blocking: true, isLost: true });
      continue;
    }
    if (kind?.kind === 'locked') {
      const halfMoved = {
        reason: `${kind.reason}, so a file that was moved there would be lost`,
        blocking: true,
      } as const;
      dropped.push({ path, reason: kind.reason, canBeOpened: kind.canBeOpened, ...(mayBeMoved(change) && halfMoved) });
    }
    if (kind?.kind !== 'guarded' || isAllowed(change)) continue;
    if (paths.isAllowed(path)) allowedInAdvance.push({ path, reason: kind.reason });
    else if (whyNotAsk === null) unseen.push({ path, reason: kind.reason });
    else dropped.push({ path, reason: `${kind.reason}, and ${whyNotAsk}`, canBeOpened: true, blocking: true });
  }
  const gone = new Set(dropped.map(({ path }) => path));
  const kept = only(write, ({ path }) => !gone.has(path));
  return { kept, dropped, unseen, asksFirst: askingFirst(harness, kept, unseen), allowedInAdvance };
}

/** A writer's shell already runs whatever a check could. But `setup` has the network and tokens, and git's filters have no sandbox. */
function askingFirst(harness: Harness, kept: Changes, unseen: Guarded[]): Guarded[] {
  if (unseen.length === 0) return [];
  const { base, rubric, spec } = harness;
  const given = rubric.setup === null || spec.contract.trustsManifests ? [] : setupInputOf(harness, kept).files;
  const forSetup = new Set(given.filter((change) => !onlyDescribes(base, kept, change)).map(({ path }) => path));
  const hasFilters = spec.source.kind === 'repo' && Boolean(spec.source.conversions?.filters.length);
  return unseen.filter(({ path }) => forSetup.has(path) || (hasFilters && isAttributesFile(path)));
}

/** The changes to these paths. */
export function changesTo(guarded: Guarded[], changes: Changes): Changes {
  const paths = new Set(guarded.map(({ path }) => path));
  return only(changes, ({ path }) => paths.has(path));
}

/** The part of a write that may be run: without what is dropped, and without what a person has to see first. */
export function runnablePart({ kept, asksFirst }: SortedWrite): Changes {
  const held = new Set(asksFirst.map(({ path }) => path));
  return only(kept, ({ path }) => !held.has(path));
}

/** In a review, any dropped change blocks, because approval covers the author's whole change. */
export function droppedInReview(one: Dropped): Dropped {
  return { ...one, blocking: true, isInReview: true };
}

interface Sorted {
  draft: string;
  changes: FileChange[];
  dropped: Dropped[];
}

/**
 * Changes that an earlier round dropped and that are still missing, so that judges and people keep hearing of them. One
 * that blocked goes on blocking only if no reviewer judges, and it was lost or the draft is unchanged.
 */
export function stillDropped(last: Omit<Sorted, 'changes'>, now: Sorted, isReviewed: boolean): Dropped[] {
  const settled = new Set([...now.changes, ...now.dropped].map(({ path }) => path));
  const missing = last.dropped.filter(({ path }) => !settled.has(path));
  const stillBlocks = ({ isLost }: Dropped): boolean => !isReviewed && (isLost === true || now.draft === last.draft);
  return missing.map((change) => (stillBlocks(change) ? change : { ...change, blocking: undefined }));
}

/** Applies git's filters and line endings to a write, so that judges see the files that a checkout will have. */
export async function asCheckedOut(harness: Harness, write: Changes, permissions: Permissions): Promise<Changes> {
  const { disk, base, spec, waits } = harness;
  const job = { disk, base, source: spec.source, committed: spec.contract.given?.committed, signal: waits.signal };
  if (!convertibleOf(job, write)) return write;
  const sorted = sortWrite(harness, write, permissions);
  const seen = runnablePart(sorted);
  const converted = await waitingFor(waits, 'git', () => afterRoundTrip(job, sorted.kept, seen));
  const kept = new Set(sorted.kept.files);
  const dropped = only(write, (change) => !kept.has(change));
  return merge(dropped, converted);
}
