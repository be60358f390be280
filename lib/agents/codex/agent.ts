import { setTimeout as sleep } from 'node:timers/promises';
import { StepError } from '../../common/errors.js';
import { LIMITS } from '../../common/limits.js';
import { clip } from '../../common/text.js';
import type { CommandResult } from '../../workspace/sandbox/command.js';
import { type Agent, type Session, TURNS } from '../agent.js';
import {
  type JsonSchema,
  PLAN_SCHEMA,
  readPlan,
  readSplit,
  readVerdict,
  SPLIT_SCHEMA,
  verdictSchema,
} from '../answers.js';
import { type Bridge, withBridge, withJudgeTools } from '../bridge/bridge.js';
import { classify } from '../failure.js';
import { Meter, Narrator } from '../monitor.js';
import { loadPrices, priceCall, type Prices } from '../prices.js';
import { failureToAnswer, failureToRun } from '../program.js';
import { planPrompt, splitPrompt } from '../prompts/planning.js';
import { asText, type Prompt } from '../prompts/prompt.js';
import { reviewPrompt } from '../prompts/review.js';
import { WITH_TOOLS, withWorkUnderWay, writerPrompt } from '../prompts/writer.js';
import type { Call } from '../registry.js';
import { READING_TOOLS, reviewerTools, writerTools } from '../tools/index.js';
import type { Tool } from '../tools/tool.js';
import { Events, Rollout } from './events.js';
import { accountOf, CODEX, homeIn, type Job, launchOf } from './launch.js';

/** The user's own Codex, headless. It never sees the workspace: all of its tools are ours. */
export function codexAgent(model: string | null, env: NodeJS.ProcessEnv): Agent {
  async function ask(
    role: keyof typeof TURNS,
    prompt: Prompt,
    schema: JsonSchema,
    tools: Tool[],
    session: Session,
  ): Promise<string> {
    const start = (bridge?: Bridge): Promise<Run> =>
      runCodex({ prompt, model, maxTurns: TURNS[role], schema, bridge }, env, session);
    const run = await withJudgeTools(tools, session, start);
    if (run.ending === 'done') return run.text;
    throw failureToAnswer(CODEX, run.ending);
  }

  return {
    account: accountOf(env),

    async write(request, session) {
      const prompt = withWorkUnderWay(writerPrompt(request, WITH_TOOLS), await request.workspaceTools.editedPaths());
      const run = await withBridge({ tools: writerTools(request), refusal: request.refusal }, session, (bridge) =>
        runCodex({ prompt, model, maxTurns: TURNS.writer, bridge }, env, session),
      );
      return run.ending === 'done' ? { ending: 'done', said: run.text } : run;
    },

    async review(request, session) {
      const tools = reviewerTools(request);
      const answer = await ask(request.role, reviewPrompt(request), verdictSchema(request), tools, session);
      return readVerdict(answer, request);
    },

    async plan(request, session) {
      return readPlan(await ask('plan', planPrompt(request), PLAN_SCHEMA, READING_TOOLS, session));
    },

    async split(request, session) {
      return readSplit(await ask('split', splitPrompt(request), SPLIT_SCHEMA, [], session));
    },
  };
}

const POLL_MS = 200;

export type Run = { ending: 'done'; text: string } | { ending: 'turn-limit' | 'timeout' };

/** Runs the user's `codex` once, saves what it spent, and throws a StepError where it failed. */
async function runCodex(job: Job, env: NodeJS.ProcessEnv, session: Session): Promise<Run> {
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

const MINUTE_MS = 60_000;

/** Why Codex ended without reporting a result. */
function failureToStart(outcome: CommandResult): StepError {
  if (!/^Error( loading config|: Model provider)/m.test(outcome.output)) return failureToRun(CODEX, outcome);
  const message = `Codex does not accept its settings. Check the model's provider in its config.toml, and that it is ${CODEX.version} or later.`;
  return new StepError({ kind: 'person' }, message, clip(outcome.output, LIMITS.feedbackChars));
}

/** What to do about a run that failed. Codex gives the reason only in words. */
export function failureOf(said: string, model: string): StepError {
  const detail = clip(said, LIMITS.feedbackChars);
  const person = (message: string): StepError => new StepError({ kind: 'person' }, message, detail);
  const code = /(?:unexpected status|last status:) (\d{3})/.exec(said)?.[1];
  const status = code === undefined ? undefined : Number(code);

  if (/hit your usage limit/i.test(said)) {
    return new StepError({ kind: 'limit', resetAtMs: resetOf(said) }, "Codex's usage limit is reached.", detail);
  }
  if (/quota exceeded|out of credits|spend cap|upgrade to plus/i.test(said)) {
    return person("Codex's account has no credit left, or has reached its spend cap. Add credit or raise the cap.");
  }
  if (status === 401 || /missing environment variable|(log|sign) in again/i.test(said)) {
    return person('Codex has no valid login. Run `codex login`, or set CODEX_API_KEY, then retry.');
  }
  if (status === 404) return person(`The provider has no model ${model} (404). Check its name, and Codex's settings.`);
  if (/ran out of room/i.test(said)) {
    return new StepError({ kind: 'retry' }, "Codex's conversation outgrew the model's context.", detail);
  }
  // For a 400, Codex prints the response's JSON body and no status.
  if (said.startsWith('{')) return person('The provider refused the request (400).');
  const isRateLimit = status === undefined && /rate limit/i.test(said);
  return classify({ model, status: isRateLimit ? 429 : status, said, resetAtMs: null });
}

/** From "try again at 4:56 PM", which is today, or "try again at Dec 27th, 2026 4:56 PM". Both are in UTC. */
function resetOf(said: string): number | null {
  const [, date, time] = /try again at (?:(\w{3} \d+\w\w, \d{4}) )?(\d+:\d\d [AP]M)/i.exec(said) ?? [];
  if (!time) return null;
  const day = date?.replace(/\w\w,/, ',') ?? new Date().toISOString().slice(0, 10);
  const startMs = Date.parse(`${day} ${time} UTC`);
  // The seconds are left out, so the limit may last to the end of that minute.
  return Number.isNaN(startMs) ? null : startMs + MINUTE_MS;
}
