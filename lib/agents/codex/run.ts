import { setTimeout as sleep } from 'node:timers/promises';
import { StepError } from '../../common/errors.js';
import type { CommandResult } from '../../sandbox/command.js';
import type { Call } from '../../types/call.js';
import type { Session } from '../agent.js';
import { Meter } from '../meter.js';
import { Narrator } from '../narrator.js';
import { loadPrices, priceCall, type Prices } from '../prices.js';
import { asText } from '../prompts/prompt.js';
import { Events } from './events.js';
import { failureOf, failureToStart } from './failure.js';
import { homeIn, type Job, launchOf } from './launch.js';
import { CODEX } from './login.js';
import { Rollout } from './rollout.js';

const POLL_MS = 200;

export type Run = { ending: 'done'; text: string } | { ending: 'turn-limit' | 'timeout' };

/** Runs the user's `codex` once, saves what it spent, and throws a StepError where it failed. */
export async function runCodex(job: Job, env: NodeJS.ProcessEnv, session: Session): Promise<Run> {
  const prices = await loadPrices(env);
  await session.journal.beforeCall();
  await session.journal.log(`## Prompt\n\n${asText(job.prompt)}`);
  return session.withScratch(async (dir) => {
    const command = await launchOf(job, env, session, dir);
    const monitor = new RunMonitor(job, session, prices, new Rollout(homeIn(dir)));
    const onLine = (line: string): void => monitor.events.take(line);
    const outcome = await monitor.during(session.run({ ...command, stop: monitor.stop, onLine }));
    return monitor.endingOf(outcome);
  });
}

/** Enforces the turn limit and the budget on one run, since Codex has no setting for either. */
class RunMonitor {
  readonly events: Events;
  readonly stop: AbortSignal;
  private readonly narrator: Narrator;
  private readonly meter: Meter;
  private readonly outOfTurns = new AbortController();

  constructor(
    private readonly job: Job,
    { journal }: Session,
    private readonly prices: Prices,
    private readonly rollout: Rollout,
  ) {
    this.narrator = new Narrator(journal);
    this.events = new Events(this.narrator);
    this.meter = new Meter(journal);
    this.stop = AbortSignal.any([this.outOfTurns.signal, this.meter.stop, ...(job.bridge ? [job.bridge.stop] : [])]);
  }

  async during(running: Promise<CommandResult>): Promise<CommandResult> {
    const ended = Promise.allSettled([running]).then(() => true);
    while (!(await Promise.race([ended, sleep(POLL_MS, false)]))) await this.poll();
    await this.rollout.catchUp();
    await this.meter.close(this.spend());
    return running;
  }

  endingOf(outcome: CommandResult): Run {
    const { usage, failure, retrying, lastMessage } = this.events;
    if (failure !== null) throw failureOf(failure, this.model);
    if (usage) return { ending: 'done', text: lastMessage };
    this.meter.stop.throwIfAborted();
    if (this.outOfTurns.signal.aborted) return { ending: 'turn-limit' };
    if (!outcome.timedOut) throw failureToStart(outcome);
    // Codex timed out while it waited out a rate limit. Report the limit, so that the writer does not lose a round.
    if (retrying !== null) throw failureOf(retrying, this.model);
    if (!this.rollout.usage) throw new StepError({ kind: 'retry' }, 'The model gave no reply within the step timeout.');
    return { ending: 'timeout' };
  }

  private async poll(): Promise<void> {
    const { rollout, meter } = this;
    const turnsBefore = rollout.toolTurns;
    const hasSpentMore = await rollout.catchUp();
    const call = hasSpentMore ? this.spend() : null;
    if (call) meter.estimate(call);
    // Check the budget only when another call will follow. A final reply is already paid for, so keep it.
    if (rollout.toolTurns > turnsBefore) meter.checkBudget();
    if (rollout.toolTurns >= this.job.maxTurns) this.outOfTurns.abort();
  }

  private get model(): string {
    return this.events.reroutedTo ?? this.rollout.model ?? this.job.model ?? CODEX.command;
  }

  /** Null before the first reply. */
  private spend(): Call | null {
    const usage = this.events.usage ?? this.rollout.usage;
    if (!usage) return null;
    this.narrator.answeredBy(this.model);
    const tokens = {
      input_tokens: Math.max(0, usage.input_tokens - usage.cached_input_tokens - usage.cache_write_input_tokens),
      cache_read_input_tokens: usage.cached_input_tokens,
      cache_creation_input_tokens: usage.cache_write_input_tokens,
      output_tokens: usage.output_tokens,
    };
    return priceCall(this.model, tokens, this.prices);
  }
}
