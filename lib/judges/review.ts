import { type ReviewRequest, subjectOf } from '../agents/agent.js';
import { LIMITS } from '../common/limits.js';
import type { Workspace } from '../disk/workspace.js';
import { conventionsOf } from '../drafts/conventions.js';
import { documentText } from '../gate/document.js';
import type { Testbed } from '../gate/testbed.js';
import { readableDiff, type ReadableDiff } from '../git/readable-diff.js';
import { writeTree } from '../git/tree.js';
import { maskReason } from '../masking/mask.js';
import type { PathKind } from '../paths/kinds.js';
import { type Changes, type Dropped, only } from '../types/draft.js';
import { type Item, visibleChecks } from '../types/rubric.js';
import {
  type Answer,
  EVIDENCE_FOLDER,
  type EvidenceFile,
  retiredBy,
  type ReviewVerdict,
  shownBy,
  type Verdicts,
} from '../verdicts/verdict.js';

const WORK_PATH = '.countersign/work.txt';

const RETIRED_TESTS: Item = {
  id: 'retired-tests',
  text: 'The task calls for retiring each test that is listed as retired, and what replaces it is no weaker than the task requires.',
  nit: false,
  heading: null,
};

/** What the draft was for, and how to reach the agent that reviews it. */
export interface Review {
  task: string;
  ask(request: ReviewRequest, workspace: Workspace): Promise<Answer>;
}

/** A policy is a review with hidden items and no files. Neither is shown the writer's words, or an earlier verdict. */
export async function reviewDraft(
  testbed: Testbed,
  judge: 'review' | 'policy',
  draft: { changes: Changes; dropped?: Dropped[]; wasCutShort?: boolean; verdicts: Verdicts; evidence: EvidenceFile[] },
  review: Review,
): Promise<ReviewVerdict> {
  const { rubric, disk, base, spec, confinement } = testbed;
  const policy = judge === 'policy' ? rubric.policy : null;
  const { changes, verdicts, evidence } = draft;
  const { text: work, binaryFiles } = await showWork(testbed, changes);
  const results = new Map(verdicts.gate?.checks.map((check) => [check.name, check]));
  const retired = policy ? [] : retiredBy(verdicts.gate);
  const kinds = testbed.paths.kindsOf(changes);
  const pathsWhere = (test: (kind: PathKind) => boolean): string[] =>
    [...kinds].filter(([, kind]) => test(kind)).map(([path]) => path);
  const tests = new Set(
    pathsWhere((kind) => kind.kind === 'test' || (kind.kind === 'free' && kind.openedFrom === 'test')),
  );
  const testDiff =
    retired.length > 0
      ? (
          await showWork(
            testbed,
            only(changes, ({ path }) => tests.has(path)),
          )
        ).text
      : '';
  const request: ReviewRequest = {
    ...subjectOf(review.task, spec.source),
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
      opened: [...kinds.keys()].filter((path) => spec.source.kind === 'repo' && testbed.paths.isOpened(path)),
      allowed: pathsWhere(({ kind }) => kind === 'guarded'),
      binaryFiles,
    },
    conventions: policy || spec.source.kind === 'document' ? [] : conventionsOf(base, confinement.dir),
    evidence: policy ? [] : evidence,
    evidenceDir: EVIDENCE_FOLDER,
  };

  const answer = await disk.withWorkspace(policy ? await disk.emptyTemplate() : base.template, async (workspace) => {
    if (!policy) {
      await workspace.apply(changes);
      await workspace.put(WORK_PATH, Buffer.from(request.work));
      for (const { name, content } of evidence) await workspace.put(`${EVIDENCE_FOLDER}/${name}`, content);
    }
    return review.ask(request, workspace);
  });
  return verdictOf(request, answer, binaryFiles.length > 0, confinement.redact);
}

/** A document's text, or a diff in which nothing that a runtime would read is hidden. */
async function showWork(testbed: Testbed, changes: Changes): Promise<ReadableDiff> {
  const text = documentText(testbed, changes);
  if (text !== null) return { text, binaryFiles: [] };
  const { tree } = await writeTree(testbed.disk, testbed.base, changes);
  return readableDiff(testbed.base, tree);
}

function verdictOf(
  request: ReviewRequest,
  answer: Answer,
  hasBinary: boolean,
  redact: (text: string) => string,
): ReviewVerdict {
  const isPolicy = request.role === 'policy';
  const known = { policy: request.context, visible: `${request.task}\n${request.work}` };
  const items = request.items.map(({ id, text, nit }) => {
    const said = answer.items.find((item) => item.id === id);
    if (!said) throw new Error(`The reviewer's answer lacks item ${id}.`);
    const reason = redact(said.reason);
    return {
      ...said,
      reason,
      text,
      nit,
      ...(isPolicy && said.status === 'FAIL' ? { maskedReason: maskReason(reason, known) } : {}),
    };
  });
  const tooLarge =
    request.work.length > LIMITS.diffChars ? 'The draft is too large for the policy reviewer to see whole.' : null;
  const unseen = tooLarge ?? (hasBinary ? 'The draft has binary files, which the policy reviewer cannot see.' : null);
  return { items, nits: answer.nits.map(redact), rating: answer.rating, unseen: isPolicy ? unseen : null };
}
