import { LIMITS } from '../../common/limits.js';
import { clip } from '../../common/text.js';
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
import { keepingEdits } from '../keep-edits.js';
import { failureToAnswer } from '../program.js';
import { planPrompt } from '../prompts/plan.js';
import type { Prompt } from '../prompts/prompt.js';
import { reviewPrompt } from '../prompts/review.js';
import { splitPrompt } from '../prompts/split.js';
import { WITH_TOOLS, withWorkUnderWay, writerPrompt } from '../prompts/writer.js';
import { reviewerTools, writerTools } from '../tools/index.js';
import type { Tool } from '../tools/tool.js';
import { READS_FILES, TURNS } from '../turns.js';
import { ANSWER_TOOL } from './events.js';
import { accountOf, CLAUDE_CODE } from './login.js';
import { type Run, runClaudeCode } from './run.js';

/** A model may write that it gives up, in place of calling `give_up`. That counts the same. */
const GIVES_UP = /^[\s*_#>]*GIVE UP\b[*_:]*([^]*)/m;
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
      return { ending: 'gave-up', reason: clip(reason.trim(), LIMITS.noteChars) };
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
