import { LRUCache } from 'lru-cache';
import { hashOf } from '../../common/hash.js';
import { inQueue } from '../../common/waits.js';
import type { Check } from '../../rubric/rubric.js';
import type { Baseline } from '../verdicts/baseline.js';
import { matchTests } from '../verdicts/match-tests.js';
import { problemOf } from '../verdicts/own-run.js';
import { canRunSideBySide, type JudgedCheck } from './check.js';
import type { Harness, Log } from './harness.js';
import { type Failure, KilledError } from './outcome.js';
import { type FinishedRun, runCheck } from './run-check.js';
import type { Tree } from './run.js';

// Finds the draft's tests that fail on the base's source, and so show the change. That informs the reviewer, and never blocks.

interface Showing {
  check: Check;
  base: Baseline;
  /** The draft's tests on the base's source. */
  tree: () => Promise<Tree | Failure>;
  log: Log;
}

/** A writer's `check`, the gate, and each later round with the same tests all ask about one tree. */
const recentRuns = new LRUCache<string, FinishedRun>({
  ttl: 3_600_000,
  maxSize: 50_000_000,
  sizeCalculation: ({ log, cases }) => 1000 + 2 * log.length + 200 * (cases?.length ?? 0),
});

/** Judges a check, and records in its result which tests show the change. */
export async function withShownBy(
  harness: Harness,
  showing: Showing,
  judge: () => Promise<JudgedCheck>,
): Promise<JudgedCheck> {
  const needless = new AbortController();
  const judging = judge();
  const stopUnlessPassed = judging.then(
    ({ result }) => (result.passed ? undefined : needless.abort()),
    () => needless.abort(),
  );
  const mayStart = canRunSideBySide(harness, showing.check) ? Promise.resolve() : stopUnlessPassed;
  const running = mayStart
    .then(() => runOnBaseSource(harness, showing, needless.signal))
    // The bug that a new test shows may be one that takes all memory.
    .catch((error: unknown) => (error instanceof KilledError ? null : Promise.reject(error)));
  // No command may outlive its step.
  await Promise.allSettled([judging, running]);

  const judged = await judging;
  const run = judged.result.passed ? await running : null;
  if (!run) return judged;
  await showing.log(`check:${showing.check.name} on the base's source`, `$ ${showing.check.run}\n${run.log}`);
  const shownBy = failingOnlyIn(run, judged, showing.base);
  return shownBy.length > 0 ? { ...judged, result: { ...judged.result, shownBy } } : judged;
}

async function runOnBaseSource(
  harness: Harness,
  { check, base, tree: treeOf }: Showing,
  needless: AbortSignal,
): Promise<FinishedRun | null> {
  needless.throwIfAborted();
  const tree = await treeOf();
  if (!('template' in tree)) return null;
  const { rubric, spec, copies, confinement } = harness;
  const { dir, env, sandbox, readable } = confinement;
  const key = hashOf(
    tree,
    check,
    base.rewrites,
    rubric.version,
    spec.unprotect,
    copies,
    dir,
    env,
    sandbox?.kind,
    readable,
  );
  const known = recentRuns.get(key);
  if (known) return known;

  const signal = AbortSignal.any([confinement.signal, needless]);
  const stoppable = { ...harness, confinement: { ...confinement, signal } };
  const run = await inQueue(harness.inSlot, () => runCheck(stoppable, tree, check, base), signal);
  // A timeout may only show that the machine was busy.
  if (run.fault === null) recentRuns.set(key, run);
  return run;
}

function failingOnlyIn(run: FinishedRun, { check, own }: JudgedCheck, base: Baseline): string[] {
  if (!own.cases) return problemOf(own) === null && problemOf(run) !== null ? [check.name] : [];

  const passing = own.cases.filter(({ status }) => status === 'passed').map(({ id }) => id);
  const { same } = matchTests(passing, run.cases ?? []);
  const passedBefore = new Set(base.tests?.passed);
  // Where its file does not load, a test is missing from the report. An old test of that file shows nothing.
  const isMissing = (id: string): boolean => !same.has(id) && !passedBefore.has(id) && problemOf(run) !== null;
  return passing.filter((id) => same.get(id)?.status === 'failed' || isMissing(id));
}
