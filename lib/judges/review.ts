import type { ReviewRequest } from '../agents/agent.js';
import { LIMITS } from '../common/limits.js';
import { describeRun } from '../gate/shell.js';
import type { Harness, Log } from '../gate/testbed.js';
import { maskReason } from '../masking/mask.js';
import type { Changes } from '../types/draft.js';
import { placedReason } from '../verdicts/findings.js';
import type { Answer, ReviewVerdict } from '../verdicts/verdict.js';
import { ScratchCopies } from './copies.js';
import { askPanel, type Panelist } from './hearing.js';
import { answerWithPlaces } from './places.js';
import { runProofs } from './proofs.js';
import { type DraftToReview, reviewRequest } from './review-request.js';

const COULD_ONLY_READ = 'The rubric has reviewerRuns, but there is no sandbox, so the reviewer could only read.';

/** What the draft was for, and who reviews it. */
export interface Review {
  task: string;
  panel: Panelist[];
  /** Publishes a warning at once, because the review may still fail. */
  warn: (text: string) => Promise<void>;
}

export async function reviewDraft(
  harness: Harness,
  judge: 'review' | 'policy',
  draft: DraftToReview,
  { task, panel, warn, log }: Review & { log: Log },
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
    takesProofs: canProve && spec.source.kind === 'repo',
  };

  if (wantsToRun && !request.run) await warn(COULD_ONLY_READ);

  const answer = await askPanel(panel, {
    request,
    ask: (panelist, asked) => askInWorkspace(harness, draft.changes, panelist, asked),
    prove: canProve ? (said) => runProofs(said, copies, rubric, log) : null,
    // Publish these failures now: somebody may ship the draft while the loop waits for the other reviewers.
    async onUnfinished(reviewerNumber, { items }) {
      const noun = judge === 'review' ? 'item' : 'policy rule';
      for (const item of items.filter(({ status }) => status === 'FAIL'))
        await warn(
          `Before the panel had finished, reviewer ${reviewerNumber} failed ${noun} ${item.id}: ${placedReason(item)}`,
        );
    },
  });
  return verdictOf(request, answer);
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
  const items = answer.items.map(({ reason, proof, ...item }) => ({
    ...item,
    reason: redact(reason),
    ...(proof !== undefined && { proof: redact(proof) }),
  }));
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
