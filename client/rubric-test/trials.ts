import { availableParallelism } from 'node:os';
import pLimit from 'p-limit';
import { createAgent } from '../../lib/agents/index.js';
import { unknownCostWarning } from '../../lib/agents/sessions/budget.js';
import { once } from '../../lib/agents/sessions/journal.js';
import {
  chargeOf,
  type LocalBudget,
  localJournal,
  type LocalMemory,
  withRetries,
} from '../../lib/agents/sessions/local.js';
import { panelOf, sessionIn } from '../../lib/agents/sessions/run-agent.js';
import { messageOf, StepError } from '../../lib/common/errors.js';
import { hashOf } from '../../lib/common/hash.js';
import { clip } from '../../lib/common/text.js';
import { type Harness, openHarness } from '../../lib/judging/gate/harness.js';
import { prepare } from '../../lib/judging/gate/prepare.js';
import { judgeDraft, type Judgement } from '../../lib/judging/judge.js';
import type { Panelist } from '../../lib/judging/panel.js';
import { droppedInReview, sortWrite } from '../../lib/judging/sort-write.js';
import { dropFindings, findingsOf, JUDGE_OF } from '../../lib/judging/verdicts/findings.js';
import { NOWHERE } from '../../lib/judging/verdicts/place.js';
import { NOT_FOUND } from '../../lib/judging/verdicts/proven.js';
import { summarize } from '../../lib/judging/verdicts/summarize.js';
import { type GateVerdict, type Verdicts, withStatus } from '../../lib/judging/verdicts/verdict.js';
import type { Rubric } from '../../lib/rubric/rubric.js';
import { DEFAULT_REVIEWER_EFFORT, reviewersOf } from '../../lib/spec/spec.js';
import type { Trial } from '../../lib/views/rubric-test.js';
import { type Dropped, NO_CHANGES } from '../../lib/workspace/draft.js';
import { passes } from '../../workflows/loop/state.js';
import type { Connection } from '../connection.js';
import type { Case } from './cases.js';

// Judges the cases of a rubric test.

const MAX_AT_ONCE = 4;
const RESULT = { role: 'reviewer', part: 'result' } as const;

/** One judging of one case. */
export interface Job {
  one: Case;
  /** Under which its memory is kept. */
  key: string;
  memory: LocalMemory;
  trial?: Trial;
}

interface Terms {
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

const ignore = (): void => undefined;

/** Judges cases in this process, as a loop's steps would. */
export class Trials {
  readonly warnings = new Set<string>();
  private readonly bases = new Map<string, Promise<Judgement>>();
  private readonly checkQueue = pLimit(availableParallelism());

  constructor(
    private readonly connection: Connection,
    private readonly terms: { budget: LocalBudget; stepTimeoutMs: number; signal: AbortSignal },
  ) {}

  async judge(one: Case, memory: LocalMemory): Promise<Trial> {
    const { disk, settings } = this.connection;
    const machine = { disk, env: settings.env, signal: this.terms.signal, checkQueue: this.checkQueue };
    const harness = await openHarness(machine, one.spec, one.rubric);
    const onBase = await this.judgeBase(harness);

    // Whoever chose the case has vouched for its guarded changes.
    const sorted = sortWrite(harness, one.changes, { allowed: one.changes.files, whyNotAsk: null });
    const prepared = await prepare(harness, sorted.kept, ignore);
    const { changes } = prepared;
    if (changes.files.length === 0)
      return {
        result: 'fail',
        failedBy: 'gate',
        findings: [{ ...NOWHERE, text: 'The rubric drops all that the draft changes.' }],
      };
    const leftOut = [...sorted.dropped, ...prepared.dropped];
    const dropped = [...(one.dropped ?? []), ...(one.spec.contract.hasWriter ? leftOut : leftOut.map(droppedInReview))];

    const draft = { ...one, changes, prepared, dropped, verdicts: {}, evidence: [] };
    const warn = async (text: string): Promise<void> => void this.warnings.add(text);
    const review = { task: one.task, warn, panel: this.panelFor(one, harness, memory) };
    const { verdicts, warnings } = await judgeDraft(harness, draft, { base: onBase.baselines, review, log: ignore });
    for (const warning of warnings) this.warnings.add(warning);
    for (const { model, costUsd } of memory.calls)
      if (costUsd === null) this.warnings.add(unknownCostWarning(model, this.terms.budget.usd));

    return trialOf(one.rubric, verdicts, dropped, onBase.verdicts.gate);
  }

  /** Cases on one base share a run of its checks. */
  private judgeBase(harness: Harness): Promise<Judgement> {
    const { base, confinement, spec } = harness;
    const key = hashOf(
      base.key,
      confinement.dir,
      confinement.sandbox?.kind,
      spec.unprotect,
      spec.toolchain,
      spec.allowFailing,
    );
    const known = this.bases.get(key);
    if (known) return known;
    const unjudged = { changes: NO_CHANGES, verdicts: {}, evidence: [] };
    const run = judgeDraft(harness, unjudged, { judges: ['gate'], log: ignore });
    this.bases.set(key, run);
    run.catch(() => this.bases.delete(key));
    return run;
  }

  private panelFor({ spec, rubric }: Case, harness: Harness, memory: LocalMemory): Panelist[] {
    const { env } = this.connection.settings;
    const { budget, signal, stepTimeoutMs: timeoutMs } = this.terms;
    const local = { memory, budget, announce: ignore, warn: (text: string) => void this.warnings.add(text) };
    // A case's name may tell its label, so no agent learns it.
    const terms = {
      loopId: 'rubric-test',
      round: 1,
      signal,
      timeoutMs,
      effort: spec.reviewerEffort ?? DEFAULT_REVIEWER_EFFORT,
    };
    return panelOf(reviewersOf(spec, rubric), {
      memory: memory,
      env,
      about: {},
      run({ spec: agent, conversation, workspace }, work) {
        const journal = localJournal(local, conversation);
        return work(createAgent(agent, env), sessionIn(harness, workspace, { ...terms, journal }));
      },
    });
  }
}

/** What the judges' verdicts on a case come to. It throws where they say nothing of the draft. */
function trialOf(rubric: Rubric, verdicts: Verdicts, dropped: Dropped[], onBase: GateVerdict | undefined): Trial {
  if (passes(summarize('', rubric, verdicts, dropped))) return { result: 'pass', findings: [] };

  const failed = verdicts.gate?.passed ? [] : (verdicts.gate?.checks ?? []).filter(({ passed }) => !passed);
  const failedOnBase = new Map(onBase?.checks.filter(({ passed }) => !passed).map((check) => [check.name, check]));
  const missing = failed.find(
    ({ name, exitCode }) => exitCode === NOT_FOUND && failedOnBase.get(name)?.exitCode === NOT_FOUND,
  );
  if (missing) {
    const message = `The check "${missing.name}" cannot run, on the draft or on the base: a command is not found.`;
    throw new StepError({ kind: 'person' }, message, missing.excerpt);
  }

  const blocking = [...dropFindings(dropped), ...findingsOf(verdicts).filter((finding) => finding.blocking)];
  const unsettled = withStatus(verdicts.review, 'BLOCKED');
  return {
    result: 'fail',
    failedBy: blocking[0] ? JUDGE_OF[blocking[0].kind] : 'review',
    isBaseRed: failed.length > 0 && failed.every(({ name }) => failedOnBase.has(name)),
    findings: [
      ...blocking.map(({ file = null, line = null, text }) => ({ file, line, text })),
      ...unsettled.map(({ id, reason }) => ({ ...NOWHERE, text: `Item ${id} could not be settled: ${reason}` })),
    ],
  };
}
