import { plural } from '../common/text.js';
import type { Baseline, CheckRun } from './baseline.js';
import { matchTests } from './match-tests.js';
import {
  type Bar,
  type CheckOutcome,
  filesThatDidNotRun,
  mayGoOnFailing,
  NOTHING_AMISS,
  problemOf,
} from './own-run.js';
import type { RetiredTest, TestCase } from './verdict.js';

// The held run is the draft with every test path as the base has it. It is judged once the own run has passed.

const HELD = "with the base's tests in place of the draft's";

/** What failed on the base is the task, and has to pass here. What passed there and does not pass here is retired. */
export function judgeHeldRun(bar: Bar, base: Baseline, held: CheckRun, own: CheckRun): CheckOutcome {
  const isExcused = mayGoOnFailing(bar);
  const known = base.tests;
  const cases = held.cases ?? [];
  if (!known || !held.cases) {
    const failed = cases.filter(({ status }) => status === 'failed');
    const problem = problemOf(held) ?? (failed.length > 0 ? `${plural(failed.length, 'test')} failed` : null);
    const lost = filesThatDidNotRun(base, held);
    if (problem === null && lost.length === 0) return { ...NOTHING_AMISS, retired: lostInOwnRun(held, own) };
    if (!base.passed && !isExcused) return failure(problem ?? 'a test file did not run', [...failed, ...lost]);
    const ids = known?.passed ?? (base.passed ? [bar.name] : []);
    const retired = ids.map((id) => ({ id, why: `${HELD}, the check fails: ${problem}` }));
    return { ...NOTHING_AMISS, retired, stillFailing: base.passed ? [] : [bar.name] };
  }

  const unloaded = known.unloaded.map(({ id }) => id);
  const { same, suites, fresh } = matchTests([...known.passed, ...known.skipped, ...known.failed, ...unloaded], cases);
  const notPassing = (ids: string[]): CheckOutcome['failedTests'] =>
    ids.filter((id) => same.get(id)?.status !== 'passed').map((id) => ({ id, message: whatBecameOf(same.get(id)) }));
  const stillRed = [
    ...notPassing(known.failed.filter((id) => !suites.has(id))),
    ...notPassing(unloaded.filter((id) => same.has(id))),
  ];
  // A test that the base never reported comes from a file that did not load there, or else from the draft's code.
  const strangers = fresh.filter(({ status }) => status === 'failed');
  const hasUnknownTests = unloaded.length > 0 || suites.size > 0 || isRedForNoKnownTest(base);
  const ofTheTask = hasUnknownTests
    ? [...strangers.filter((test) => !test.placeholder), ...filesThatDidNotRun(base, held)]
    : [];
  const unmet = isExcused ? ofTheTask : [...stillRed, ...ofTheTask];
  if (unmet.length > 0)
    return failure(`${plural(unmet.length, 'test')} that did not pass on the base still do not`, unmet);

  const broken = [
    ...notPassing(known.passed),
    ...notPassing(known.skipped.filter((id) => same.get(id)?.status === 'failed')),
  ];
  const retired = (broken.length > 0 ? broken : strangers).map(({ id, message }) => ({
    id,
    why: `${HELD}: ${message}`,
  }));
  const hasFailingTests = cases.some(({ status }) => status === 'failed');
  const unexplained = held.fault ?? held.badMetric ?? (hasFailingTests ? null : held.badExit);
  if (isRedForNoKnownTest(base) && !isExcused && problemOf(held) !== null)
    return failure(problemOf(held) ?? '', strangers);
  if (unexplained !== null && !(isExcused && isRedForNoKnownTest(base)))
    retired.push({ id: bar.name, why: `${HELD}, the check fails: ${unexplained}` });
  return {
    ...NOTHING_AMISS,
    retired: [...retired, ...lostInOwnRun(held, own)],
    stillFailing: stillRed.map(({ id }) => id),
  };
}

/** Some runners leave a file that does not load out of their report, and only their exit code tells. */
export function isRedForNoKnownTest({ passed, tests }: Baseline): boolean {
  return !passed && !tests?.failed.length && !tests?.unloaded.length;
}

/** Tests that pass in the held run and not in the own. Only this shows the loss of one that the base did not know. */
function lostInOwnRun(held: CheckRun, own: CheckRun): RetiredTest[] {
  const passing = (held.cases ?? []).filter(({ status }) => status === 'passed').map(({ id }) => id);
  const { same } = matchTests(passing, own.cases ?? []);
  const lost = passing.filter((id) => same.get(id)?.status !== 'passed');
  return lost.map((id) => ({ id, why: `in the draft's own tests, ${whatBecameOf(same.get(id))}` }));
}

function whatBecameOf(test: TestCase | undefined): string {
  if (!test) return 'it does not run';
  return test.status === 'skipped' ? 'it is skipped' : test.message || 'it fails';
}

function failure(problem: string, tests: CheckOutcome['failedTests']): CheckOutcome {
  const failedTests = tests.map(({ id, message }) => ({ id, message: `${HELD}: ${message}` }));
  return { ...NOTHING_AMISS, problem: `${HELD}, ${problem}`, failedTests };
}
