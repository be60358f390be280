import { judgeDraft } from '../lib/judges/judge.js';
import { warn } from '../lib/ledger/events.js';
import { baselinesOf, saveEvidence } from '../lib/ledger/verdicts.js';
import type { Transition } from '../lib/loop/state.js';
import { attempt, type StepInput } from './attempt.js';
import type { Services } from './services.js';

/** Captures a draft's evidence. */
export function capture(services: Services, input: StepInput): Promise<Transition> {
  return attempt(services, 'evidence', input, async (current) => {
    const { loop, log } = current;
    const draft = await current.storedDraft();
    if (draft.verdicts.evidence) return current.judged(draft.hash);

    const harness = await current.harness();
    const base = await baselinesOf(services.ledger, current.about(harness.base.tree));
    const { verdicts, evidence, warnings } = await judgeDraft(harness, draft, {
      judges: ['evidence'],
      base,
      log,
    });
    return current.save(async (db) => {
      for (const warning of warnings) await warn(db, loop.id, warning);
      await saveEvidence(db, current.about(draft.hash), evidence);
      return current.saveVerdict(db, draft.hash, 'evidence', verdicts);
    });
  });
}
