import type { ReviewRequest } from '../lib/agents/agent.js';
import { redactor } from '../lib/commands/secrets.js';
import { LIMITS } from '../lib/common/limits.js';
import { readablePatch } from '../lib/git/tree.js';
import { revisionNotes } from '../lib/ledger/acts.js';
import { draftOf, patchOf, withContent } from '../lib/ledger/drafts.js';
import { evidenceOf, retriesOf, verdictsOf } from '../lib/ledger/verdicts.js';
import type { Transition } from '../lib/loop/state.js';
import { maskReason } from '../lib/masking/mask.js';
import { emptyTemplate, engage, subjectOf } from '../lib/sessions/session.js';
import { reviewerOf } from '../lib/types/options.js';
import type { Answer, ReviewVerdict } from '../lib/verdicts/verdict.js';
import { attempt, type StepInput } from './attempt.js';
import type { Services } from './services.js';

const WORK_PATH = '.countersign/work.txt';
const EVIDENCE_DIR = '.countersign/evidence';

/** A policy is a review with hidden items and no files. Neither is shown the writer's words, or an earlier verdict. */
export function review(services: Services, input: StepInput & { judge: 'review' | 'policy' }): Promise<Transition> {
  const { ledger, disk } = services;
  const { judge } = input;
  return attempt(services, judge, input, async (current) => {
    const { loop, rubric } = current;
    const stored = await draftOf(ledger, loop.id, input.round, input.version);
    const about = current.about(stored.draft);
    const verdicts = await verdictsOf(ledger, about);
    if (verdicts[judge]) return current.judged(stored.draft);

    const policy = judge === 'policy' ? rubric.policy : null;
    const patch =
      stored.output === null
        ? readablePatch(await patchOf(ledger, loop.id, stored))
        : { text: stored.output, hasBinary: false };
    // What an owner asked for is part of the task, or the reviewer would hold it against the draft.
    const notes = (await revisionNotes(ledger, loop.id)).map((note) => `\n\nAn owner has since asked: ${note}`);
    const passed = new Map(verdicts.gate?.checks.map((check) => [check.name, check.passed]));
    const request: ReviewRequest = {
      ...subjectOf(loop.spec),
      task: loop.spec.task + notes.join(''),
      role: policy ? 'policy' : 'reviewer',
      context: policy?.text ?? rubric.body,
      items: policy?.rules ?? rubric.items,
      work: patch.text,
      workPath: WORK_PATH,
      changedFiles: stored.changes.map(({ path }) => path),
      checks: rubric.checks
        .filter(({ hidden }) => !hidden)
        .map(({ name, run }) => ({ name, run, passed: passed.get(name) ?? false })),
      evidence: policy || !rubric.evidence ? [] : await evidenceOf(ledger, about),
      evidenceDir: EVIDENCE_DIR,
    };

    const testbed = await current.testbed();
    const conversation = [judge, about.draft, about.version, await retriesOf(ledger, about)].join('/');
    const answer = await disk.withWorkspace(
      policy ? await emptyTemplate(disk) : testbed.base.template,
      async (workspace) => {
        if (!policy) {
          await workspace.apply(await withContent(ledger, loop.id, stored.changes));
          await workspace.put(WORK_PATH, Buffer.from(request.work));
          for (const { name, content } of request.evidence) await workspace.put(`${EVIDENCE_DIR}/${name}`, content);
        }
        const engagement = {
          spec: reviewerOf(loop.spec, rubric),
          role: request.role,
          conversation,
          testbed,
          workspace,
        };
        return engage(current, engagement, (agent, session) => agent.review(request, session));
      },
    );
    const verdict = verdictOf(request, answer, patch.hasBinary, redactor(services.env));
    return current.save((db) => current.saveVerdict(db, stored.draft, judge, verdict));
  });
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
