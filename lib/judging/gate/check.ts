import { posix } from 'node:path';
import { LIMITS } from '../../common/limits.js';
import { isWithin } from '../../common/paths.js';
import { clip, firstLine } from '../../common/text.js';
import type { Check } from '../../rubric/rubric.js';
import { textInBase } from '../../workspace/git/base.js';
import { stemOf } from '../paths/mentions.js';
import { isCode } from '../paths/names.js';
import type { Baseline, CheckRun } from '../verdicts/baseline.js';
import {
  type DeclaredTest,
  judgeHeldRun,
  lacksBaseline,
  lostFromGiven,
  mayHaveStopped,
  unaccountedTests,
  unreachedTests,
} from '../verdicts/held-run.js';
import { type Bar, type CheckOutcome, judgeOwnRun, NOTHING_AMISS } from '../verdicts/own-run.js';
import type { CheckResult, RetiredTest, TestCase } from '../verdicts/verdict.js';
import type { Harness, Log } from './harness.js';
import type { Failure } from './outcome.js';
import { type FinishedRun, runCheck } from './run-check.js';
import type { Tree } from './run.js';

// Judges one check against the base's result.

/** The trees that a check runs on. */
interface Trees {
  /** The whole draft. */
  own: Tree;
  /** The draft with every test path as the base has it. Null where the draft changes none. */
  held: Tree | Failure | null;
  /** The draft with the tests of the change that its loop began with. Null if the draft's tests are exactly those. */
  asGiven: Tree | Failure | null;
  /** Whether the draft changes a test, one that an owner has opened included. */
  changesTests: boolean;
}

export interface JudgedCheck {
  check: Check;
  result: CheckResult;
  own: FinishedRun;
}

/** Runs one check on a draft, and compares the outcome with the base's. */
export async function judgeCheck(
  harness: Harness,
  check: Check,
  trees: Trees,
  base: Baseline | null,
  log: Log,
): Promise<JudgedCheck> {
  const bar: Bar = {
    name: check.name,
    minTests: check.minTests,
    base,
    // --allow-failing skips hidden checks: they often fail on the base by design, and only an owner may relax them.
    allowFailing: harness.spec.allowFailing === true && !check.hidden,
    changesTests: trees.changesTests,
  };
  const flakes: FinishedRun[] = [];
  const runOn = async (tree: Tree, name: string, passes: (run: FinishedRun) => boolean): Promise<FinishedRun> => {
    for (let retry = 0; ; retry++) {
      const run = await runCheck(harness, tree, check, base);
      await log(retry > 0 ? `${name} (retry ${retry})` : name, `$ ${check.run}\n${run.log}`);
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
      return runOn(tree, `check:${check.name} with ${whose} tests`, passes);
    });
  const heldMayStart = canRunSideBySide(harness, check) ? Promise.resolve() : ownRun;
  const [own, held] = await awaitBoth(
    ownRun,
    heldMayStart.then(() => (trees.held ? runHeld(trees.held, "the base's") : null)),
  );

  const { outcome, failedHeldRun } = combine(harness, bar, check, own, held);
  const passed = outcome.problem === null;
  const asGiven = passed && trees.asGiven ? await runHeld(trees.asGiven, "the given draft's") : null;
  const lost = passed ? uniqueById([...outcome.retired, ...(asGiven ? lostFromGiven(bar, asGiven, own) : [])]) : [];
  const wasAccepted = ({ id }: RetiredTest): boolean => harness.spec.contract.bar.retired.includes(id);
  const retired = (check.hidden && lost.length > 0 ? [HIDDEN] : lost).filter((test) => !wasAccepted(test));
  const result: CheckResult = {
    name: check.name,
    passed,
    hidden: check.hidden,
    problem: outcome.problem,
    exitCode: own.result.exitCode,
    durationMs: own.result.durationMs,
    metric: own.metric,
    tests: countsOf(own),
    failedTests: outcome.failedTests
      .slice(0, LIMITS.testFindings)
      .map(({ id, message, file }) => ({ id, file, message: clip(message, 600) })),
    excerpt: passed ? '' : (failedHeldRun && held ? held : own).excerpt,
    ...(retired.length > 0 && { retired }),
    ...(passed && outcome.stillFailing.length > 0 && { stillFailing: [...new Set(outcome.stillFailing)] }),
    ...(passed && flakes.length > 0 && { flaky: true }),
    ...(failedHeldRun && { failedHeldRun: true }),
  };
  return { check, result, own };
}

/** Stands in for a hidden check's retired tests, whose names would reach the writer through the reviewer. */
const HIDDEN: RetiredTest = { id: 'a hidden check', why: "it passes only with the draft's changes to the tests" };

function combine(
  harness: Harness,
  bar: Bar,
  check: Check,
  own: FinishedRun,
  held: FinishedRun | null,
): { outcome: CheckOutcome; failedHeldRun: boolean } {
  const { base } = bar;
  const ofOwn = judgeOwnRun(bar, own, new Set(held?.cases?.map(({ id }) => id)));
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
function canRunSideBySide({ confinement }: Harness, check: Check): boolean {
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
  return { ...nothing, fault: `setup: ${problem}`, result, log: excerpt, excerpt, silentFiles: [], rewrote: [] };
}

function countsOf({ cases }: FinishedRun): CheckResult['tests'] {
  if (!cases) return null;
  const count = (status: TestCase['status']): number => cases.filter((one) => one.status === status).length;
  return { passed: count('passed'), failed: count('failed'), skipped: count('skipped') };
}

function uniqueById(retired: RetiredTest[]): RetiredTest[] {
  const byId = new Map(
    retired.toReversed().map(({ id, why }) => [id, { id, why: firstLine(why.replace(/\s+/g, ' '), 300) }]),
  );
  return [...byId.values()].toReversed();
}

/** Matches only plain titles. One that a runner may fill in, escape or rewrite could not be found in a report. */
const TITLES = [
  /^[ \t]*(?:test|it|specify)\(\s*(['"`])(?<title>[^\\$%<>&\n]+?)\1\s*,/gm,
  /^[ \t]*(?:async )?def (?<title>test\w*)\(/gm,
  /^func (?<title>Test(?!Main\b)\w+)\(/gm,
];
/** These are seldom run by the check that runs the other tests. */
const OTHER_SUITE = /(^|\/)(e2e|cypress|playwright|benches|fixtures?|testdata)\/|\.(cy|bench|test-d)\./;

/** The test titles in the base's test files that failed to load on the base. */
function declaredTests(harness: Harness, { tests }: Baseline, run: CheckRun): DeclaredTest[] {
  if (!tests) return allDeclaredTests(harness, run);
  const { dir } = harness.confinement;
  const isUnloaded = (path: string): boolean =>
    tests.unloaded.some(({ id, file }) => (file ? posix.join(dir, file) === path : id.includes(stemOf(path))));
  return titlesIn(harness, testFilesOf(harness).filter(isUnloaded));
}

/** The titles in all of the base's test files that are in the language which a check has run. */
function allDeclaredTests(harness: Harness, run: CheckRun): DeclaredTest[] {
  const isPython = (path: string): boolean => path.endsWith('.py');
  const ran = (run.cases ?? []).flatMap(({ file }) => file ?? []);
  const mayRun = (path: string): boolean => ran.length === 0 || ran.some((file) => isPython(file) === isPython(path));
  return titlesIn(harness, testFilesOf(harness).filter(mayRun));
}

function testFilesOf({ base, paths, confinement: { dir } }: Harness): string[] {
  return [...base.files.keys()].filter(
    (path) => isCode(path) && (dir === '' || isWithin(path, dir)) && paths.isReadOnly(path) && !OTHER_SUITE.test(path),
  );
}

function titlesIn({ base }: Harness, files: string[]): DeclaredTest[] {
  return files.flatMap((file) => {
    const text = textInBase(base, file);
    const titles = TITLES.flatMap((pattern) => [...text.matchAll(pattern)].map(({ groups }) => groups?.title ?? ''));
    return titles.map((title) => ({ file, title: title.replace(/\s+/g, ' ').trim() }));
  });
}
