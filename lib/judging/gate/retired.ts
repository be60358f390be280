import { MIB } from '../../common/limits.js';
import { firstLine, some } from '../../common/text.js';
import type { Check } from '../../rubric/rubric.js';
import { blobsOf, type Changes, contentOf } from '../../workspace/draft.js';
import { lostFromAccepted } from '../verdicts/kept-run.js';
import type { Varying } from '../verdicts/match-tests.js';
import type { RetiredTest } from '../verdicts/verdict.js';
import type { Kept } from './kept.js';
import type { FinishedRun } from './run-check.js';

// Finds the tests that a draft retires, of its base and of the accepted drafts below it.

/** A check whose own run has passed. */
interface Runs {
  /** The base's titles that differ from run to run. */
  varying?: Varying;
  check: Check;
  own: FinishedRun;
  runKept: (form: Changes, whose: string) => Promise<FinishedRun>;
}

/** Stands in for a hidden check's retired tests, whose names would reach the writer through the reviewer. */
const HIDDEN: RetiredTest = { id: 'a hidden check', why: "it passes only with the draft's changes to the tests" };

/** What an accepted draft has retired is excused in the forms before its own, and is given as `retiredEarlier`. */
export async function retiredFromBar(
  runs: Runs,
  lostFromBase: RetiredTest[],
  kept: Kept[],
): Promise<{ retired: RetiredTest[]; retiredEarlier: string[] }> {
  const named = (lost: RetiredTest[]): RetiredTest[] => (runs.check.hidden && lost.length > 0 ? [HIDDEN] : lost);
  let retired = named(lostFromBase);
  const earlier = new Set<string>();
  for (const one of kept) {
    const excuses = new Set(one.drafts.flatMap((draft) => draft.retired));
    const excused = new Set(retired.filter(({ id }) => excuses.has(id)));
    if (excused.size > 0 && (await leavesBasesSideWhole(runs, one))) {
      retired = retired.filter((test) => !excused.has(test));
      for (const { id } of excused) earlier.add(id);
    }
    retired = [...retired, ...named(await lostFromKept(runs, one))];
  }
  return { retired: uniqueById(retired), retiredEarlier: [...earlier] };
}

/** In a conflict, the base has lines of tests that nobody saw when the retirement was confirmed. */
async function leavesBasesSideWhole({ check, own, runKept, varying }: Runs, { withBasesSide }: Kept): Promise<boolean> {
  if (!withBasesSide) return true;
  const run = await runKept(withBasesSide, "the base's side of the conflicts");
  return lostFromAccepted(check.name, { label: '', gained: [], mentions: () => false }, run, own, varying).length === 0;
}

/** Of the forms that the kept tests have, the one that loses least counts. */
async function lostFromKept(
  { check: { name }, own, runKept, varying }: Runs,
  { drafts, forms, tests }: Kept,
): Promise<RetiredTest[]> {
  const kept = {
    label: some(
      drafts.map(({ label }) => label),
      3,
    ),
    gained: [...new Set(drafts.flatMap(({ gained }) => gained?.[name] ?? []))],
    mentions: searchIn(tests),
  };
  let least: RetiredTest[] | null = null;
  for (const form of forms) {
    const lost = lostFromAccepted(name, kept, await runKept(form, `the tests of ${kept.label}`), own, varying);
    if (!least || lost.length < least.length) least = lost;
    if (least.length === 0) break;
  }
  return least ?? lostFromAccepted(name, kept, own, own);
}

/** Each search reads every test file. */
const MAX_SEARCHED_BYTES = 500 * MIB;

/** Whether these files hold a title. Once very many have been asked for, the rest count as held, and so as lost. */
function searchIn(tests: Changes): (title: string) => boolean {
  let text: Buffer | undefined;
  let searched = 0;
  return (title) => {
    text ??= Buffer.concat(blobsOf(tests.files).flatMap((blob) => [contentOf(tests, blob), Buffer.of(0)]));
    searched += text.length;
    return searched > MAX_SEARCHED_BYTES || text.includes(title);
  };
}

function uniqueById(retired: RetiredTest[]): RetiredTest[] {
  const byId = new Map(
    retired.toReversed().map(({ id, why }) => [id, { id, why: firstLine(why.replace(/\s+/g, ' '), 300) }]),
  );
  return [...byId.values()].toReversed();
}
