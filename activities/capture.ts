import { StepError } from '../lib/common/errors.js';
import { type Capture, capture as captureTree } from '../lib/gate/evidence.js';
import { prepare } from '../lib/gate/gate.js';
import { draftOf, withContent } from '../lib/ledger/drafts.js';
import { warn } from '../lib/ledger/events.js';
import { saveEvidence, verdictsOf } from '../lib/ledger/verdicts.js';
import type { Transition } from '../lib/loop/state.js';
import { type Changes, NO_CHANGES } from '../lib/types/draft.js';
import { attempt, type StepInput } from './attempt.js';
import type { Services } from './services.js';

/** Runs the rubric's `evidence` command. Its failure is the writer's only where it works on the base. */
export function capture(services: Services, input: StepInput): Promise<Transition> {
  const { ledger } = services;
  return attempt(services, 'evidence', input, async (current) => {
    const { loop, log, rubric } = current;
    const { draft, changes } = await draftOf(ledger, loop.id, input.round, input.version);
    const command = rubric.evidence;
    if (!command || (await verdictsOf(ledger, current.about(draft))).evidence) return current.judged(draft);

    const testbed = await current.testbed();
    const captureOn = async (content: Changes, name: string): Promise<Capture> => {
      const { tree, failure } = await prepare(testbed, content, log);
      if (!tree)
        throw new StepError({ kind: 'retry' }, 'The setup that passed for the checks now fails.', failure.excerpt);
      const captured = await captureTree(testbed, tree, command);
      log(name, `$ ${command.run}\n${captured.log}`);
      return captured;
    };
    const { files, failure, skipped } = await captureOn(await withContent(ledger, loop.id, changes), 'evidence');
    if (failure && (changes.length === 0 || (await captureOn(NO_CHANGES, 'evidence on the base')).failure)) {
      const message = 'The capture fails on the base too, so the draft is not at fault. Mend the capture, or retry.';
      throw new StepError({ kind: 'person' }, message, `${failure.problem}\n${failure.excerpt}`);
    }

    return current.save(async (db) => {
      if (skipped.length > 0)
        await warn(db, loop.id, `Evidence that is neither image nor text was left out: ${skipped.join(', ')}`);
      await saveEvidence(db, current.about(draft), files);
      const listed = files.map(({ name, mediaType, content }) => ({ name, mediaType, bytes: content.length }));
      return current.saveVerdict(db, draft, 'evidence', { failure, files: listed });
    });
  });
}
