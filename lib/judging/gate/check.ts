import { posix } from 'node:path';
import { LIMITS } from '../../common/limits.js';
import { clip, shellQuote, some } from '../../common/text.js';
import type { Check } from '../../rubric/rubric.js';
import { type Changes, NO_CHANGES } from '../../workspace/draft.js';
import type { Baseline } from '../verdicts/baseline.js';
import { judgeHeldRun, lacksBaseline, mayHaveStopped, unaccountedTests, unreachedTests } from '../verdicts/held-run.js';
import { gainedBy } from '../verdicts/kept-run.js';
import { type CheckBar, type CheckOutcome, judgeOwnRun, NOTHING_AMISS, problemOf } from '../verdicts/own-run.js';
import type { CheckResult, RetiredTest, TestCase } from '../verdicts/verdict.js';
import { mayOnlyLackCoverage, runWithoutThresholds } from './coverage.js';
import { allDeclaredTests, declaredTests } from './declared-tests.js';
import type { Harness, Log } from './harness.js';
import type { Kept } from './kept.js';
import type { Failure } from './outcome.js';
import { retiredFromBar } from './retired.js';
import { type FinishedRun, runCheck } from './run-check.js';
import type { Tree } from './run.js';
import { withVarying, withVaryingTitles } from './varying-titles.js';

// Judges one check against the base's result.

/** The trees that a check runs on. */
interface Trees {
  /** The whole draft. */
  own: Tree;
  /** The draft with every test path as the base has it. Null where the draft changes none. */
  held: Tree | Failure | null;
  kept: Kept[];
  /** Builds a form of the draft, once it is needed. */
  treeOf(changes: Changes): Promise<Tree | Failure>;
  /** Whether the draft changes a test, one that an owner has opened included. */
  changesTests: boolean;
}

export interface JudgedCheck {
  check: Check;
  result: CheckResult;
  own: FinishedRun;
  gained: string[];
  retiredEarlier: string[];
}

/** Runs one check on a draft, and compares the outcome with the base's. */
export async function judgeCheck(
  harness: Harness,
  check: Check,
  trees: Trees,
  base: Baseline | null,
  log: Log,
): Promise<JudgedCheck> {
  const bar = barFor(harness, check, base && withVarying(base, 'unknown'), trees.changesTests);
  const flakes: FinishedRun[] = [];
  const runOnce = async (tree: Tree, name: string): Promise<FinishedRun> => {
    const run = await runCheck(harness, tree, check, base);
    await log(name, `$ ${check.run}\n${run.log}`);
    // The whole draft has to meet every threshold.
    if (tree === trees.own || !mayOnlyLackCoverage(run)) return run;
    const again = await runWithoutThresholds(harness, tree, check, base, run.result.output);
    await log(`${name}, and no coverage threshold`, `$ ${check.run}\n${again.log}`);
    return again;
  };
  const runOn = async (tree: Tree, name: string, passes: (run: FinishedRun) => boolean): Promise<FinishedRun> => {
    for (let retry = 0; ; retry++) {
      const run = await runOnce(tree, retry > 0 ? `${name} (retry ${retry})` : name);
      if (passes(run) && retry > 0) flakes.push(run);
      if (passes(run) || retry >= check.retries) return run;
    }
  };

  let hasOwnFailed = false;
  const ownRun = harness.inSlot(async () => {
    const run = await runOn(trees.own, `check:${check.name}`, (one) => judgeOwnRun(bar, one).problem === null);
    hasOwnFailed = judgeOwnRun(bar, run).problem !== null;
    return run;
  });
  const runHeld = (tree: Tree | Failure, whose: string): Promise<FinishedRun | null> =>
    harness.inSlot(async () => {
      if (hasOwnFailed) return null;
      if (!('template' in tree)) return notRun(tree);
      const passes = (run: FinishedRun): boolean => judgeOwnRun({ ...bar, changesTests: false }, run).problem === null;
      return runOn(tree, `check:${check.name} with ${whose}`, passes);
    });
  const heldMayStart = canRunSideBySide(harness, check) ? Promise.resolve() : ownRun;
  const [own, held] = await awaitBoth(
    ownRun,
    heldMayStart.then(() => (trees.held ? runHeld(trees.held, "the base's tests") : null)),
  );

  const runBase = async (): Promise<FinishedRun | null> => runHeld(await trees.treeOf(NO_CHANGES), 'no draft');
  const isCompared = base !== null && !hasOwnFailed;
  const exact = isCompared ? await withVaryingTitles(harness, { check, base, runs: [own, held] }, runBase) : bar.base;
  const { outcome, failedHeldRun } = combine(harness, { ...bar, base: exact }, check, own, held);
  const holds = outcome.problem === null;
  const runKept = async (form: Changes, whose: string): Promise<FinishedRun> =>
    (await runHeld(await trees.treeOf(form), whose)) ?? own;
  const { retired, retiredEarlier } = holds
    ? await retiredFromBar({ check, own, runKept, varying: exact?.tests?.varying }, outcome.retired, trees.kept)
    : { retired: [], retiredEarlier: [] };

  // Where no failing test accounts for it, a command that fails has not passed, whatever it did on the base.
  const failsAsWhole = holds && outcome.stillFailing.includes(check.name) && problemOf(own) !== null;
  const passed = holds && !failsAsWhole;
  const result: CheckResult = {
    name: check.name,
    passed,
    hidden: check.hidden,
    problem: failsAsWhole
      ? `${problemOf(own)}; it fails on the base too`
      : outcome.problem && outcome.problem + packagesGone(harness, check, trees.own.changes),
    exitCode: own.result.exitCode,
    durationMs: own.result.durationMs,
    metric: own.metric,
    tests: countsOf(own),
    failedTests: outcome.failedTests
      .slice(0, LIMITS.testFindings)
      .map(({ id, message, file }) => ({ id, file, message: clip(message, 600) })),
    excerpt: passed ? '' : (failedHeldRun && held ? held : own).excerpt,
    ...(retired.length > 0 && { retired }),
    ...(holds && outcome.stillFailing.length > 0 && { stillFailing: [...new Set(outcome.stillFailing)] }),
    ...(passed && flakes.length > 0 && { flaky: true }),
    ...(failedHeldRun && { failedHeldRun: true }),
  };
  const changed = [...retired.map(({ id }) => id), ...retiredEarlier];
  return { check, result, own, gained: base ? gainedBy(check.name, base, own, changed) : [], retiredEarlier };
}

/** A command that enters a package's folder fails without it, and its exit code does not say why. */
function packagesGone({ confinement }: Harness, { run, hidden }: Check, { files }: Changes): string {
  const removed = files.filter(({ path, file }) => !file && posix.basename(path) === 'package.json');
  const folders = removed.map(({ path }) => posix.relative(`/${confinement.dir}`, `/${posix.dirname(path)}`));
  const gone = hidden ? [] : folders.filter((folder) => run.includes(`cd ${shellQuote(folder)} `));
  return gone.length > 0 ? `; the draft moves or removes ${some(gone)}, where the check runs a package's script` : '';
}

function barFor({ spec, bar }: Harness, check: Check, base: Baseline | null, changesTests: boolean): CheckBar {
  const mended = new Set(bar.accepted.flatMap(({ gained }) => gained?.[check.name] ?? []));
  const listed = bar.mayFail && new Set(bar.mayFail);
  // --allow-failing skips hidden checks: they often fail on the base by design, and only an owner may relax them.
  const mayFail =
    spec.allowFailing && !check.hidden ? (id: string) => !mended.has(id) && (listed?.has(id) ?? true) : null;
  return { name: check.name, minTests: check.minTests, base, mayFail, changesTests };
}

function combine(
  harness: Harness,
  bar: CheckBar,
  check: Check,
  own: FinishedRun,
  held: FinishedRun | null,
): { outcome: CheckOutcome; failedHeldRun: boolean } {
  const { base } = bar;
  const ofOwn = judgeOwnRun(bar, own);
  if (ofOwn.problem !== null || base === null) return { outcome: ofOwn, failedHeldRun: false };
  const ofHeld = held ? judgeHeldRun(bar, base, held, own) : NOTHING_AMISS;
  if (ofHeld.problem !== null) return { outcome: ofHeld, failedHeldRun: true };

  const unaccounted = check.junit !== null ? testsNotKnownOnBase(harness, base, held ?? own) : [];
  const stillFailing = [...ofOwn.stillFailing, ...ofHeld.stillFailing];
  const unreached = stillFailing.length > 0 ? testsNotReached(harness, held ?? own) : [];
  const retired = [...ofOwn.retired, ...ofHeld.retired, ...unaccounted, ...unreached];
  return { outcome: { ...NOTHING_AMISS, retired, stillFailing }, failedHeldRun: false };
}

/** `run` is the one with the base's tests. */
function testsNotKnownOnBase(harness: Harness, base: Baseline, run: FinishedRun): RetiredTest[] {
  if (run.cases === null) return [];
  if (lacksBaseline(base)) return unaccountedTests(base, run, declaredTests(harness, base, run));
  // A runner may stop at the first failure, so a red base may not have reached every test.
  return base.passed ? [] : unaccountedTests(base, run, []);
}

/** A runner may stop at a test that is allowed to fail. The tests after it have then not been run. */
function testsNotReached(harness: Harness, run: FinishedRun): RetiredTest[] {
  return mayHaveStopped(run) ? unreachedTests(run, allDeclaredTests(harness, run)) : [];
}

/** Two runs that share a network could collide on a port, and two timed runs would slow each other. */
export function canRunSideBySide({ confinement }: Harness, check: Check): boolean {
  return confinement.sandbox?.isolates === true && !check.network && check.metric === null;
}

/** Waits for both even where one throws, so that no command outlives its step. */
async function awaitBoth<A, B>(a: Promise<A>, b: Promise<B>): Promise<[A, B]> {
  await Promise.allSettled([a, b]);
  return Promise.all([a, b]);
}

/** Represents a tree that cannot be built as a failed run. */
function notRun({ problem, excerpt }: Failure): FinishedRun {
  const result = { exitCode: null, timedOut: false, output: excerpt, stdout: '', durationMs: 0 };
  const nothing = { badExit: null, badReport: null, badMetric: null, metric: null, cases: null, timedOut: false };
  return {
    ...nothing,
    fault: `setup: ${problem}`,
    result,
    log: excerpt,
    excerpt,
    silentFiles: [],
    rewrote: [],
    made: [],
  };
}

function countsOf({ cases }: FinishedRun): CheckResult['tests'] {
  if (!cases) return null;
  const count = (status: TestCase['status']): number => cases.filter((one) => one.status === status).length;
  return { passed: count('passed'), failed: count('failed'), skipped: count('skipped') };
}
