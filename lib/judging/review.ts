import type { ReviewRequest } from '../agents/agent.js';
import { LIMITS } from '../common/limits.js';
import { type Changes, only } from '../workspace/draft.js';
import { closeFindings } from './close-findings.js';
import { describeRun } from './gate/agent-shell.js';
import type { Harness, Log } from './gate/harness.js';
import { maskReason } from './mask.js';
import { askEach, askPanel, type Panelist } from './panel.js';
import { answerWithPlaces } from './places.js';
import { runProofs, ScratchCopies } from './proofs.js';
import { type DraftToReview, reviewRequests } from './review-request.js';
import { defectsIn, standingIn, withDefects } from './verdicts/defects.js';
import { placedReason } from './verdicts/findings.js';
import { type Answer, type Defect, type JudgedItem, type ReviewVerdict, withStatus } from './verdicts/verdict.js';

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
  /** Gets findings as they arrive, since the review may stop before its verdict. */
  keepUnfinished?: (verdict: ReviewVerdict) => Promise<void>;
}

type Asked = Review & { log: Log };

export async function reviewByItems(harness: Harness, draft: DraftToReview, asked: Asked): Promise<ReviewVerdict> {
  const { rubric, confinement, spec } = harness;
  const { task, panel, warn, log, before = [], dismissed = [] } = asked;
  const copies = new ScratchCopies(harness, draft.changes, log);
  const run: ReviewRequest['run'] = async (side, command, timeoutMs) =>
    describeRun(await copies.run(side, command, timeoutMs), timeoutMs);
  const canRun = rubric.reviewerRuns && confinement.sandbox !== null;
  if (rubric.reviewerRuns && !canRun) await warn(COULD_ONLY_READ);

  const { whole, parts, startingWith } = await reviewRequests(harness, 'review', draft, task);
  const ask = (panelist: Panelist, request: ReviewRequest): Promise<Answer> =>
    askInWorkspace(harness, draft.changes, panelist, { ...request, ...(canRun && { run }) });
  const dismissedIds = new Set(dismissed.map(({ id }) => id));
  const verdictAfter = async (readings: ReviewRequest[]): Promise<ReviewVerdict> => {
    const answer = await askPanel(panel, {
      requests: readings.map((request) => ({ ...request, dismissed, takesProofs: spec.source.kind === 'repo' })),
      ask,
      prove: (said) => runProofs(said, copies),
      onAnswer: async (said) => asked.keepUnfinished?.(verdictOf(whole, said)),
      onUnfinished: (number, said) => warnOfFailures(warn, `reviewer ${number} failed item`, said),
    });
    return closeFindings(verdictOf(whole, answer), before, {
      copies,
      dismissed: dismissedIds,
      ask: (question) => {
        const paths = question.earlier?.findings.flatMap(({ file }) => file ?? []) ?? [];
        return askEach(panel, 'closing answer', (panelist) => ask(panelist, { ...startingWith(paths), ...question }));
      },
    }).catch(async (error: unknown) => {
      await warnOfFailures(warn, 'a reviewer failed item', answer);
      throw error;
    });
  };

  // It cannot pass. Its first part is still read, since the reviewer may tell the writer to take the bulk out.
  if (parts.length > LIMITS.reviewParts) {
    const verdict = await verdictAfter(parts.slice(0, 1));
    return { ...verdict, items: [...verdict.items, unreadItem(parts)] };
  }
  const verdict = await verdictAfter(parts);
  const stands = standingIn(verdict).some(({ defect }) => !dismissedIds.has(defect.id));
  if (!rubric.secondReading || stands || withStatus(verdict, 'BLOCKED').length > 0) return verdict;
  // The first reading's answers are stored, so nobody is asked for them again.
  return verdictAfter([...parts, ...parts.map((part) => ({ ...part, isSecondReading: true }))]);
}

export async function reviewByPolicy(harness: Harness, draft: DraftToReview, asked: Asked): Promise<ReviewVerdict> {
  const { whole } = await reviewRequests(harness, 'policy', draft, asked.task);
  const answer = await askPanel(asked.panel, {
    requests: [whole],
    ask: (panelist, request) => askInWorkspace(harness, draft.changes, panelist, request),
    prove: null,
    onUnfinished: (number, said) => warnOfFailures(asked.warn, `reviewer ${number} failed policy rule`, said),
  });
  return verdictOf(whole, answer);
}

/** Somebody may ship the draft while the loop waits for the rest of its review, and has to know of these. */
async function warnOfFailures(warn: Review['warn'], lead: string, { items }: Answer): Promise<void> {
  for (const item of items)
    for (const defect of defectsIn(item))
      await warn(
        `Before the review had finished, ${lead} ${item.id}: ${defect.title ? `${defect.title}. ` : ''}${placedReason(defect)}`,
      );
}

/** It is BLOCKED and no finding, so that no dismissal can approve what nobody has read. */
function unreadItem(parts: ReviewRequest[]): JudgedItem {
  return {
    id: 'read-whole',
    text: 'All of the draft has been reviewed.',
    nit: false,
    status: 'BLOCKED',
    reason: `It would take ${parts.length} readings, and the limit is ${LIMITS.reviewParts}. Only its first part was reviewed. Make it smaller, or read the rest yourself.`,
    evidence: [],
  };
}

async function askInWorkspace(
  harness: Harness,
  changes: Changes,
  panelist: Panelist,
  request: ReviewRequest,
): Promise<Answer> {
  const { disk, base, confinement } = harness;
  const isPolicy = request.role === 'policy';
  const { facts } = request;
  // Settings that nobody has read could steer a reviewer's program, or run with its keys.
  const heldBack = facts && panelist.isProgram ? [...facts.guarded, ...facts.allowedInAdvance] : [];
  const said = await disk.withWorkspace(isPolicy ? await disk.emptyTemplate() : base.template, async (workspace) => {
    if (!isPolicy) {
      await workspace.apply(only(changes, ({ path }) => !heldBack.includes(path)));
      await workspace.put(request.workPath, Buffer.from(request.work));
      for (const { name, content } of request.evidence) await workspace.put(`${request.evidenceDir}/${name}`, content);
    }
    return panelist.ask({ ...request, facts: facts && { ...facts, heldBack } }, workspace);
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
