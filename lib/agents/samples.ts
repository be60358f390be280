import type { ReviewRequest, SplitRequest, WriteRequest } from './agent.js';

// The smallest requests that give each role its whole prompt and all its tools. They hold nothing of the user's.

const SUBJECT = { task: 'Make hello.txt say hello.', document: null, dir: '', changedFiles: [], checks: [] };
const BAR = 'The text is polite.';

const neverRun = (): Promise<string> => Promise.reject(new Error('No tool is run for a sample.'));

export const SAMPLE_WRITE: WriteRequest = {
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
  paths: { locked: [], writable: null, opened: [], guarded: [] },
  refusal: () => null,
};

export function sampleReview(role: ReviewRequest['role']): ReviewRequest {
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

export const SAMPLE_SPLIT: SplitRequest = { ...SUBJECT, findings: [] };
