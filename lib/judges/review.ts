import type { Workspace } from '../disk/workspace.js';
import { type ReviewRequest, subjectOf } from '../agents/agent.js';
import { redactor } from '../commands/secrets.js';
import { LIMITS } from '../common/limits.js';
import { documentText } from '../gate/gate.js';
import type { Testbed } from '../gate/testbed.js';
import { readablePatch, writeTree } from '../git/tree.js';
import { maskReason } from '../masking/mask.js';
import type { Changes } from '../types/draft.js';
import {
  type Answer,
  EVIDENCE_FOLDER,
  type EvidenceFile,
  type ReviewVerdict,
  type Verdicts,
} from '../verdicts/verdict.js';

const WORK_PATH = '.countersign/work.txt';

/** What the draft was for, and how to reach the agent that reviews it. */
export interface Review {
  task: string;
  ask(request: ReviewRequest, workspace: Workspace): Promise<Answer>;
}

/** A policy is a review with hidden items and no files. Neither is shown the writer's words, or an earlier verdict. */
export async function reviewDraft(
  testbed: Testbed,
  judge: 'review' | 'policy',
  { changes, verdicts, evidence }: { changes: Changes; verdicts: Verdicts; evidence: EvidenceFile[] },
  review: Review,
): Promise<ReviewVerdict> {
  const { rubric, disk, base, spec, confinement } = testbed;
  const policy = judge === 'policy' ? rubric.policy : null;
  const text = documentText(testbed, changes);
  const patch =
    text === null ? readablePatch((await writeTree(disk, base, changes)).patch) : { text, hasBinary: false };
  const passed = new Map(verdicts.gate?.checks.map((check) => [check.name, check.passed]));
  const request: ReviewRequest = {
    ...subjectOf(review.task, spec.source),
    role: policy ? 'policy' : 'reviewer',
    context: policy?.text ?? rubric.body,
    items: policy?.rules ?? rubric.items,
    work: patch.text,
    workPath: WORK_PATH,
    changedFiles: changes.files.map(({ path }) => path),
    checks: rubric.checks
      .filter(({ hidden }) => !hidden)
      .map(({ name, run }) => ({ name, run, passed: passed.get(name) ?? false })),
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
  return verdictOf(request, answer, patch.hasBinary, redactor(confinement.env));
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
