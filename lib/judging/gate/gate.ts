import { isBinary } from '../../common/binary.js';
import { some } from '../../common/text.js';
import type { Conflict } from '../../spec/contract.js';
import {
  type Changes,
  contentOf,
  type FileChange,
  isSameChange,
  merge,
  NO_CHANGES,
  only,
} from '../../workspace/draft.js';
import { type PathKind, testFilesAmong } from '../paths/kinds.js';
import { isManifest } from '../paths/names.js';
import { type Baseline, baselineOf, type Baselines } from '../verdicts/baseline.js';
import { lacksBaseline } from '../verdicts/held-run.js';
import { matchTests } from '../verdicts/match-tests.js';
import { problemOf } from '../verdicts/own-run.js';
import { isStatic } from '../verdicts/summarize.js';
import { type GateVerdict, retiredBy, scoreGate } from '../verdicts/verdict.js';
import { judgeCheck, type JudgedCheck } from './check.js';
import { checkSchema } from './document.js';
import type { Harness, Log } from './harness.js';
import type { Prepared } from './prepare.js';
import { runCheck } from './run-check.js';
import type { Tree } from './run.js';

// Runs all the checks on a draft, and gives the gate's verdict.

interface GateRun {
  verdict: GateVerdict;
  /** Each check's result, to compare later drafts with. */
  baselines: Baselines;
}

/** Runs every check. With no `base`, the tree is itself the base, and nothing is compared. */
export async function runGate(
  harness: Harness,
  prepared: Prepared,
  base: Baselines | null,
  log: Log,
  given: Changes = NO_CHANGES,
): Promise<GateRun> {
  const { threshold, checks } = harness.rubric;
  if (!prepared.tree)
    return {
      verdict: { passed: false, score: 0, threshold, checks: [], setupFailure: prepared.failure },
      baselines: {},
    };

  const { tree, changes } = prepared;
  const kinds = base && checks.length > 0 ? harness.paths.kindsOf(changes) : new Map<string, PathKind>();
  const isKind = (kind: PathKind['kind'], { path }: FileChange): boolean => kinds.get(path)?.kind === kind;
  const hasTests = changes.files.some((change) => isKind('test', change));
  const hasOpenedTests = [...kinds.values()].some((kind) => kind.kind === 'free' && kind.openedFrom === 'test');
  const withoutTests = only(changes, (change) => !isKind('test', change));
  const held = hasTests ? await prepared.treeOf(withoutTests) : null;
  const givenTests = base && checks.length > 0 ? testsOf(harness, given) : NO_CHANGES;
  const needsGivenRun = differsFromGiven(changes, withoutTests, givenTests);
  const asGiven = needsGivenRun ? await prepared.treeOf(merge(withoutTests, givenTests)) : null;
  const trees = { own: tree, held, asGiven, changesTests: hasTests || hasOpenedTests };

  const checked: JudgedCheck[] = [];
  for (const check of checks) checked.push(await judgeCheck(harness, check, trees, base?.[check.name] ?? null, log));
  const schema = await checkSchema(harness, changes);
  const score = scoreGate(
    [
      ...(schema ? [{ ...schema, weight: 1, required: true }] : []),
      ...checked.map(({ check, result }) => ({ ...check, passed: result.passed })),
    ],
    threshold,
  );

  const isSource = (change: FileChange): boolean => isKind('free', change) && !isManifest(change.path);
  const isReported = base && harness.spec.contract.judges === 'all';
  if (isReported && score.passed && hasTests && changes.files.some(isSource)) {
    const onBaseSource = await prepared.treeOf(only(changes, (change) => !isSource(change)));
    if ('template' in onBaseSource) await recordShownBy(harness, checked, onBaseSource, base, log);
  }

  const results = [...(schema ? [schema] : []), ...checked.map(({ result }) => result)];
  const gaps = gapsOf(tree, checked, base);
  const baselines = checked.map(({ check, result, own }) => [check.name, baselineOf(own, result.passed, own.rewrote)]);
  const verdict = { ...score, threshold, checks: results, setupFailure: null, ...(gaps.length > 0 && { gaps }) };
  return {
    verdict: retiredBy(verdict).length > 0 ? { ...verdict, testFiles: testFilesAmong(kinds) } : verdict,
    baselines: Object.fromEntries(baselines) as Baselines,
  };
}

/** Whether the loop began with a change that had tests, and the draft has since changed or added tests. */
function differsFromGiven(draft: Changes, withoutTests: Changes, givenTests: Changes): boolean {
  if (givenTests.files.length === 0) return false;
  const keepsGivenTests = givenTests.files.every((test) => draft.files.some((one) => isSameChange(one, test)));
  // A new file could shadow or skip the given tests, as it could the base's.
  const addsTests = draft.files.length - withoutTests.files.length > givenTests.files.length;
  return !keepsGivenTests || addsTests;
}

function testsOf({ paths }: Harness, changes: Changes): Changes {
  const kinds = paths.kindsOf(changes);
  return only(changes, ({ path }) => kinds.get(path)?.kind === 'test');
}

/** Records which of the draft's tests fail on the base's source. That informs the reviewer, and never blocks. */
async function recordShownBy(
  harness: Harness,
  checked: JudgedCheck[],
  tree: Tree,
  base: Baselines,
  log: Log,
): Promise<void> {
  for (const one of checked) {
    const { check, result } = one;
    const baseline = base[check.name];
    if (!baseline || !result.passed || check.hidden || isStatic(check)) continue;
    const shown = await testsFailingWithoutChange(harness, one, tree, baseline, log);
    if (shown.length > 0) result.shownBy = shown;
  }
}

/** Runs the draft's tests on the base's source. Those that fail there, and pass on the draft, show the change. */
async function testsFailingWithoutChange(
  harness: Harness,
  { check, own }: JudgedCheck,
  tree: Tree,
  base: Baseline,
  log: Log,
): Promise<string[]> {
  const run = await harness.inSlot(() => runCheck(harness, tree, check, base));
  await log(`check:${check.name} on the base's source`, `$ ${check.run}\n${run.log}`);
  if (!own.cases) return problemOf(own) === null && problemOf(run) !== null ? [check.name] : [];

  const passing = own.cases.filter(({ status }) => status === 'passed').map(({ id }) => id);
  const { same } = matchTests(passing, run.cases ?? []);
  const passedBefore = new Set(base.tests?.passed);
  // Where its file does not load, a test is missing from the report. An old test of that file shows nothing.
  const isMissing = (id: string): boolean => !same.has(id) && !passedBefore.has(id) && problemOf(run) !== null;
  return passing.filter((id) => same.get(id)?.status === 'failed' || isMissing(id));
}

/** Caveats about one run of the gate. Reports print these, so they never name a hidden check. */
function gapsOf(tree: Tree, checked: JudgedCheck[], base: Baselines | null): string[] {
  if (base === null) return [];
  const { changes, build } = tree;
  const binary = changes.files.filter(({ path, file }) => file && isBinary(path, contentOf(changes, file.blob)));
  const stale = build?.stale ?? [];
  return [
    ...checked.filter(({ check }) => !check.hidden).flatMap((one) => gapsOfCheck(one, base[one.check.name])),
    ...checked.filter(({ check, result }) => check.hidden && result.flaky).map(() => 'A hidden check is flaky.'),
    ...(binary.length > 0 ? [`No judge can read the binary change to ${some(binary.map(({ path }) => path))}.`] : []),
    ...(stale.length > 0
      ? [`The checks got ${some(stale)} as \`setup\` made it from the base, not from the draft.`]
      : []),
  ];
}

function gapsOfCheck({ check, result }: JudgedCheck, base: Baseline | undefined): string[] {
  const { name, stillFailing = [], flaky } = result;
  const gaps: [boolean, string][] = [
    [
      stillFailing.length > 0,
      `Under --allow-failing, ${name} fails as it did on the base: ${some(stillFailing, 20)}. That would hide the failure of any other step in its command.`,
    ],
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

const MARKER = /^(<{7}|>{7}) [\da-f]{40}/m;

/** Fails a draft that leaves a merge conflict untouched, or keeps a conflict marker. Null if all are resolved. */
export function verdictOnConflicts(merged: Conflict[], draft: Changes, threshold: number): GateVerdict | null {
  const isOpen = ({ path, change: left }: Conflict): boolean => {
    const now = draft.files.find((one) => one.path === path);
    if (!now) return left === null;
    if (left && isSameChange(left, now)) return true;
    return now.file !== null && MARKER.test(Buffer.from(contentOf(draft, now.file.blob)).toString());
  };
  const conflicts = merged.filter(isOpen).map(({ path }) => path);
  return conflicts.length > 0
    ? { passed: false, score: 0, threshold, checks: [], setupFailure: null, conflicts }
    : null;
}
