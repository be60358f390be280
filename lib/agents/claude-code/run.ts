import { StepError } from '../../common/errors.js';
import { LIMITS } from '../../common/limits.js';
import { clip } from '../../common/text.js';
import type { CommandResult } from '../../sandbox/command.js';
import type { Session } from '../agent.js';
import { BRIDGE_NAME } from '../bridge/bridge.js';
import { classify } from '../failure.js';
import { Meter } from '../meter.js';
import { Narrator } from '../narrator.js';
import { loadPrices } from '../prices.js';
import { failureToRun } from '../program.js';
import { asText } from '../prompts/prompt.js';
import { ANSWER_TOOL, type Event, Events, type Result } from './events.js';
import { type Job, launchOf } from './launch.js';
import { CLAUDE_CODE } from './login.js';

const NO_LOGIN = 'Claude Code has no valid login. Run `claude` and log in, or give it a key.';
const NO_TOOLS = `Claude Code did not connect to the MCP server "${BRIDGE_NAME}", so it has only its file tools. A managed policy may forbid that server.`;

export type Run = { ending: 'done'; text: string; answer: unknown } | { ending: 'turn-limit' | 'timeout' };

/** Runs the user's `claude` once, saves what it spent, and throws a StepError where it failed. */
export async function runClaudeCode(job: Job, env: NodeJS.ProcessEnv, session: Session): Promise<Run> {
  const { journal } = session;
  const prices = await loadPrices(env);
  const leftUsd = await journal.beforeCall();
  const budget = Number.isFinite(leftUsd) ? ['--max-budget-usd', Math.max(leftUsd, 1e-6).toFixed(6)] : [];
  await journal.log(`## Prompt\n\n${asText(job.prompt)}`);

  const events = new Events(new Narrator(journal));
  const meter = new Meter(journal);
  const halt = new AbortController();
  const stop = AbortSignal.any([halt.signal, meter.stop, ...(job.bridge ? [job.bridge.stop] : [])]);
  const onLine = (line: string): void => {
    const event = events.take(line);
    const call = event?.type === 'stream_event' && events.spend(prices);
    if (call) meter.estimate(call);
    // A tool result means that another model call follows. Check the budget first, because --max-budget-usd does not
    // count what other agents spend meanwhile.
    if (event?.type === 'user' && events.lastBlock.name !== ANSWER_TOOL) meter.checkBudget();
    if (isLoginRefusedAgain(event)) halt.abort(new StepError({ kind: 'person' }, NO_LOGIN));
    if (job.bridge && lacksOurTools(event)) void journal.warn(NO_TOOLS).catch(() => undefined);
  };
  const outcome = await session
    .withScratch(async (dir) => {
      const command = await launchOf({ ...job, flags: [...budget, ...job.flags] }, env, session, dir);
      return session.run({ ...command, stop, onLine });
    })
    .finally(() => meter.close(events.spend(prices)));
  halt.signal.throwIfAborted();
  if (!events.result) meter.stop.throwIfAborted();
  return endingOf(outcome, events);
}

/** The first retry after a 401 may succeed with a refreshed token. Waiting for more only delays telling a person. */
function isLoginRefusedAgain(event: Event | undefined): boolean {
  return event?.type === 'system' && event.subtype === 'api_retry' && event.error_status === 401 && event.attempt > 1;
}

function lacksOurTools(event: Event | undefined): boolean {
  if (event?.type !== 'system' || event.subtype !== 'init') return false;
  return !event.mcp_servers.some(({ name, status }) => name === BRIDGE_NAME && status === 'connected');
}

function endingOf(outcome: CommandResult, events: Events): Run {
  const { result, resetAtMs, model, lastBlock } = events;
  if (result?.subtype === 'success' && !result.is_error) {
    return { ending: 'done', text: result.result ?? '', answer: result.structured_output };
  }
  if (result?.subtype === 'error_max_turns') return { ending: 'turn-limit' };
  if (result?.subtype === 'error_max_budget_usd') {
    // It stops at the reply that crosses the budget, even where that reply finished the work.
    if (lastBlock.name === ANSWER_TOOL || result.stop_reason === 'end_turn') {
      return { ending: 'done', text: lastBlock.text ?? '', answer: lastBlock.input };
    }
    throw new StepError({ kind: 'budget' }, 'The budget is spent.');
  }
  if (result) throw failureOf(result, resetAtMs, model);
  if (outcome.timedOut) return { ending: 'timeout' };
  throw failureToRun(CLAUDE_CODE, outcome);
}

function failureOf(result: Result, resetAtMs: number | null, model: string): StepError {
  const said = [result.api_error, result.result, ...(result.errors ?? [])].filter(Boolean).join(': ');
  const detail = clip(said || result.subtype, LIMITS.feedbackChars);
  const status = result.api_error_status ?? undefined;
  if (result.api_error === 'usage_limit_reached') {
    return new StepError({ kind: 'limit', resetAtMs }, "Claude Code's usage limit is reached.", detail);
  }
  if (status === 401 || (status === undefined && /not logged in|\/login/i.test(said))) {
    return new StepError({ kind: 'person' }, NO_LOGIN, detail);
  }
  if (status === undefined) return new StepError({ kind: 'retry' }, 'Claude Code failed before it finished.', detail);
  return classify({ model, status, said, resetAtMs });
}
