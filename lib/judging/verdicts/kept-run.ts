import type { Baseline, CheckRun } from './baseline.js';
import { lostInOwnRun, whatBecameOf, withoutParameters } from './held-run.js';
import { matchTests, type Varying } from './match-tests.js';
import { idsOf, isFailed, problemOf } from './own-run.js';
import type { RetiredTest } from './verdict.js';

// A kept run is the draft with every test path as an accepted draft below it had it.

export interface KeptTests {
  label: string;
  /** The tests of this check that the accepted draft brought. */
  gained: string[];
  /** Whether its test files hold this text. */
  mentions(title: string): boolean;
}

/** What the draft passes only without the accepted draft's tests. `run` is `own` where the two have the same tests. */
export function lostFromAccepted(
  name: string,
  kept: KeptTests,
  run: CheckRun,
  own: CheckRun,
  varying?: Varying,
): RetiredTest[] {
  const how = `with the tests of ${kept.label}`;
  const failsAnyway = new Set(own.cases?.filter(isFailed).map(({ id }) => id));
  const failed = (run.cases ?? []).filter((test) => isFailed(test) && !failsAnyway.has(test.id));
  const hasNoReport = run.cases === null && own.cases !== null;
  const problem = failed.length === 0 && (problemOf(own) === null || hasNoReport) ? problemOf(run) : null;
  return [
    ...failed.map((test) => ({ id: test.id, why: `${how}: ${whatBecameOf(test)}` })),
    ...(problem === null ? [] : [{ id: name, why: `${how}, the check fails: ${problem}` }]),
    ...notRun(name, kept, run).map(({ id, why }) => ({ id, why: `${how}: ${why}` })),
    ...lostInOwnRun(run, own, varying),
  ];
}

/** After a merge, a test may stand in a file or a suite that the target has renamed, or the target may have removed it. */
function notRun(name: string, kept: KeptTests, { cases }: CheckRun): RetiredTest[] {
  const gained = kept.gained.filter((id) => id !== name);
  if (cases === null || gained.length === 0) return [];
  const { same, fresh } = matchTests(gained, cases);
  const byTitle = new Map(fresh.map((test) => [titleOf(test.id), test]));
  return gained.flatMap((id) => {
    const test = same.get(id) ?? byTitle.get(titleOf(id));
    const isLost = test ? test.status === 'skipped' : kept.mentions(titleOf(id));
    return isLost ? [{ id, why: whatBecameOf(test) }] : [];
  });
}

/** Without its suites, pytest's parameters, or the number that tells twins apart. */
function titleOf(id: string): string {
  return withoutParameters((id.split(' > ').at(-1) ?? id).replace(/ #\d+$/, ''));
}

/** The tests that a draft adds or mends, and those that it has `changed` and passes. With no report, the check's name. */
export function gainedBy(name: string, base: Baseline, own: CheckRun, changed: string[]): string[] {
  const whole = !base.passed && problemOf(own) === null && !base.tests?.failed.length ? [name] : [];
  if (!own.cases) return whole;
  const { same, fresh } = matchTests(base.tests ? idsOf(base.tests) : [], own.cases);
  const older = [...(base.tests?.failed ?? []), ...(base.tests?.skipped ?? []), ...changed].flatMap(
    (id) => same.get(id) ?? [],
  );
  const loadedNow = (base.tests?.unloaded ?? []).map(({ id }) => id).filter((id) => !same.has(id));
  const tests = [
    ...fresh.filter(({ status, placeholder }) => status !== 'skipped' && !placeholder),
    ...older.filter(({ status }) => status === 'passed'),
  ];
  return [...new Set([...whole, ...loadedNow, ...tests.map(({ id }) => id)])];
}
