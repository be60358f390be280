import { activityInfo } from '@temporalio/activity';
import { type SplitRequest, type Subject, subjectOf } from '../lib/agents/agent.js';
import { UnreadableAnswer } from '../lib/agents/answers.js';
import { plannerOf } from '../lib/agents/index.js';
import { memoryOf, withFaults } from '../lib/agents/sessions/journal.js';
import { runAgent } from '../lib/agents/sessions/run-agent.js';
import { isTransient, messageOf, ServiceError, StepError, Superseded } from '../lib/common/errors.js';
import { hashOf } from '../lib/common/hash.js';
import { tasksFor, worthATask } from '../lib/judging/verdicts/split.js';
import { reasonForGivingUp } from '../lib/ledger/drafts.js';
import { warn } from '../lib/ledger/events.js';
import { saveSplit } from '../lib/ledger/loops.js';
import { judgedDrafts } from '../lib/ledger/state.js';
import { reviewersOf } from '../lib/spec/spec.js';
import type { SplitTask } from '../lib/views/loop.js';
import { findingsAgainst } from '../lib/views/rounds.js';
import type { Transition } from '../workflows/loop/state.js';
import { attempt, type Attempt, type StepInput } from './attempt.js';
import type { Services } from './services.js';

/** Suggests smaller tasks. They go to writers, so they are made only from what a writer may be told. */
export function split(services: Services, input: StepInput): Promise<Transition> {
  return attempt(services, 'split', input, async (current) => {
    const { loop } = current;
    if (loop.split) return { kind: 'split' };
    const best = (await judgedDrafts(services.ledger, loop)).find(({ round }) => round === input.round);
    const told = worthATask(best ? findingsAgainst(best) : []);
    const findings = told.map(({ forWriter }) => forWriter);
    const changedFiles = (best?.changes ?? []).map(({ path }) => path);
    const gaveUp = (await reasonForGivingUp(services.ledger, loop.id)) ?? undefined;

    const proposed = await propose(current, { findings, changedFiles, gaveUp }).catch(async (error: unknown) => {
      current.signal.throwIfAborted();
      if (isWorthRetrying(error)) throw error;
      await warn(
        services.ledger,
        loop.id,
        `No model proposed a split, so the findings are grouped by file or check. ${messageOf(error)}`,
      );
      return null;
    });
    const grouped = tasksFor(told, loop.spec.task).map((task) => ({ task }));
    await current.save((db) => saveSplit(db, loop.id, proposed ?? grouped));
    return { kind: 'split' };
  });
}

function isWorthRetrying(error: unknown): boolean {
  if (error instanceof Superseded || error instanceof ServiceError) return true;
  if (error instanceof UnreadableAnswer) return activityInfo().attempt < 2;
  return error instanceof StepError && isTransient(error.recovery) && activityInfo().attempt < 3;
}

/** Null where the loop has no model to ask. */
async function propose(
  current: Attempt,
  { findings, changedFiles, gaveUp }: Omit<SplitRequest, keyof Subject>,
): Promise<SplitTask[] | null> {
  const { loop, rubric, services } = current;
  const reviews = rubric.items.length > 0 || rubric.policy !== null;
  const spec = plannerOf(loop.spec.writer, reviews ? reviewersOf(loop.spec, rubric) : []);
  if (!spec) return null;
  const harness = await current.harness();
  const request = { ...subjectOf(loop.spec.task, loop.spec.source), findings, changedFiles, gaveUp };
  // A loop can escalate again after it has been taken up, and then for other reasons.
  const conversation = { role: 'split', subject: hashOf(request) } as const;
  return services.disk.withWorkspace(await services.disk.emptyTemplate(), (workspace) =>
    withFaults(memoryOf(current), services.env, conversation, (faults) =>
      runAgent(current, { spec, conversation, harness, workspace }, async (agent, session) => {
        return (await agent.split?.({ ...request, faults }, session)) ?? null;
      }),
    ),
  );
}
