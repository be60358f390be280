import { hashOf } from '../lib/disk/disk.js';
import { documentText, prepare } from '../lib/gate/gate.js';
import type { Testbed } from '../lib/gate/testbed.js';
import { writeTree } from '../lib/git/tree.js';
import { judgeDraft } from '../lib/judges/judge.js';
import { findWrite, resumeDraft, saveDraft, withContent } from '../lib/ledger/drafts.js';
import { warn } from '../lib/ledger/events.js';
import { copyBaseLogs } from '../lib/ledger/logs.js';
import { sharedBaseGate, type SharedGate, testsRunOn, verdictsOf } from '../lib/ledger/verdicts.js';
import type { Transition } from '../lib/loop/state.js';
import { dropProtected } from '../lib/paths/drop.js';
import { NO_CHANGES } from '../lib/types/draft.js';
import { droppedWarning } from '../lib/views/wording.js';
import { attempt, type Attempt, type StepInput } from './attempt.js';
import { assertRoom } from './failure.js';
import type { Services } from './services.js';

/** Makes a round's draft out of its write, under this rubric version, and runs the gate on it. */
export function check(services: Services, input: StepInput): Promise<Transition> {
  const { ledger, disk } = services;
  return attempt(services, 'gate', input, async (current) => {
    const { loop, round, log } = current;
    const isJudged = async (draft: string): Promise<boolean> =>
      (await verdictsOf(ledger, current.about(draft))).gate !== undefined;
    const stored = await resumeDraft(ledger, loop.id, round, input.version);
    if (stored && (await isJudged(stored.draft))) return current.judged(stored.draft);

    const testbed = await current.testbed();
    if (round === 0) return checkBase(current, testbed);

    const written = stored?.changes ?? (await findWrite(ledger, loop.id, round))?.changes;
    if (!written) throw new Error(`The ledger has no write of round ${round}.`);
    const raw = await withContent(ledger, loop.id, written);
    const { kept, dropped: refused } = stored ? { kept: raw, dropped: [] } : dropProtected(testbed, raw);
    const prepared = await prepare(testbed, kept, log);
    const { changes } = prepared;
    const dropped = [...refused, ...prepared.dropped];
    const { tree: draft, patch } = await writeTree(disk, testbed.base, changes);
    if (stored && stored.draft !== draft) throw new Error('The draft no longer comes out as it was stored.');
    await current.save(async (db) => {
      const row = { ...input, draft, changes: changes.files, dropped, output: documentText(testbed, changes) };
      await saveDraft(db, loop.id, row, changes, patch);
      if (dropped.length > 0) await warn(db, loop.id, droppedWarning(round, dropped));
    });
    if (await isJudged(draft)) return current.judged(draft);

    const ranOnBase = await testsRunOn(ledger, current.about(testbed.base.tree));
    const unjudged = { changes, prepared, verdicts: {}, evidence: [] };
    const { verdicts } = await judgeDraft(testbed, unjudged, { judges: ['gate'], ranOnBase, log });
    if (!verdicts.gate?.passed) await assertRoom(disk.home);
    return current.save((db) => current.saveVerdict(db, draft, 'gate', verdicts));
  });
}

/** Loops that run side by side on one base share one run of its checks. */
async function checkBase(current: Attempt, testbed: Testbed): Promise<Transition> {
  const { loop, rubric, log, services } = current;
  const { base, confinement } = testbed;
  const shareKey = hashOf(
    base.key,
    rubric.version,
    confinement.dir,
    confinement.sandboxed,
    loop.spec.unprotect,
    loop.taskQueue,
    loop.release,
  );
  const row = {
    round: 0,
    version: rubric.version,
    draft: base.tree,
    changes: [],
    dropped: [],
    output: documentText(testbed, NO_CHANGES),
  };

  const findShared = (): Promise<SharedGate | null> =>
    sharedBaseGate(services.ledger, loop.id, shareKey, loop.spec.ifFailing);
  const settle = async (shared: SharedGate | null): Promise<Transition> => {
    const unjudged = { changes: NO_CHANGES, verdicts: shared ? { gate: shared.verdict } : {}, evidence: [] };
    const judgement = await judgeDraft(testbed, unjudged, { judges: ['gate'], log });
    const { verdicts } = judgement;
    const ran = shared?.ran ?? judgement.ran;
    if (!shared && !verdicts.gate?.passed) await assertRoom(services.disk.home);
    return current.save(async (db) => {
      await saveDraft(db, loop.id, row, NO_CHANGES, Buffer.alloc(0));
      if (shared) await copyBaseLogs(db, shared.loopId, loop.id);
      return current.saveVerdict(db, base.tree, 'gate', verdicts, {
        testsRun: ran,
        shareKey: shared ? null : shareKey,
      });
    });
  };

  const ready = await findShared();
  if (ready) return settle(ready);
  return services.ledger.oneAtATime(shareKey, current.signal, async () => settle(await findShared()));
}
