import { hashOf } from '../lib/common/hash.js';
import { type Queue, queuedFor } from '../lib/common/waits.js';
import { documentText } from '../lib/judging/gate/document.js';
import type { Harness } from '../lib/judging/gate/harness.js';
import { mayPassLater } from '../lib/judging/gate/if-base-passes.js';
import { judgeDraft } from '../lib/judging/judge.js';
import type { GateVerdict } from '../lib/judging/verdicts/verdict.js';
import { saveDraft } from '../lib/ledger/drafts.js';
import { warn } from '../lib/ledger/events.js';
import { copyBaseLogs, newestSharedGate, type SharedGate } from '../lib/ledger/shared-gates.js';
import { variablesListedIn } from '../lib/rubric/rubric.js';
import type { LoopSpec } from '../lib/spec/spec.js';
import { toolchainKey } from '../lib/workspace/commands/environment.js';
import { NO_CHANGES } from '../lib/workspace/draft.js';
import type { Transition } from '../workflows/loop/state.js';
import type { Attempt } from './attempt.js';

// Runs the checks on a loop's base, unless another loop has lately run them on that tree.

const KEPT_MS = 60 * 60_000;
const SIDE_BY_SIDE_MS = 10 * 60_000;

export async function checkBase(current: Attempt, harness: Harness): Promise<Transition> {
  const { loop, rubric, log, services } = current;
  const { base } = harness;
  const admitted = rubric.checks.filter(({ isAdmitted }) => isAdmitted).map(({ name }) => name);
  const shareKey = shareKeyOf(current, harness, base.tree, admitted);
  const row = {
    round: 0,
    version: rubric.version,
    draft: base.tree,
    changes: [],
    dropped: [],
    output: documentText(harness, NO_CHANGES),
  };

  const findShared = async (): Promise<SharedGate | null> => {
    const shared = await newestSharedGate(services.ledger, loop.id, shareKey, KEPT_MS);
    return shared && shared.ageMs < maxAgeMsOf(shared, loop.spec) ? shared : null;
  };
  const settle = async (shared: SharedGate | null): Promise<Transition> => {
    const unjudged = { changes: NO_CHANGES, verdicts: shared ? { gate: verdictOnBase(shared) } : {}, evidence: [] };
    const judgement = await judgeDraft(harness, unjudged, { judges: ['gate'], log });
    const { verdicts } = judgement;
    const baselines = shared?.baselines ?? judgement.baselines;
    // A timeout may only show that the machine was busy, and leaves no baseline. The next loop tries for itself.
    const isShareable = !shared && !Object.values(baselines).some(({ timedOut }) => timedOut);
    return current.save(async (db) => {
      await saveDraft(db, loop.id, row, NO_CHANGES, Buffer.alloc(0));
      for (const warning of judgement.warnings) await warn(db, loop.id, warning);
      if (shared) await copyBaseLogs(db, shared, loop.id);
      return current.saveVerdict(db, base.tree, 'gate', verdicts, {
        baselines,
        shareKey: isShareable ? shareKey : null,
      });
    });
  };

  const ready = await findShared();
  if (ready) return settle(ready);
  const amongWorkers: Queue = (work) => services.ledger.oneAtATime(shareKey, current.signal, work);
  const amongLoops: Queue = (work) => services.disk.inTurn(shareKey, () => amongWorkers(work), current.signal);
  return queuedFor(current.waits, 'base', amongLoops, async () => settle(await findShared()));
}

/** Names all that we know a run of the checks on `tree` to depend on. `admitted` are checks that get no trial on it. */
export function shareKeyOf({ loop, rubric }: Attempt, harness: Harness, tree: string, admitted: string[]): string {
  const { base, confinement } = harness;
  const { source, unprotect, toolchain, variables } = loop.spec;
  return hashOf(
    source.kind === 'repo' && [source.location, source.conversions],
    tree,
    base.hidden,
    rubric.version,
    rubric.checks.map(({ name }) => name),
    admitted,
    confinement.dir,
    confinement.sandbox?.kind,
    confinement.readable,
    unprotect,
    loop.taskQueue,
    loop.release,
    toolchain && toolchainKey(confinement.env),
    variablesListedIn(rubric).map((name) => variables?.[name]),
    harness.copies.map(({ path, stamp }) => [path, stamp]),
  );
}

/**
 * A check may depend on the world outside. A stale pass only holds a draft to more, so it is kept for a while, but not
 * for a loop that asks what fails now. Anything else is shared only between loops that run side by side.
 */
function maxAgeMsOf({ verdict, isRunning }: SharedGate, { ifFailing, allowFailing }: LoopSpec): number {
  if (ifFailing) return 0;
  const isGreen =
    verdict.passed && verdict.checks.every(({ passed }) => passed) && !verdict.uncounted?.some(mayPassLater);
  if (isGreen && !allowFailing) return KEPT_MS;
  return isRunning ? SIDE_BY_SIDE_MS : 0;
}

/** Leaves out what a draft's verdict says of the draft against its own base. */
function verdictOnBase({ round, verdict }: SharedGate): GateVerdict {
  if (round === 0) return verdict;
  const { passed, score, threshold } = verdict;
  const checks = verdict.checks.map(({ shownBy: _shownBy, retired: _retired, ...check }) => check);
  return { passed, score, threshold, checks, setupFailure: null };
}
