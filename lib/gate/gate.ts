import { type PathKind, testFilesAmong } from '../paths/kinds.js';
import { isManifest } from '../paths/names.js';
import { type Changes, type FileChange, isSameChange, merge, NO_CHANGES, only } from '../types/draft.js';
import { baselineOf, type Baselines } from '../verdicts/baseline.js';
import { isStatic } from '../verdicts/coverage.js';
import { type GateVerdict, retiredBy, scoreGate } from '../verdicts/verdict.js';
import { judgeCheck, type JudgedCheck } from './check.js';
import { checkSchema } from './document.js';
import { gapsOf } from './gaps.js';
import type { Prepared } from './prepare.js';
import type { Tree } from './run.js';
import { testsFailingWithoutChange } from './shown-by.js';
import type { Harness, Log } from './testbed.js';

export interface GateRun {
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
