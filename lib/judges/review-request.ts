import { type ReviewRequest, subjectOf } from '../agents/agent.js';
import { conventionsOf } from '../drafts/conventions.js';
import { documentText } from '../gate/document.js';
import type { Harness } from '../gate/testbed.js';
import { readableDiff, type ReadableDiff } from '../git/readable-diff.js';
import { treeOf } from '../git/tree.js';
import { testFilesAmong } from '../paths/kinds.js';
import { type Changes, type Dropped, only } from '../types/draft.js';
import { type Item, visibleChecks } from '../types/rubric.js';
import { EVIDENCE_FOLDER, type EvidenceFile, retiredBy, shownBy, type Verdicts } from '../verdicts/verdict.js';

const WORK_PATH = '.countersign/work.txt';

const RETIRED_TESTS: Item = {
  id: 'retired-tests',
  text: 'Each test that is listed as retired lives on, no weaker, under another name, or else the task calls for retiring it.',
  nit: false,
  heading: null,
};

export interface DraftToReview {
  changes: Changes;
  /** What was left out of it, which the reviewer is told. */
  dropped?: Dropped[];
  /** Whether its writer was stopped at a limit. */
  wasCutShort?: boolean;
  verdicts: Verdicts;
  evidence: EvidenceFile[];
}

/** A policy is a review with hidden items and no files. Neither is shown the writer's words, or an earlier verdict. */
export async function reviewRequest(
  harness: Harness,
  judge: 'review' | 'policy',
  draft: DraftToReview,
  task: string,
): Promise<ReviewRequest> {
  const { rubric, base, spec, confinement } = harness;
  const policy = judge === 'policy' ? rubric.policy : null;
  const { changes, verdicts, evidence } = draft;
  const { text: work, binaryFiles } = await showWork(harness, changes);
  const results = new Map(verdicts.gate?.checks.map((check) => [check.name, check]));
  const retired = policy ? [] : retiredBy(verdicts.gate);
  const kinds = harness.paths.kindsOf(changes);
  const testFiles = new Set(testFilesAmong(kinds));
  const tests = only(changes, ({ path }) => testFiles.has(path));
  const testDiff = retired.length > 0 ? (await showWork(harness, tests)).text : '';
  return {
    ...subjectOf(task, spec.source),
    role: policy ? 'policy' : 'reviewer',
    context: policy?.text ?? rubric.body,
    items: policy?.rules ?? [...rubric.items, ...(retired.length > 0 ? [RETIRED_TESTS] : [])],
    work,
    workPath: WORK_PATH,
    changedFiles: changes.files.map(({ path }) => path),
    checks: visibleChecks(rubric).map(({ name, run }) => ({
      name,
      run,
      passed: results.get(name)?.passed ?? false,
      tests: results.get(name)?.tests,
    })),
    facts: {
      retired,
      testDiff,
      shownBy: shownBy(verdicts.gate),
      stillFailing: [...results.values()].flatMap((check) => check.stillFailing ?? []),
      dropped: draft.dropped ?? [],
      wasCutShort: draft.wasCutShort,
      opened: [...kinds.keys()].filter((path) => spec.source.kind === 'repo' && harness.paths.isOpened(path)),
      allowed: [...kinds].filter(([, { kind }]) => kind === 'guarded').map(([path]) => path),
      binaryFiles,
    },
    conventions: policy || spec.source.kind === 'document' ? [] : conventionsOf(base, confinement.dir),
    evidence: policy ? [] : evidence,
    evidenceDir: EVIDENCE_FOLDER,
  };
}

/** A document's text, or a diff in which nothing that a runtime would read is hidden. */
async function showWork(harness: Harness, changes: Changes): Promise<ReadableDiff> {
  const text = documentText(harness, changes);
  if (text !== null) return { text, binaryFiles: [] };
  const tree = await treeOf(harness.disk, harness.base, changes);
  return readableDiff(harness.base, tree);
}
