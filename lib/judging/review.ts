import { type ReviewRequest, subjectOf } from '../agents/agent.js';
import { LIMITS } from '../common/limits.js';
import { type Item, visibleChecks } from '../rubric/rubric.js';
import { type Changes, type Dropped, only } from '../workspace/draft.js';
import { conventionsOf } from '../workspace/drafts/open-base.js';
import { readableDiff, type ReadableDiff } from '../workspace/git/diff.js';
import { treeOf } from '../workspace/git/tree.js';
import { closeFindings } from './close-findings.js';
import { documentText } from './gate/document.js';
import type { Harness, Log } from './gate/harness.js';
import { describeRun } from './gate/run.js';
import { maskReason } from './mask.js';
import { askPanel, type Panelist } from './panel.js';
import { testFilesAmong } from './paths/kinds.js';
import { answerWithPlaces } from './places.js';
import { runProofs, ScratchCopies } from './proofs.js';
import { withDefects } from './verdicts/defects.js';
import { placedReason } from './verdicts/findings.js';
import {
  type Answer,
  type Defect,
  EVIDENCE_FOLDER,
  type EvidenceFile,
  retiredBy,
  type ReviewVerdict,
  shownBy,
  stillFailingIn,
  type Verdicts,
} from './verdicts/verdict.js';

// Has a draft reviewed against the rubric's items or its policy.

const COULD_ONLY_READ = 'The rubric has reviewerRuns, but there is no sandbox, so the reviewer could only read.';

/** What the draft was for, and who reviews it. */
export interface Review {
  task: string;
  panel: Panelist[];
  /** No reviewer learns of these before it has given its own verdict. */
  before?: ReviewVerdict[];
  dismissed?: { id: string; finding: string; note: string }[];
  /** Publishes a warning at once, because the review may still fail. */
  warn: (text: string) => Promise<void>;
}

export async function reviewDraft(
  harness: Harness,
  judge: 'review' | 'policy',
  draft: DraftToReview,
  { task, panel, warn, log, before = [], dismissed = [] }: Review & { log: Log },
): Promise<ReviewVerdict> {
  const { rubric, confinement, spec } = harness;
  const copies = new ScratchCopies(harness, draft.changes, log);
  const wantsToRun = judge === 'review' && rubric.reviewerRuns;
  const canProve = judge === 'review';
  const run: ReviewRequest['run'] = async (side, command, timeoutMs) =>
    describeRun(await copies.run(side, command, timeoutMs), timeoutMs);
  const request: ReviewRequest = {
    ...(await reviewRequest(harness, judge, draft, task)),
    ...(wantsToRun && confinement.sandbox !== null && { run }),
    ...(canProve && { dismissed }),
    takesProofs: canProve && spec.source.kind === 'repo',
  };

  if (wantsToRun && !request.run) await warn(COULD_ONLY_READ);

  const answer = await askPanel(panel, {
    request,
    ask: (panelist, asked) => askInWorkspace(harness, draft.changes, panelist, asked),
    prove: canProve ? (said) => runProofs(said, copies) : null,
    // Publish these failures now: somebody may ship the draft while the loop waits for the other reviewers.
    async onUnfinished(reviewerNumber, { items }) {
      const noun = judge === 'review' ? 'item' : 'policy rule';
      for (const item of items.filter(({ status }) => status === 'FAIL'))
        await warn(
          `Before the panel had finished, reviewer ${reviewerNumber} failed ${noun} ${item.id}: ${placedReason(item)}`,
        );
    },
  });
  const verdict = verdictOf(request, answer);
  if (judge === 'policy') return verdict;

  const askAll = async (question: Partial<ReviewRequest>): Promise<Answer[]> => {
    const asked = { ...request, ...question, takesProofs: false };
    const answers = panel.map((one) =>
      one.once('reviewer', 'closing answer', () => askInWorkspace(harness, draft.changes, one, asked)),
    );
    // If one fails, the others still finish, so that their answers are stored.
    await Promise.allSettled(answers);
    return Promise.all(answers);
  };
  return closeFindings(verdict, before, { copies, dismissed: new Set(dismissed.map(({ id }) => id)), ask: askAll });
}

async function askInWorkspace(
  harness: Harness,
  changes: Changes,
  panelist: Panelist,
  request: ReviewRequest,
): Promise<Answer> {
  const { disk, base, confinement } = harness;
  const isPolicy = request.role === 'policy';
  const said = await disk.withWorkspace(isPolicy ? await disk.emptyTemplate() : base.template, async (workspace) => {
    if (!isPolicy) {
      await workspace.apply(changes);
      await workspace.put(request.workPath, Buffer.from(request.work));
      for (const { name, content } of request.evidence) await workspace.put(`${request.evidenceDir}/${name}`, content);
    }
    return panelist.ask(request, workspace);
  });
  const answer = redacted(said, confinement.redact);
  return isPolicy ? answer : answerWithPlaces(harness, changes, answer);
}

function redacted(answer: Answer, redact: (text: string) => string): Answer {
  const safe = ({ title, reason, proof, ...defect }: Defect): Defect => ({
    ...defect,
    ...(title !== undefined && { title: redact(title) }),
    reason: redact(reason),
    ...(proof !== undefined && { proof: redact(proof) }),
  });
  const items = answer.items.map((item) =>
    withDefects({ ...item, reason: redact(item.reason) }, (item.findings ?? []).map(safe)),
  );
  return { ...answer, items, nits: answer.nits.map(redact) };
}

function verdictOf(request: ReviewRequest, answer: Answer): ReviewVerdict {
  const isPolicy = request.role === 'policy';
  const known = { policy: request.context, visible: `${request.task}\n${request.work}` };
  const items = request.items.map(({ id, text, nit }) => {
    const said = answer.items.find((item) => item.id === id);
    if (!said) throw new Error(`The reviewer's answer lacks item ${id}.`);
    const masked = isPolicy && said.status === 'FAIL' ? { maskedReason: maskReason(said.reason, known) } : {};
    return { ...said, text, nit, ...masked };
  });
  return { ...answer, items, unseen: isPolicy ? whatPolicyCannotSee(request) : null };
}

function whatPolicyCannotSee({ work, facts }: ReviewRequest): string | null {
  if (work.length > LIMITS.diffChars) return 'The draft is too large for the policy reviewer to see whole.';
  return facts?.binaryFiles.length ? 'The draft has binary files, which the policy reviewer cannot see.' : null;
}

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

export interface DraftToReview {
  changes: Changes;
  /** What was left out of it, which the reviewer is told. */
  dropped?: Dropped[];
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
    items: policy?.rules ?? [
      ...rubric.items,
      ...(retired.length > 0 ? [RETIRED_TESTS] : []),
      ...(harness.bar.isWholePlan ? [WHOLE_REQUEST] : []),
    ],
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
      stillFailing: stillFailingIn(verdicts.gate),
      doubts: (verdicts.gate?.doubts ?? []).map(({ text }) => text),
      dropped: draft.dropped ?? [],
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
