import { StepLog } from '../lib/agents/sessions/progress.js';
import { hashOf } from '../lib/common/hash.js';
import { type Queue, queuedFor } from '../lib/common/waits.js';
import { documentText } from '../lib/judging/gate/document.js';
import type { Harness } from '../lib/judging/gate/harness.js';
import { judgeDraft } from '../lib/judging/judge.js';
import type { Baseline, Baselines } from '../lib/judging/verdicts/baseline.js';
import { matchTests } from '../lib/judging/verdicts/match-tests.js';
import type { GateVerdict } from '../lib/judging/verdicts/verdict.js';
import { saveDraft } from '../lib/ledger/drafts.js';
import { warn } from '../lib/ledger/events.js';
import { copyBaseLogs, newestSharedGate, replaceBorrowedGate, type SharedGate } from '../lib/ledger/shared-gates.js';
import { baselinesOf, verdictsOf } from '../lib/ledger/verdicts.js';
import { variablesListedIn } from '../lib/rubric/rubric.js';
import { localeOf, toolchainKey } from '../lib/workspace/commands/environment.js';
import { NO_CHANGES } from '../lib/workspace/draft.js';
import type { Transition } from '../workflows/loop/state.js';
import type { Attempt } from './attempt.js';

// Runs the checks on a loop's base, unless another loop has lately run them on that tree.

const KEPT_MS = 60 * 60_000;

export async function checkBase(current: Attempt, harness: Harness): Promise<Transition> {
  const { loop, rubric, log, services } = current;
  const { base } = harness;
  const shareKey = baseKeyOf(current, harness);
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
    return shared && (!shared.isOlder || mayBorrow(current, shared.verdict)) ? shared : null;
  };
  const settle = async (shared: SharedGate | null): Promise<Transition> => {
    const gate = shared && { ...verdictOnBase(shared), ...(shared.isOlder && { isBorrowed: true as const }) };
    const unjudged = { changes: NO_CHANGES, verdicts: gate ? { gate } : {}, evidence: [] };
    const judgement = await judgeDraft(harness, unjudged, { judges: ['gate'], log });
    const { verdicts } = judgement;
    const baselines = shared?.baselines ?? judgement.baselines;
    if (shared?.isOlder) log('base', `The checks passed on these files within the hour, in ${shared.loopId}.`);
    return current.save(async (db) => {
      await saveDraft(db, loop.id, row, NO_CHANGES, Buffer.alloc(0));
      for (const warning of judgement.warnings) await warn(db, loop.id, warning);
      if (shared) await copyBaseLogs(db, shared, loop.id);
      return current.saveVerdict(db, base.tree, 'gate', verdicts, {
        baselines,
        shareKey: !shared && isShareable(baselines) ? shareKey : null,
      });
    });
  };

  const ready = await findShared();
  if (ready) return settle(ready);
  const amongWorkers: Queue = (work) => services.ledger.oneAtATime(shareKey, current.signal, work);
  const amongLoops: Queue = (work) => services.disk.inTurn(shareKey, () => amongWorkers(work), current.signal);
  return queuedFor(current.waits, 'base', amongLoops, async () => settle(await findShared()));
}

/**
 * A check may depend on the world outside, so an older run is good only for a draft that simply passes. Where more rests
 * on it, this runs the base afresh. It tells whether the result is another.
 */
export async function renewBase(current: Attempt, harness: Harness): Promise<boolean> {
  const { ledger } = current.services;
  const about = current.about(harness.base.tree);
  if (!(await verdictsOf(ledger, about)).gate?.isBorrowed) return false;
  const borrowed = await baselinesOf(ledger, about);
  const logs = new StepLog(ledger, current.lease, 0);
  const unjudged = { changes: NO_CHANGES, verdicts: {}, evidence: [] };
  const { verdicts, baselines, warnings } = await judgeDraft(harness, unjudged, { judges: ['gate'], log: logs.add });
  const shareKey = isShareable(baselines) ? baseKeyOf(current, harness) : null;
  await current.save(async (db) => {
    for (const warning of warnings) await warn(db, current.loop.id, warning);
    if (verdicts.gate) await replaceBorrowedGate(db, about, verdicts.gate, { baselines, shareKey });
  }, logs);
  return !Object.entries(borrowed).every(([name, before]) => isStillGreen(before, baselines[name]));
}

function isStillGreen(before: Baseline, now: Baseline | undefined): boolean {
  if (!now?.passed) return false;
  const [passed, cases] = [before.tests?.passed ?? [], (now.tests?.passed ?? []).map((id) => ({ id }))];
  return passed.length === cases.length && matchTests(passed, cases).fresh.length === 0;
}

/** A timeout may only show that the machine was busy, and leaves no baseline. The next loop tries for itself. */
function isShareable(baselines: Baselines): boolean {
  return !Object.values(baselines).some(({ timedOut }) => timedOut);
}

function baseKeyOf(current: Attempt, harness: Harness): string {
  const admitted = current.rubric.checks.filter(({ isAdmitted }) => isAdmitted).map(({ name }) => name);
  return shareKeyOf(current, harness, harness.base.tree, admitted);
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
    localeOf(confinement.env),
    variablesListedIn(rubric).map((name) => variables?.[name]),
    harness.copies.map(({ path, stamp }) => [path, stamp]),
  );
}

/**
 * An older failure may have been mended since, and would excuse a draft that brings it back. A mounted folder may have
 * gained cases that an older run does not know.
 */
function mayBorrow({ loop: { spec }, rubric }: Attempt, { passed, checks, uncounted }: GateVerdict): boolean {
  const isGreen = passed && checks.every((check) => check.passed) && !uncounted;
  return isGreen && rubric.mount.length === 0 && !spec.ifFailing && !spec.allowFailing;
}

/** Leaves out what a draft's verdict says of the draft against its own base. */
function verdictOnBase({ round, verdict }: SharedGate): GateVerdict {
  if (round === 0) return verdict;
  const { passed, score, threshold } = verdict;
  const checks = verdict.checks.map(({ shownBy: _shownBy, retired: _retired, ...check }) => check);
  return { passed, score, threshold, checks, setupFailure: null };
}
