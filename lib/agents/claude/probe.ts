import { StepError } from '../../common/errors.js';
import type { Effort } from '../../spec/spec.js';
import type { ReviewRequest, SplitRequest, WriteRequest } from '../agent.js';
import type { Call } from '../registry.js';
import { type Brief, firstQuestion, reviewBrief, splitBrief, writerBrief } from './briefs.js';
import { Model } from './model.js';

// Tries a role's first request on the real provider, for `doctor --live`.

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

// The smallest requests that give each role its whole prompt and all its tools. They hold nothing of the user's.

const SUBJECT = { task: 'Make hello.txt say hello.', document: null, dir: '', changedFiles: [], checks: [] };
const BAR = 'The text is polite.';

const neverRun = (): Promise<string> => Promise.reject(new Error('No tool is run for a sample.'));

const SAMPLE_WRITE: WriteRequest = {
  ...SUBJECT,
  round: 1,
  maxRounds: 1,
  conventions: [],
  files: ['hello.txt'],
  workspaceTools: { run: neverRun, check: neverRun, hasNetwork: false, editedPaths: () => Promise.resolve([]) },
  canAsk: true,
  exchanges: [],
  isResumed: false,
  rubricBody: '',
  schema: null,
  findings: [],
  regression: null,
  diff: '',
  lastSummary: null,
  dropped: [],
  note: null,
  paths: { locked: [], writable: null, opened: [], allowed: [], guarded: [] },
  refusal: () => null,
};

function sampleReview(role: ReviewRequest['role']): ReviewRequest {
  return {
    ...SUBJECT,
    role,
    context: BAR,
    items: [{ id: '1', text: BAR, nit: false, heading: null }],
    work: '+hello\n',
    workPath: 'work.txt',
    evidence: [],
    evidenceDir: 'evidence',
  };
}

const SAMPLE_SPLIT: SplitRequest = { ...SUBJECT, findings: [] };
