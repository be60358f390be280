import { isBinary } from '../../common/binary.js';
import { some } from '../../common/text.js';
import type { Check } from '../../rubric/rubric.js';
import { type Changes, contentOf, type FileChange, type IgnoredWork, only } from '../../workspace/draft.js';
import { checkFilesOf } from '../paths/check-files.js';
import { whyNeeded } from '../paths/ignored.js';
import { type PathKind, testFilesAmong } from '../paths/kinds.js';
import { isManifest } from '../paths/names.js';
import { type Baseline, baselineOf, type Baselines } from '../verdicts/baseline.js';
import { lacksBaseline } from '../verdicts/held-run.js';
import { isStatic } from '../verdicts/summarize.js';
import { type CheckResult, type GateVerdict, isExcused, scoreGate, type Uncounted } from '../verdicts/verdict.js';
import { judgeCheck, type JudgedCheck } from './check.js';
import { holdsOwnTests } from './declared-tests.js';
import { checkSchema } from './document.js';
import { doubtsOfChecks, doubtsOfRepair, doubtsOfSetup } from './doubts.js';
import type { Harness, Log } from './harness.js';
import { tryOnBase } from './if-base-passes.js';
import { keptFor } from './kept.js';
import { filesWithNewMarkers } from './markers.js';
import type { Failure } from './outcome.js';
import { type Prepared, type Ready, withoutStaleOutputs } from './prepare.js';
import type { Tree } from './run.js';
import { withShownBy } from './shown.js';

// Runs all the checks on a draft, and gives the gate's verdict.

interface GateRun {
  verdict: GateVerdict;
  /** Each check's result, to compare later drafts with. */
  baselines: Baselines;
  /** Whether the tree, were it a base, would get these same baselines. */
  isLikeBase?: boolean;
}

/** Runs every check. With no `base`, the tree is itself the base, and nothing is compared. */
export async function runGate(
  harness: Harness,
  prepared: Prepared,
  base: Baselines | null,
  log: Log,
  ignoredWork: IgnoredWork[] = [],
): Promise<GateRun> {
  const { threshold, evidence, checks } = harness.rubric;
  if (!prepared.tree)
    return {
      verdict: { passed: false, score: 0, threshold, checks: [], setupFailure: prepared.failure },
      baselines: {},
    };

  const job = { base, log, expected: ignoredWork.map(({ path }) => path) };
  const stale = prepared.tree.build?.stale;
  const hasSureReport = ({ name, junit }: Check): boolean => junit !== null && !base?.[name]?.tests?.isPrinted;
  const how = checks.every((check) => hasSureReport(check) || isStatic(check)) ? 'removed' : 'spoiled';
  // Checks that pass without the base's build have not tested it. A capture might still show it.
  const without =
    stale?.outputs.length && !evidence ? await runChecks(harness, withoutStaleOutputs(prepared, how), job) : null;
  const isProven = without !== null && without.passed && without.results.every(({ retired }) => !retired);
  const run = isProven ? without : await runChecks(harness, prepared, job);
  const baselines = run.checked.map(({ check, result, own }) => [
    check.name,
    { ...baselineOf(own, result.passed, own.rewrote), made: own.added },
  ]);

  const found = [
    ...(run.passed ? [] : doubtsOfChecks(run.results)),
    ...(stale && !isProven ? doubtsOfSetup(stale) : []),
    ...(base ? doubtsOfRepair(harness, prepared.changes) : []),
  ];
  const doubts = found.filter(({ id }) => !harness.bar.settled.includes(id));
  // A file that the checks make is output, whoever has run that build.
  const unmade = ignoredWork.filter(({ path }) => !run.checked.some(({ own }) => own.made.includes(path)));
  const leftOut = unmade.map((work) => ({ path: work.path, reason: whyNeeded(work) }));
  const marked = base ? await filesWithNewMarkers(harness, prepared.changes) : [];
  const isWhole = leftOut.length === 0 && marked.length === 0;
  const goesOn = isWhole && (run.passed || run.passesIfExcused);
  const passed =
    goesOn && (run.passed || doubtsOfChecks(run.results).every((one) => !doubts.some(({ id }) => id === one.id)));
  const verdict: GateVerdict = {
    passed,
    score: isWhole ? run.score : 0,
    threshold,
    checks: run.results,
    setupFailure: null,
    ...(goesOn && !passed && { isExcused: true }),
    ...(goesOn && doubts.length > 0 && { doubts }),
    ...(leftOut.length > 0 && { leftOut }),
    ...(marked.length > 0 && { marked }),
    ...(run.uncounted.length > 0 && { uncounted: run.uncounted }),
    ...(base && notesOn(harness, prepared.changes, run.checked, base)),
  };
  const isLikeBase = base !== null && passed && ranLikeBase(harness, prepared.tree, base, run.checked);
  return { verdict, baselines: Object.fromEntries(baselines) as Baselines, isLikeBase };
}

/** A base gets a real `setup`, may rewrite protected files, and has every check tried, some in half of their time. */
function ranLikeBase({ rubric }: Harness, { build }: Tree, base: Baselines, checked: JudgedCheck[]): boolean {
  const isPlain = ({ check, result }: JudgedCheck): boolean =>
    result.passed &&
    !result.stillFailing &&
    base[check.name]?.rewrites.length === 0 &&
    !(check.ifBasePasses && result.durationMs > check.timeoutMs / 2);
  const ranAll = checked.length === rubric.checks.length && !rubric.leftOut?.length;
  return ranAll && checked.every(isPlain) && !build?.stale && !build?.removed.length;
}

interface ChecksRun extends Pick<GateVerdict, 'passed' | 'score'> {
  checked: JudgedCheck[];
  /** With that of a document's schema. */
  results: CheckResult[];
  passesIfExcused: boolean;
  uncounted: Uncounted[];
}

/** `expected` are files that the draft lacks, and that a check may make. */
async function runChecks(
  harness: Harness,
  prepared: Ready,
  { base, log, expected }: { base: Baselines | null; log: Log; expected: string[] },
): Promise<ChecksRun> {
  const { threshold, checks } = harness.rubric;
  const { tree, changes } = prepared;
  const isCompared = base !== null && checks.length > 0;
  const kinds = isCompared ? harness.paths.kindsOf(changes) : new Map<string, PathKind>();
  const isKind = (kind: PathKind['kind'], { path }: FileChange): boolean => kinds.get(path)?.kind === kind;
  const hasTests = changes.files.some((change) => isKind('test', change));
  const trees = {
    own: { ...tree, expected },
    held: hasTests ? await prepared.treeOf(only(changes, (change) => !isKind('test', change))) : null,
    kept: isCompared ? keptFor(harness, changes) : [],
    treeOf: (form: Changes): Promise<Tree | Failure> => prepared.treeOf(form),
    changesTests: testFilesAmong(kinds).length > 0 || changes.files.some(({ path }) => holdsOwnTests(harness, path)),
  };

  const isSource = (change: FileChange): boolean => isKind('free', change) && !isManifest(change.path);
  const showsChange = harness.spec.contract.judges === 'all' && hasTests && changes.files.some(isSource);
  const onBaseSource = (): Promise<Tree | Failure> => prepared.treeOf(only(changes, (change) => !isSource(change)));

  const checked: JudgedCheck[] = [];
  const uncounted: Uncounted[] = [];
  const judge = (check: Check): Promise<JudgedCheck> => {
    // Old tests may rightly fail a type check against a changed signature, and a linter has no tests to hold a draft to.
    const isAlone = check.ifBasePasses && isStatic(check) && !runsAny(harness, check, testFilesAmong(kinds));
    const forms = isAlone ? { ...trees, held: null, kept: [] } : trees;
    const baseline = base?.[check.name] ?? null;
    const judgeIt = (): Promise<JudgedCheck> => judgeCheck(harness, check, forms, baseline, log);
    if (!showsChange || !baseline || check.hidden || isStatic(check)) return judgeIt();
    return withShownBy(harness, { check, base: baseline, tree: onBaseSource, log }, judgeIt);
  };
  for (const check of checks) {
    if (check.ifBasePasses && base && !base[check.name]) continue;
    const one = await (check.ifBasePasses && !check.isAdmitted && !base ? tryOnBase(check, judge) : judge(check));
    if ('result' in one) checked.push(one);
    else if (!check.hidden) uncounted.push(one);
  }
  const schema = await checkSchema(harness, changes);
  const scoreWith = (counts: (result: CheckResult) => boolean): ReturnType<typeof scoreGate> =>
    scoreGate(
      [
        ...(schema ? [{ ...schema, weight: 1, required: true }] : []),
        ...checked.map(({ check, result }) => ({ ...check, passed: counts(result) })),
      ],
      threshold,
    );
  const score = scoreWith(({ passed }) => passed);
  const passesIfExcused = scoreWith((result) => result.passed || isExcused(result)).passed;

  const results = [...(schema ? [schema] : []), ...checked.map(({ result }) => result)];
  return { ...score, passesIfExcused, checked, results, uncounted };
}

/** A linter's own script may be among the tests, where a writer can change it. */
function runsAny({ base, rubric, confinement }: Harness, check: Check, paths: string[]): boolean {
  if (paths.length === 0) return false;
  const files = checkFilesOf(base, { ...rubric, checks: [check], evidence: null }, confinement.dir);
  return paths.some((path) => files.whyGuarded(path) !== null);
}

/** What people, and the drafts above this one, need to know beside its result. */
function notesOn(harness: Harness, changes: Changes, checked: JudgedCheck[], base: Baselines): Partial<GateVerdict> {
  const gained = checked.filter((one) => one.gained.length > 0).map((one) => [one.check.name, one.gained] as const);
  const retiredEarlier = [...new Set(checked.flatMap((one) => one.retiredEarlier))];
  const gaps = gapsOf(changes, checked, base);
  const retires = checked.some(({ result }) => result.retired);
  return {
    gained: Object.fromEntries(gained),
    ...(retires && { testFiles: testFilesAmong(harness.paths.kindsOf(changes)) }),
    ...(retiredEarlier.length > 0 && { retiredEarlier }),
    ...(gaps.length > 0 && { gaps }),
  };
}

/** Caveats about one run of the gate. Reports print these, so they never name a hidden check. */
function gapsOf(changes: Changes, checked: JudgedCheck[], base: Baselines): string[] {
  const binary = changes.files.filter(({ path, file }) => file && isBinary(path, contentOf(changes, file.blob)));
  return [
    ...checked.filter(({ check }) => !check.hidden).flatMap((one) => gapsOfCheck(one, base[one.check.name])),
    ...checked.filter(({ check, result }) => check.hidden && result.flaky).map(() => 'A hidden check is flaky.'),
    ...(binary.length > 0 ? [`No judge can read the binary change to ${some(binary.map(({ path }) => path))}.`] : []),
  ];
}

function gapsOfCheck({ check, result, retiredEarlier }: JudgedCheck, base: Baseline | undefined): string[] {
  const { name, stillFailing = [], flaky } = result;
  const gaps: [boolean, string][] = [
    [
      result.passed && stillFailing.length > 0,
      `Under --allow-failing, ${name} fails as it did on the base: ${some(stillFailing, 20)}. That would hide the failure of any other step in its command.`,
    ],
    [retiredEarlier.length > 0, `An earlier draft, which was accepted, retired ${some(retiredEarlier, 20)}.`],
    [flaky === true, `The check ${name} is flaky: it passed only on a retry.`],
    [
      check.junit !== null && base !== undefined && lacksBaseline(base),
      `The check ${name} has no full baseline: on the base it did not report all of its tests.`,
    ],
    [
      Boolean(base?.rewrites.length),
      `The check ${name} rewrites ${some(base?.rewrites ?? [])}, and so could the code under test.`,
    ],
  ];
  return gaps.filter(([applies]) => applies).map(([, text]) => text);
}
