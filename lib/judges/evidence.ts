import { StepError } from '../common/errors.js';
import { capture, type Capture } from '../gate/evidence.js';
import { prepareAgain } from '../gate/prepare.js';
import type { Harness, Log } from '../gate/testbed.js';
import { type Changes, NO_CHANGES } from '../types/draft.js';
import type { Baselines } from '../verdicts/baseline.js';
import type { EvidenceFile, EvidenceVerdict } from '../verdicts/verdict.js';

/** Runs the rubric's `evidence` command. Its failure is the writer's only where it works on the base. */
export async function captureDraft(
  harness: Harness,
  changes: Changes,
  base: Baselines | null,
  log: Log,
): Promise<{ verdict: EvidenceVerdict; files: EvidenceFile[]; warnings: string[] }> {
  const command = harness.rubric.evidence;
  if (!command) throw new Error('The rubric has no evidence command.');
  // A capture often builds as the checks do.
  const rewrites = Object.values(base ?? {}).flatMap((baseline) => baseline.rewrites);
  const captureOn = async (content: Changes, name: string): Promise<Capture> => {
    const tree = await prepareAgain(harness, content, log);
    const captured = await harness.inSlot(() => capture(harness, tree, command, rewrites));
    await log(name, `$ ${command.run}\n${captured.log}`);
    return captured;
  };

  const { files, failure, skipped } = await captureOn(changes, 'evidence');
  const isBase = changes.files.length === 0;
  if (failure && (isBase || (await captureOn(NO_CHANGES, 'evidence on the base')).failure)) {
    const message = 'The capture fails on the base too, so the draft is not at fault. Mend the capture, or retry.';
    throw new StepError({ kind: 'person' }, message, `${failure.problem}\n${failure.excerpt}`);
  }
  const listed = files.map(({ name, mediaType, content }) => ({ name, mediaType, bytes: content.length }));
  const warnings =
    skipped.length > 0 ? [`Evidence that is neither image nor text was left out: ${skipped.join(', ')}`] : [];
  return { verdict: { failure, files: listed }, files, warnings };
}
