import { StepError } from '../../common/errors.js';
import { LIMITS } from '../../common/limits.js';
import { clip } from '../../common/text.js';
import type { CommandResult } from '../../workspace/sandbox/command.js';
import { type Agent, READS_FILES, type Session, TURNS } from '../agent.js';
import {
  type JsonSchema,
  PLAN_SCHEMA,
  readPlan,
  readSplit,
  readVerdict,
  SPLIT_SCHEMA,
  verdictSchema,
} from '../answers.js';
import { type Bridge, BRIDGE_NAME, withBridge, withJudgeTools } from '../bridge/bridge.js';
import { classify } from '../failure.js';
import { keepingEdits, Meter, Narrator } from '../monitor.js';
import { loadPrices } from '../prices.js';
import { failureToAnswer, failureToRun } from '../program.js';
import { planPrompt, splitPrompt } from '../prompts/planning.js';
import { asText, type Prompt } from '../prompts/prompt.js';
import { reviewPrompt } from '../prompts/review.js';
import { WITH_TOOLS, withWorkUnderWay, writerPrompt } from '../prompts/writer.js';
import { reviewerTools, writerTools } from '../tools/index.js';
import type { Tool } from '../tools/tool.js';
import { ANSWER_TOOL, type Event, Events, type Result } from './events.js';
import { accountOf, CLAUDE_CODE, type Job, launchOf } from './launch.js';

/** A model may write that it gives up, in place of calling `give_up`. That counts the same. */
const GIVES_UP = /^(?:[*_#>]|[^\S\r\n\u2028\u2029])*GIVE UP\b[*_:]*([^]*)/m;
/** Claude Code has its own tools for these, so it is not given ours. */
const BUILT_INTO_CLAUDE_CODE = ['read', 'edit', 'write', 'grep', 'glob'];
const isServed = ({ definition }: Tool): boolean => !BUILT_INTO_CLAUDE_CODE.includes(definition.name);

/** The user's own Claude Code, headless. With no model named, it uses its own default. */
export function claudeCodeAgent(model: string | null, env: NodeJS.ProcessEnv): Agent {
  const flagsFor = (role: keyof typeof TURNS, tools: string): string[] =>
    [model === null ? [] : [`--model=${model}`], ['--max-turns', String(TURNS[role])], ['--tools', tools]].flat();

  /** Resolves to the answer's JSON or, where the run succeeded without giving one, to its last message. */
  async function ask(
    role: keyof typeof TURNS,
    prompt: Prompt,
    schema: JsonSchema,
    session: Session,
    tools: Tool[] = [],
  ): Promise<string> {
    const flags = [
      flagsFor(role, READS_FILES.includes(role) ? 'Read,Grep,Glob' : ''),
      ['--permission-mode', 'dontAsk'],
      ['--system-prompt', `${prompt.system}\nGive that object through the ${ANSWER_TOOL} tool.`],
      ['--json-schema', JSON.stringify(schema)],
    ];
    const start = (bridge?: Bridge): Promise<Run> =>
      runClaudeCode({ prompt, flags: flags.flat(), workspace: 'read', bridge }, env, session);
    const run = await withJudgeTools(tools, session, start);
    if (run.ending === 'done') return JSON.stringify(run.answer) ?? run.text;
    throw failureToAnswer(CLAUDE_CODE, run.ending);
  }

  return {
    account: accountOf(env),

    async write(request, session) {
      const prompt = withWorkUnderWay(writerPrompt(request, WITH_TOOLS), await request.workspaceTools.editedPaths());
      const flags = [
        flagsFor('writer', 'Read,Edit,Write,Grep,Glob'),
        ['--permission-mode', 'acceptEdits'],
        ['--append-system-prompt', prompt.system],
      ];
      const tools = writerTools(request).filter(isServed);
      const run = await keepingEdits(session.journal, () =>
        withBridge({ tools, refusal: request.refusal }, session, (bridge) =>
          runClaudeCode({ prompt, flags: flags.flat(), workspace: 'write', bridge }, env, session),
        ),
      );
      if (run.ending !== 'done') return run;
      const said = run.text.trim();
      const reason = GIVES_UP.exec(said)?.[1];
      if (reason === undefined) return { ending: 'done', said };
      return { ending: 'gave-up', reason: clip(reason.trim(), LIMITS.summaryChars) };
    },

    async review(request, session) {
      const tools = reviewerTools(request).filter(isServed);
      const answer = await ask(request.role, reviewPrompt(request), verdictSchema(request), session, tools);
      return readVerdict(answer, request);
    },

    async plan(request, session) {
      return readPlan(await ask('plan', planPrompt(request), PLAN_SCHEMA, session));
    },

    async split(request, session) {
      return readSplit(await ask('split', splitPrompt(request), SPLIT_SCHEMA, session));
    },
  };
}

const NO_LOGIN = 'Claude Code has no valid login. Run `claude` and log in, or give it a key.';
const NO_TOOLS = `Claude Code did not connect to the MCP server "${BRIDGE_NAME}", so it has only its file tools. A managed policy may forbid that server.`;

export type Run = { ending: 'done'; text: string; answer: unknown } | { ending: 'turn-limit' | 'timeout' };

/** Runs the user's `claude` once, saves what it spent, and throws a StepError where it failed. */
async function runClaudeCode(job: Job, env: NodeJS.ProcessEnv, session: Session): Promise<Run> {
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
