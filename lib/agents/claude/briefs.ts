import type { Effort } from '../../spec/spec.js';
import { type PlanRequest, type ReviewRequest, type SplitRequest, TURNS, type WriteRequest } from '../agent.js';
import { type JsonSchema, PLAN_SCHEMA, SPLIT_SCHEMA, verdictSchema } from '../answers.js';
import { planPrompt, splitPrompt } from '../prompts/planning.js';
import { asBlocks, type Prompt } from '../prompts/prompt.js';
import { reviewPrompt } from '../prompts/review.js';
import { WITH_TOOLS, writerPrompt } from '../prompts/writer.js';
import { READING_TOOLS, refuseAllEdits, reviewerTools, writerTools } from '../tools/index.js';
import type { Tool, ToolContext } from '../tools/tool.js';
import type { Question } from './request.js';

const WRITER_MODEL = 'claude-sonnet-5-6';
const REVIEWER_MODEL = 'claude-opus-5-6';
/** A writer's `check` runs a check up to three times, and perhaps one after another. */
const SLOW_CHECKS_MS = 90_000;

/** One role's prompt, tools and limits. */
export interface Brief {
  defaultModel: string;
  prompt: Prompt;
  tools: Tool[];
  /** Set for a judge or a planner, whose work is its last reply. A writer's work is in the files. */
  schema: JsonSchema | null;
  maxTurns: number;
  refusal: ToolContext['refusal'];
  /** Set for a writer. */
  editedPaths?: () => Promise<string[]>;
  hasSlowTools?: boolean;
}

const JUDGE = { defaultModel: REVIEWER_MODEL, refusal: refuseAllEdits };

export function writerBrief(request: WriteRequest): Brief {
  return {
    defaultModel: WRITER_MODEL,
    prompt: writerPrompt(request, WITH_TOOLS),
    tools: writerTools(request),
    schema: null,
    maxTurns: TURNS.writer,
    refusal: request.refusal,
    editedPaths: () => request.workspaceTools.editedPaths(),
    hasSlowTools: (request.checksMs ?? 0) >= SLOW_CHECKS_MS,
  };
}

export function reviewBrief(request: ReviewRequest): Brief {
  return {
    ...JUDGE,
    prompt: reviewPrompt(request),
    tools: reviewerTools(request),
    schema: verdictSchema(request),
    maxTurns: TURNS[request.role],
    hasSlowTools: request.run !== undefined && (request.checksMs ?? 0) >= SLOW_CHECKS_MS,
  };
}

export function splitBrief(request: SplitRequest): Brief {
  return { ...JUDGE, prompt: splitPrompt(request), tools: [], schema: SPLIT_SCHEMA, maxTurns: TURNS.split };
}

export function planBrief(request: PlanRequest): Brief {
  return { ...JUDGE, prompt: planPrompt(request), tools: READING_TOOLS, schema: PLAN_SCHEMA, maxTurns: TURNS.plan };
}

/** The request that begins a conversation. */
export function firstQuestion({ prompt, tools, schema, hasSlowTools }: Brief, effort: Effort | null): Question {
  return {
    system: prompt.system,
    tools: tools.map((tool) => tool.definition),
    schema,
    effort,
    turns: [{ role: 'user', content: asBlocks(prompt) }],
    mayUseTools: true,
    hasSlowTools,
  };
}
