import { type AcceptedDraft, type Bar, BASE_ONLY, earnedBy } from '../../judging/bar.js';
import { FAILING_CHECK } from '../../judging/gate/doubts.js';
import { opener } from '../../judging/paths/globs.js';
import { type GateVerdict, stillFailingIn } from '../../judging/verdicts/verdict.js';
import type { Db } from '../../ledger/ledger.js';
import type { LoopRecord } from '../../ledger/loops.js';
import { allowedIn } from '../../ledger/requests.js';
import { deliveredDraftOf, judgedDrafts } from '../../ledger/state.js';
import type { Changes } from '../../workspace/draft.js';

// The bar for results that are merged onto another base. What a person accepted for one result covers no other.

/** A delivered result, as it lies on the results before it. */
export interface MergedResult {
  loop: LoopRecord;
  changes: Changes;
  gate: GateVerdict | undefined;
  beganRed: boolean;
  /** The paths of the draft that was judged. Its commit may also hold the rubric, as an owner had approved it. */
  judged: string[];
  /** Guarded paths that a person allowed it to change, and its `lockfiles`. */
  allowed: string[];
  /** Those that `setup` made for it. They may lie where its writer could change nothing. */
  lockfiles: string[];
}

export async function mergedResultOf(db: Db, loop: LoopRecord, changes: Changes): Promise<MergedResult> {
  const [base] = await judgedDrafts(db, loop);
  const draft = await deliveredDraftOf(db, loop);
  if (!draft) throw new Error(`The loop ${loop.id} has delivered no draft.`);
  const lockfiles = draft.changes.filter(({ fromSetup }) => fromSetup).map(({ path }) => path);
  return {
    loop,
    changes,
    gate: draft.verdicts.gate,
    beganRed: base?.verdicts.gate?.passed === false,
    judged: draft.changes.map(({ path }) => path),
    allowed: [...(await allowedIn(db, loop.id, draft)), ...lockfiles],
    lockfiles,
  };
}

/** All that a merged draft may do without a new question. */
export interface MergedTerms {
  bar: Bar;
  allowed: string[];
  unprotect: string[];
}

/** For judging `all` the results together, under the rubric that `own` of them had. */
export function termsForAll(all: MergedResult[], own: MergedResult[]): MergedTerms {
  const present = own.filter(({ changes }) => changes.files.length > 0);
  const ruledOnHere = new Set(present.flatMap((result) => pathsOf(result).filter((path) => isWritten(result, path))));
  const settledIn = ({ gate }: MergedResult): string[] => (gate?.doubts ?? []).map(({ id }) => id);
  // A failing check says nothing of any result, so a person has to have taken each of them without it.
  const isSettled = (id: string): boolean =>
    !id.startsWith(FAILING_CHECK) || present.every((result) => settledIn(result).includes(id));
  const bar = {
    ...BASE_ONLY,
    accepted: all
      .filter(({ changes }) => changes.files.length > 0)
      .map((result) => acceptedOf(result, own.includes(result))),
    blobs: new Map(all.flatMap(({ changes }) => [...changes.blobs])),
    mayFail: mayFailIn(present),
    settled: [...new Set(present.flatMap(settledIn))].filter(isSettled),
    sortedElsewhere: [...new Set(all.flatMap(pathsOf))].filter((path) => !ruledOnHere.has(path)),
  };
  const unprotect = grantedToEach(present, isOpened).map((path) => path.replace(/[^\w./-]/g, '\\$&'));
  return { bar, allowed: grantedToEach(present, ({ allowed }, path) => allowed.includes(path)), unprotect };
}

/** `accepted` has the result's own files, from before the merge, at least where they conflict. */
export function termsForRepair(result: MergedResult, conflicted: string[], accepted: Changes): MergedTerms {
  const { changes, gate, loop } = result;
  const conflicts = conflicted.map((path) => ({
    path,
    change: changes.files.find((one) => one.path === path) ?? null,
  }));
  const beforeMerge = accepted.files.filter(({ path }) => conflicted.includes(path));
  const bar = {
    ...BASE_ONLY,
    accepted: [{ ...acceptedOf(result, true), beforeMerge }],
    blobs: new Map([...changes.blobs, ...accepted.blobs]),
    mayFail: stillFailingIn(gate),
    conflicts,
    work: [...new Set([...pathsOf(result), ...conflicted])].filter((path) => isWritten(result, path)),
  };
  return { bar, allowed: result.allowed.filter((path) => !conflicted.includes(path)), unprotect: loop.spec.unprotect };
}

/** Another rubric's checks may have the same names as this one's, and other tests. */
function acceptedOf({ loop, changes, gate }: MergedResult, hasSameRubric: boolean): AcceptedDraft {
  const { gained, retired } = earnedBy(gate);
  const label = `the loop ${loop.id}`;
  return { label, changes: changes.files, isOnTop: true, gained: hasSameRubric ? gained : {}, retired };
}

function pathsOf({ changes }: MergedResult): string[] {
  return changes.files.map(({ path }) => path);
}

/** Whether a change is its writer's. A merge may put one at another path, where the target has moved the file. */
function isWritten({ loop, judged, lockfiles }: MergedResult, path: string): boolean {
  return !lockfiles.includes(path) && (judged.includes(path) || loop.spec.contract.delivery.kind !== 'receipt');
}

function isOpened({ loop: { spec } }: MergedResult, path: string): boolean {
  return spec.unprotect.length > 0 && opener(spec.unprotect, spec.source.kind === 'repo' ? spec.source.dir : '')(path);
}

/** The changed paths for which every result that changes them has this leave. */
function grantedToEach(results: MergedResult[], hasLeave: (result: MergedResult, path: string) => boolean): string[] {
  const refused = new Set(results.flatMap((result) => pathsOf(result).filter((path) => !hasLeave(result, path))));
  return [...new Set(results.flatMap(pathsOf))].filter((path) => !refused.has(path));
}

/** The tests that a result was allowed to leave failing, unless another result has mended them. */
function mayFailIn(results: MergedResult[]): string[] {
  const lists = results.filter(({ beganRed }) => beganRed).map(({ gate }) => new Set(stillFailingIn(gate)));
  return [...new Set(results.flatMap(({ gate }) => stillFailingIn(gate)))].filter((id) =>
    lists.every((one) => one.has(id)),
  );
}
