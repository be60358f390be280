import { availableParallelism } from 'node:os';
import pLimit from 'p-limit';
import { createAgent } from '../../lib/agents/index.js';
import { hashOf } from '../../lib/disk/disk.js';
import { prepare } from '../../lib/gate/prepare.js';
import { type Harness, openHarness } from '../../lib/gate/testbed.js';
import type { Panelist } from '../../lib/judges/hearing.js';
import { judgeDraft, type Judgement } from '../../lib/judges/judge.js';
import { droppedInReview, sortWrite } from '../../lib/judges/sort-write.js';
import { unknownCostWarning } from '../../lib/sessions/budget.js';
import type { LocalBudget } from '../../lib/sessions/local-budget.js';
import { localJournal } from '../../lib/sessions/local-journal.js';
import type { LocalMemory } from '../../lib/sessions/notebook.js';
import { panelOf } from '../../lib/sessions/panel.js';
import { sessionIn } from '../../lib/sessions/run-agent.js';
import { NO_CHANGES } from '../../lib/types/draft.js';
import { DEFAULT_REVIEWER_EFFORT, reviewersOf } from '../../lib/types/options.js';
import type { Trial } from '../../lib/views/rubric-test.js';
import type { Connection } from '../connection.js';
import type { Case } from './case.js';
import { trialOf } from './trial-of.js';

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
      return { result: 'fail', failedBy: 'gate', findings: ['The rubric drops all that the draft changes.'] };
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
