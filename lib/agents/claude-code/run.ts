import type { CommandResult } from '../../commands/command.js';
import { StepError } from '../../common/errors.js';
import { LIMITS } from '../../common/limits.js';
import { shellQuote } from '../../common/shell.js';
import { clip } from '../../common/text.js';
import type { Session } from '../agent.js';
import { classify } from '../failure.js';
import { loadPrices } from '../prices.js';
import { asBlocks, asText, type Prompt } from '../prompts/prompt.js';
import { ANSWER_TOOL, Events, type Result } from './events.js';
import { variablesOf } from './login.js';

/** Without these, a CLAUDE.md, a hook or an MCP server in the draft would be loaded or run. */
const ISOLATION = [
  ['--safe-mode', '--restricted', '--strict-mcp-config', '--disable-slash-commands', '--no-session-persistence'],
  ['--setting-sources', ''],
  ['--permission-prompts', 'none'],
].flat();
/** Only partial messages carry each call's usage, which is all that a killed run leaves. */
const STREAMS = [
  ['-p', '--verbose', '--include-partial-messages'],
  ['--input-format', 'stream-json'],
  ['--output-format', 'stream-json'],
].flat();
const EXIT_NOT_FOUND = [126, 127];

export type Run = { ending: 'done'; text: string; answer: unknown } | { ending: 'turn-limit' | 'timeout' };

/** Runs the user's `claude` once, saves what it spent, and throws a StepError where it failed. */
export async function runClaudeCode(
  prompt: Prompt,
  flags: string[],
  env: NodeJS.ProcessEnv,
  session: Session,
): Promise<Run> {
  const { journal } = session;
  const prices = await loadPrices(env);
  const leftUsd = await journal.beforeCall();
  const budget = Number.isFinite(leftUsd) ? ['--max-budget-usd', Math.max(leftUsd, 1e-6).toFixed(6)] : [];
  // The loop does the retrying and the waiting.
  const variables = { ...variablesOf(env), CLAUDE_CODE_MAX_RETRIES: '0' };
  // `client_composed` keeps an "@CLAUDE.md" in a diff from being inlined.
  const message = { role: 'user', content: asBlocks(prompt) };
  const input = `${JSON.stringify({ type: 'user', client_composed: true, parent_tool_use_id: null, message })}\n`;
  const shell = shellFor([...STREAMS, ...ISOLATION, ...budget, ...flags], Object.keys(variables));

  const events = new Events();
  await journal.log(`## Prompt\n\n${asText(prompt)}`);
  // In order, so that none overwrites a later figure. One that fails is made good by the next.
  let estimates = Promise.resolve();
  const onLine = (line: string): void => {
    const call = events.take(line) && events.spend(prices);
    if (call) estimates = estimates.then(() => journal.estimate(call)).catch(() => undefined);
  };
  const outcome = await session.run({ shell, input, env: variables, onLine }).finally(async () => {
    await estimates;
    if (events.log.length > 0) await journal.log(['## Claude Code', ...events.log].join('\n\n'));
    const call = events.spend(prices);
    if (call) await journal.save({ call });
  });
  return endingOf(outcome, events);
}

function shellFor(args: string[], given: string[]): string {
  const quoted = args.map(shellQuote);
  // The command inherits the worker's variables, and no login may come from there.
  return [
    'for name in ${!ANTHROPIC_@} ${!CLAUDE_@}; do',
    `  case "$name" in ${given.join('|')}) ;; *) unset "$name" ;; esac`,
    'done',
    `exec claude ${quoted.join(' ')}`,
  ].join('\n');
}

function endingOf({ exitCode, timedOut, output }: CommandResult, events: Events): Run {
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
  if (timedOut) return { ending: 'timeout' };

  const detail = clip(output, LIMITS.feedbackChars);
  if (exitCode !== null && EXIT_NOT_FOUND.includes(exitCode)) {
    const message = "Claude Code is not installed, or `claude` is not on the worker's PATH.";
    throw new StepError({ kind: 'person' }, message, detail);
  }
  if (/^error: unknown option/m.test(output)) {
    throw new StepError(
      { kind: 'person' },
      'This Claude Code lacks an option that is needed. Update it to 2.1.358 or later.',
      detail,
    );
  }
  throw new StepError({ kind: 'retry' }, 'Claude Code stopped without a result.', detail);
}

function failureOf(result: Result, resetAtMs: number | null, model: string): StepError {
  const said = [result.api_error, result.result, ...(result.errors ?? [])].filter(Boolean).join(': ');
  const detail = clip(said || result.subtype, LIMITS.feedbackChars);
  const status = result.api_error_status ?? undefined;
  if (result.api_error === 'usage_limit_reached') {
    return new StepError({ kind: 'limit', resetAtMs }, "Claude Code's usage limit is reached.", detail);
  }
  if (status === 401 || (status === undefined && /not logged in|\/login/i.test(said))) {
    return new StepError(
      { kind: 'person' },
      'Claude Code has no valid login. Run `claude` and log in, or give it a key.',
      detail,
    );
  }
  if (status === undefined) return new StepError({ kind: 'retry' }, 'Claude Code failed before it finished.', detail);
  return classify({ model, status, said, resetAtMs });
}
