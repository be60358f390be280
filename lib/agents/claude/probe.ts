import { StepError } from '../../common/errors.js';
import type { Call } from '../../types/call.js';
import type { Effort } from '../../types/options.js';
import { SAMPLE_SPLIT, SAMPLE_WRITE, sampleReview } from '../samples.js';
import { type Brief, firstQuestion, reviewBrief, splitBrief, writerBrief } from './briefs.js';
import { Model } from './model.js';

const TIMEOUT_MS = 60_000;

const BRIEFS = {
  writer: (): Brief => writerBrief(SAMPLE_WRITE),
  reviewer: (): Brief => reviewBrief(sampleReview('reviewer')),
  policy: (): Brief => reviewBrief(sampleReview('policy')),
  split: (): Brief => splitBrief(SAMPLE_SPLIT),
};

export interface Probe {
  role: keyof typeof BRIEFS;
  /** Null is the role's default. */
  model: string | null;
  effort: Effort | null;
}

/** Sends a role's first request as a loop would. Throws the StepError that a loop would meet. */
export async function probeClaude(
  { role, model, effort }: Probe,
  env: NodeJS.ProcessEnv,
): Promise<{ call: Call; warnings: string[] }> {
  const brief = BRIEFS[role]();
  const warnings: string[] = [];
  const connected = await Model.connect(model ?? brief.defaultModel, env, {
    save: () => Promise.resolve(),
    warn: async (text) => {
      warnings.push(text);
    },
  });
  const { reply, call } = await connected.probe(firstQuestion(brief, effort), AbortSignal.timeout(TIMEOUT_MS));
  if (reply?.stopReason === 'refusal') {
    throw new StepError({ kind: 'person' }, `${call.model} declined to answer.`, reply.refusal);
  }
  return { call, warnings };
}
