import { toolchainKey } from '../lib/commands/environment.js';
import { type Queue, queuedFor } from '../lib/common/waits.js';
import { hashOf } from '../lib/disk/disk.js';
import { documentText } from '../lib/gate/document.js';
import type { Harness } from '../lib/gate/testbed.js';
import { judgeDraft } from '../lib/judges/judge.js';
import { saveDraft } from '../lib/ledger/drafts.js';
import { warn } from '../lib/ledger/events.js';
import { copyBaseLogs } from '../lib/ledger/journal.js';
import { sharedBaseGate, type SharedGate } from '../lib/ledger/verdicts.js';
import type { Transition } from '../lib/loop/state.js';
import { NO_CHANGES } from '../lib/types/draft.js';
import { variablesListedIn } from '../lib/types/rubric.js';
import type { Attempt } from './attempt.js';

/** Loops that run side by side on one base share one run of its checks. */
export async function checkBase(current: Attempt, harness: Harness): Promise<Transition> {
  const { loop, rubric, log, services } = current;
  const { base, confinement } = harness;
  const shareKey = hashOf(
    base.key,
    rubric.version,
    confinement.dir,
    confinement.sandbox?.kind,
    loop.spec.unprotect,
    loop.taskQueue,
    loop.release,
    loop.spec.toolchain && toolchainKey(confinement.env),
    variablesListedIn(rubric).map((name) => loop.spec.variables?.[name]),
    harness.copies.map(({ path, stamp }) => [path, stamp]),
  );
  const row = {
    round: 0,
    version: rubric.version,
    draft: base.tree,
    changes: [],
    dropped: [],
    output: documentText(harness, NO_CHANGES),
  };

  const findShared = (): Promise<SharedGate | null> =>
    sharedBaseGate(services.ledger, loop.id, shareKey, loop.spec.ifFailing);
  const settle = async (shared: SharedGate | null): Promise<Transition> => {
    const unjudged = { changes: NO_CHANGES, verdicts: shared ? { gate: shared.verdict } : {}, evidence: [] };
    const judgement = await judgeDraft(harness, unjudged, { judges: ['gate'], log });
    const { verdicts } = judgement;
    const baselines = shared?.baselines ?? judgement.baselines;
    // A timeout may only show that the machine was busy, and leaves no baseline. The next loop tries for itself.
    const isShareable = !shared && !Object.values(baselines).some(({ timedOut }) => timedOut);
    return current.save(async (db) => {
      await saveDraft(db, loop.id, row, NO_CHANGES, Buffer.alloc(0));
      for (const warning of judgement.warnings) await warn(db, loop.id, warning);
      if (shared) await copyBaseLogs(db, shared.loopId, loop.id);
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
