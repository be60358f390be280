import { randomBytes } from 'node:crypto';
import { join, resolve } from 'node:path';
import { type PlanRequest, type PlanStep, subjectOf } from '../lib/agents/agent.js';
import { createAgent } from '../lib/agents/index.js';
import { withFaults } from '../lib/agents/sessions/journal.js';
import { costOf, LocalBudget, localJournal, withRetries } from '../lib/agents/sessions/local.js';
import { sessionIn } from '../lib/agents/sessions/run-agent.js';
import { ServiceError, StepError } from '../lib/common/errors.js';
import { hashOf } from '../lib/common/hash.js';
import { RELEASE } from '../lib/common/package.js';
import { type Harness, openHarness } from '../lib/judging/gate/harness.js';
import { isBuiltin } from '../lib/rubric/builtin.js';
import { visibleChecks } from '../lib/rubric/rubric.js';
import { formatBatch } from '../lib/spec/batch.js';
import { parsePlanOptions } from '../lib/spec/options.js';
import type { PlanOptions, StartOptions } from '../lib/spec/spec.js';
import { conventionsOf } from '../lib/workspace/drafts/conventions.js';
import { assertSandbox } from '../lib/workspace/sandbox/find.js';
import type { ProposedPlan } from './api.js';
import type { Connection } from './connection.js';
import { LocalStore } from './local-store.js';
import { type PreparedLoop, Preparer } from './prepare.js';

const PLANNING = { role: 'plan' } as const;

/** It needs no stack. The agent sees what a writer would: a copy of the base, without the rubric's files. */
export async function proposePlan(
  connection: Connection,
  input: PlanOptions,
  signal: AbortSignal = new AbortController().signal,
): Promise<ProposedPlan> {
  const { cwd, disk, settings, progress } = connection;
  const asked = parsePlanOptions(input);
  const prepared = await new Preparer(connection).prepare({ asked, cwd, idFrom: 'chance', purpose: 'run' });
  const { spec, rubric } = prepared;
  await assertSandbox([spec.sandbox], settings.env, progress);

  const agent = createAgent(spec.writer, settings.env);
  const store = new LocalStore(join(settings.home, 'plans'));
  const key = hashOf(RELEASE, spec.task, spec.source, rubric.version, spec.writer, spec.writerEffort);
  const memory = store.open(key);
  const warn = (text: string): void => progress(`warning: ${text}`);
  const journal = localJournal({ memory, budget: new LocalBudget(spec.budgetUsd), announce: progress, warn }, PLANNING);
  const terms = {
    loopId: prepared.id,
    round: 0,
    signal,
    timeoutMs: spec.stepTimeoutMs,
    effort: spec.writerEffort ?? null,
    journal,
  };
  try {
    const harness = await openHarness({ disk, env: settings.env, signal }, spec, rubric);
    const ask = (faults: string[]): Promise<PlanStep[]> =>
      disk.withWorkspace(harness.base.template, async (workspace) =>
        agent.plan({ ...(await requestOf(harness, spec.task)), faults }, sessionIn(harness, workspace, terms)),
      );
    const steps = await withRetries(signal, () => withFaults(memory, settings.env, PLANNING, ask));
    store.remove(key);
    const batch = { request: spec.task, defaults: defaultsOf(prepared, asked, cwd), loops: entriesOf(steps) };
    return { batch, text: formatBatch(batch), costUsd: costOf(memory.calls) };
  } catch (error) {
    throw error instanceof StepError ? new ServiceError(`${error.message}\n${error.detail}`.trim()) : error;
  }
}

async function requestOf({ base, rubric, spec, confinement }: Harness, task: string): Promise<PlanRequest> {
  return {
    ...subjectOf(task, spec.source),
    files: [...base.files.keys()],
    checks: visibleChecks(rubric).map(({ run }) => run),
    conventions: await conventionsOf(base, confinement.dir),
  };
}

/** Its paths are absolute, so that the file can be saved anywhere. */
function defaultsOf(
  { source, spec }: PreparedLoop,
  { base, rubric, writer, writerEffort }: PlanOptions,
  cwd: string,
): Partial<StartOptions> {
  const dir = (spec.source.kind === 'repo' && spec.source.dir) || undefined;
  const path = rubric === undefined || isBuiltin(rubric) ? rubric : resolve(cwd, rubric);
  return { repo: source, base, dir, rubric: path, writer, writerEffort };
}

/** A loop's id cannot be used twice, so each plan adds a suffix of its own. */
function entriesOf(steps: PlanStep[]): ProposedPlan['batch']['loops'] {
  const ending = randomBytes(2).toString('hex');
  const named = (id: string): string => `${id}-${ending}`;
  return steps.map(({ id, task, after }) => ({
    id: named(id),
    ...(after.length > 0 && { after: after.map(named) }),
    task,
  }));
}
