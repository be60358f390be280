import { messageOf, StepError } from '../../lib/common/errors.js';
import { clip } from '../../lib/common/text.js';
import { chargeOf, type LocalBudget } from '../../lib/sessions/local-budget.js';
import { once } from '../../lib/sessions/memory.js';
import type { LocalMemory } from '../../lib/sessions/notebook.js';
import { withRetries } from '../../lib/sessions/retries.js';
import type { Trial } from '../../lib/views/rubric-test.js';
import type { Case } from './case.js';
import type { Trials } from './trials.js';

const MAX_AT_ONCE = 4;
const RESULT = { role: 'reviewer', part: 'result' } as const;

/** One judging of one case. */
export interface Job {
  one: Case;
  memory: LocalMemory;
  trial?: Trial;
}

export interface Terms {
  budget: LocalBudget;
  signal: AbortSignal;
  onTrial: (job: Job) => void;
}

/** The result that an earlier run has left. */
export async function keptTrial(memory: LocalMemory): Promise<Trial | undefined> {
  return (await memory.read(RESULT))[0] as Trial | undefined;
}

/** Gives each job its trial. Resolves to why it stopped early, or null. */
export async function runJobs(jobs: Job[], trials: Trials, { budget, signal, onTrial }: Terms): Promise<string | null> {
  const running = new Set<Promise<void>>();
  let stopped: string | null = null;
  let dearestUsd: number | null = null;

  async function run(job: Job): Promise<void> {
    const { one, memory } = job;
    try {
      job.trial = await once(memory, RESULT, () => withRetries(signal, () => trials.judge(one, memory)));
    } catch (error) {
      if (signal.aborted) return;
      if (error instanceof StepError && ['budget', 'limit'].includes(error.recovery.kind)) {
        stopped ??= error.message;
        return;
      }
      const detail = error instanceof StepError ? clip(error.detail, 1000) : '';
      job.trial = { result: null, error: `${messageOf(error)}\n${detail}`.trim() };
    }
    if (memory.calls.length > 0) dearestUsd = Math.max(dearestUsd ?? 0, chargeOf(memory.calls));
    onTrial(job);
  }

  // Several run at once only while the budget covers all of them, so that it is not overshot several times over.
  const hasRoom = (): boolean => {
    if (running.size === 0) return true;
    return dearestUsd !== null && running.size < MAX_AT_ONCE && (running.size + 1) * dearestUsd <= budget.leftUsd;
  };
  for (const job of jobs) {
    while (!hasRoom()) await Promise.race(running);
    if (stopped !== null || signal.aborted) break;
    const underWay: Promise<void> = run(job).finally(() => running.delete(underWay));
    running.add(underWay);
  }
  await Promise.all(running);
  signal.throwIfAborted();
  return stopped;
}
