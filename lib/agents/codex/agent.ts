import type { Agent, Session } from '../agent.js';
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
import { failureToAnswer } from '../program.js';
import { planPrompt } from '../prompts/plan.js';
import type { Prompt } from '../prompts/prompt.js';
import { reviewPrompt } from '../prompts/review.js';
import { splitPrompt } from '../prompts/split.js';
import { WITH_TOOLS, withWorkUnderWay, writerPrompt } from '../prompts/writer.js';
import { READING_TOOLS, reviewerTools, writerTools } from '../tools/index.js';
import type { Tool } from '../tools/tool.js';
import { TURNS } from '../turns.js';
import { accountOf, CODEX } from './login.js';
import { type Run, runCodex } from './run.js';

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
