import { type ReviewRequest, subjectOf } from '../agents/agent.js';
import { type Item, visibleChecks } from '../rubric/rubric.js';
import { type Changes, type Dropped, only } from '../workspace/draft.js';
import { conventionsOf } from '../workspace/drafts/conventions.js';
import { readableDiff, type ReadableDiff } from '../workspace/git/diff.js';
import { treeOf } from '../workspace/git/tree.js';
import { documentText } from './gate/document.js';
import type { Harness } from './gate/harness.js';
import { partsOf } from './parts.js';
import { testFilesAmong } from './paths/kinds.js';
import {
  ALREADY_DONE,
  durationOf,
  EVIDENCE_FOLDER,
  type EvidenceFile,
  toldToReviewer,
  type Verdicts,
} from './verdicts/verdict.js';

// What a reviewer is shown of a draft.

const WORK_PATH = '.countersign/work.txt';

const RETIRED_TESTS: Item = {
  id: 'retired-tests',
  text: 'Each test that is listed as retired lives on, no weaker, under another name, or else the task calls for retiring it.',
  nit: false,
  heading: null,
};

const WHOLE_REQUEST: Item = {
  id: 'whole-request',
  text: 'The draft does every part of the task. It was made in steps, and no step was asked for all of it.',
  nit: false,
  heading: null,
};

const NEEDS_NO_CHANGE: Item = {
  id: ALREADY_DONE,
  text: 'The writer has changed nothing. The files as they stand already do every part of the task, and you have seen where.',
  nit: false,
  heading: null,
};

export interface DraftToReview {
  changes: Changes;
  /** Set where it is the base, as a writer has handed it in. */
  isClaimedDone?: boolean;
  /** What was left out of it, which the reviewer is told. */
  dropped?: Dropped[];
  verdicts: Verdicts;
  evidence: EvidenceFile[];
}

export interface ReviewRequests {
  whole: ReviewRequest;
  /** What one reading of all of the draft takes. Mostly that is `whole` alone. */
  parts: ReviewRequest[];
  /** `whole`, with these files first, so that a prompt which cuts it still shows them. */
  startingWith: (paths: string[]) => ReviewRequest;
}

/** A policy is a review with hidden items and no files. Neither is shown the writer's words, or an earlier verdict. */
export async function reviewRequests(
  harness: Harness,
  judge: 'review' | 'policy',
  draft: DraftToReview,
  task: string,
): Promise<ReviewRequests> {
  const { rubric, base, spec, confinement } = harness;
  const policy = judge === 'policy' ? rubric.policy : null;
  const { changes, verdicts, evidence } = draft;
  const work = await showWork(harness, changes);
  const ofGate = toldToReviewer(verdicts.gate);
  const results = new Map(ofGate.checks.map((check) => [check.name, check]));
  const retired = policy ? [] : ofGate.facts.retired;
  const kinds = harness.paths.kindsOf(changes);
  const testFiles = new Set(testFilesAmong(kinds));
  const tests = only(changes, ({ path }) => testFiles.has(path));
  const testDiff = retired.length > 0 ? (await showWork(harness, tests)).text : '';
  const { guarded } = ofGate.facts;
  const allowed = [...kinds].flatMap(([path, { kind }]) => (kind === 'guarded' && !guarded.includes(path) ? path : []));
  const whole: ReviewRequest = {
    ...subjectOf(task, spec.source),
    checksMs: durationOf(verdicts.gate),
    role: policy ? 'policy' : 'reviewer',
    context: policy?.text ?? rubric.body,
    items: policy?.rules ?? [
      ...rubric.items,
      ...(retired.length > 0 ? [RETIRED_TESTS] : []),
      ...(draft.isClaimedDone ? [NEEDS_NO_CHANGE] : []),
      ...(harness.bar.isWholePlan ? [WHOLE_REQUEST] : []),
    ],
    work: work.text,
    workPath: WORK_PATH,
    changedFiles: changes.files.map(({ path }) => path),
    checks: visibleChecks(rubric).map(({ name, run }) => ({
      name,
      run,
      passed: results.get(name)?.passed ?? false,
      tests: results.get(name)?.tests,
    })),
    facts: {
      ...ofGate.facts,
      retired,
      testDiff,
      dropped: draft.dropped ?? [],
      opened: [...kinds.keys()].filter((path) => spec.source.kind === 'repo' && harness.paths.isOpened(path)),
      allowed: allowed.filter((path) => !harness.paths.isAllowed(path)),
      allowedInAdvance: allowed.filter((path) => harness.paths.isAllowed(path)),
      binaryFiles: work.binaryFiles,
    },
    evidence: policy ? [] : evidence,
    evidenceDir: EVIDENCE_FOLDER,
  };
  const startingWith = (paths: string[]): ReviewRequest => ({ ...whole, work: withFirst(work, paths) });
  // A rule may limit a sum, which no part shows.
  if (policy) return { whole, parts: [whole], startingWith };
  // The diff lists a file that was moved under its new path alone.
  const shown = new Set(work.files.map(({ path }) => path));
  const movedFrom = whole.changedFiles.filter((path) => !shown.has(path));
  const parts: ReviewRequest[] = [];
  const all = partsOf(work);
  for (const [i, part] of all.entries()) {
    const paths = [...part.paths, ...movedFrom];
    const conventions = spec.source.kind === 'document' ? [] : await conventionsOf(base, confinement.dir, paths);
    parts.push({ ...whole, ...(all.length > 1 && { part: { ...part, number: i + 1, of: all.length } }), conventions });
  }
  return { whole, parts, startingWith };
}

function withFirst({ text, files }: ReadableDiff, paths: string[]): string {
  let end = 0;
  const pieces = files.map(({ path, chars }) => ({
    isFirst: paths.includes(path),
    text: text.slice(end, (end += chars)),
  }));
  return [true, false].flatMap((first) => pieces.flatMap((one) => (one.isFirst === first ? one.text : []))).join('');
}

/** A document's text, or a diff in which nothing that a runtime would read is hidden. */
async function showWork(harness: Harness, changes: Changes): Promise<ReadableDiff> {
  const text = documentText(harness, changes);
  if (text !== null) return { text, files: [{ path: '', chars: text.length }], binaryFiles: [] };
  const tree = await treeOf(harness.disk, harness.base, changes);
  return readableDiff(harness.base, tree);
}
