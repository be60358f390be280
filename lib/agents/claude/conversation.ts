import type Anthropic from '@anthropic-ai/sdk';
import { StepError } from '../../common/errors.js';
import { hashOf } from '../../common/hash.js';
import { MAX_TIMER_MS, type Session } from '../agent.js';
import { InvalidRequest } from '../failure.js';
import { asBlocks, asText } from '../prompts/prompt.js';
import { ANSWER_NOW } from '../prompts/review.js';
import { CUT_OFF, withWorkUnderWay } from '../prompts/writer.js';
import { describeCall, failedResult, runTool, type ToolContext, toolNamed, type ToolResult } from '../tools/tool.js';
import { type Brief, firstQuestion } from './briefs.js';
import type { Model, Outcome } from './model.js';
import { hasInvalidInput, type Reply } from './reply.js';
import { type Restart, textOf, toolCalls, type Transcript } from './transcript.js';

/** How often one attempt begins again because the provider refuses its conversation. */
const MAX_REJECTIONS = 2;

const NOT_JSON = 'The input is not valid JSON, so the call was not run. Make it again.';

export type Ending =
  | { ending: 'done' | 'gave-up' | 'asked' | 'refusal'; text: string }
  | { ending: 'turn-limit' | 'timeout' | 'cut-off' | 'overflow' };

/** One attempt at a conversation. It resumes from the transcript. */
export class Conversation {
  private readonly workspace: ToolContext;
  private readonly deadline: AbortSignal;
  private readonly opening: string;
  private rejections = 0;

  constructor(
    private readonly model: Model,
    private readonly brief: Brief,
    private readonly transcript: Transcript,
    private readonly session: Session,
  ) {
    this.workspace = { root: session.root, signal: session.signal, refusal: brief.refusal };
    this.deadline = AbortSignal.timeout(Math.min(Math.ceil(session.timeoutMs), MAX_TIMER_MS));
    this.opening = hashOf(brief.prompt.system, asBlocks(brief.prompt), this.definitions, brief.schema);
  }

  /** If the writer has edits from another conversation, such as one before an owner's note, tells it about them. */
  async resume(): Promise<void> {
    if (this.transcript.isEmpty && (await this.editedPaths()).length > 0) await this.restart('new-prompt');
  }

  /** Begins a new conversation. A writer's edits stay in place, and it is told of them. */
  async restart(why: Restart['why']): Promise<void> {
    await this.transcript.add({ kind: 'restart', why, edited: await this.editedPaths() });
  }

  async run(): Promise<Ending> {
    for (;;) {
      this.session.signal.throwIfAborted();
      const { pending } = this.transcript;
      const ending = await (pending ? this.actOn(pending) : this.ask());
      if (ending) return ending;
    }
  }

  private async ask(): Promise<Ending | null> {
    const { brief, transcript, session } = this;
    if (this.turnsLeft <= 0) return { ending: 'turn-limit' };
    if (this.deadline.aborted) return { ending: 'timeout' };
    if (transcript.replies.some(({ opening }) => opening !== this.opening)) await this.restart('new-prompt');
    await session.journal.beforeCall();
    const prompt = withWorkUnderWay(brief.prompt, transcript.editedBefore);
    if (transcript.replies.length === 0) await session.journal.log(`## Prompt\n\n${asText(prompt)}`);
    const first = firstQuestion({ ...brief, prompt }, session.effort);
    const question = { ...first, turns: [...first.turns, ...transcript.turns], mayUseTools: !this.mustAnswer };
    let result: Outcome;
    try {
      result = await this.model.ask(question, AbortSignal.any([session.signal, this.deadline]), session.loopId);
    } catch (error) {
      if (error === this.deadline.reason) return { ending: 'timeout' };
      if (error instanceof InvalidRequest && this.mayBeginAgain) return this.beginAgain(error);
      throw error;
    }
    if (result === 'too-long') {
      if (transcript.replies.length > 0) return { ending: 'overflow' };
      const message =
        "The prompt alone is too long for the model's context. Shorten the task, or choose a larger model.";
      throw new StepError({ kind: 'person' }, message);
    }
    await transcript.add({ kind: 'reply', opening: this.opening, ...result.reply }, result.call);
    return null;
  }

  /** A request may be rejected because of an earlier turn. Only a new conversation gets past that. */
  private get mayBeginAgain(): boolean {
    return this.transcript.replies.length > 0 && this.rejections < MAX_REJECTIONS;
  }

  private async beginAgain({ detail }: InvalidRequest): Promise<null> {
    this.rejections += 1;
    await this.session.journal.log(`## The provider refuses the conversation\n\n${detail}`);
    await this.restart('rejected');
    return null;
  }

  private async actOn(reply: Reply): Promise<Ending | null> {
    const calls = toolCalls(reply);
    switch (reply.stopReason) {
      case 'refusal':
        return { ending: 'refusal', text: reply.refusal ?? '' };
      case 'model_context_window_exceeded':
        return { ending: 'overflow' };
      case 'end_turn':
      case 'stop_sequence':
      case 'tool_use':
        return calls.length > 0 ? this.runTools(calls) : { ending: 'done', text: textOf(reply) };
      case 'pause_turn':
        // With nothing to add, the reply goes back as it is and the model carries on.
        return this.runTools(calls);
      case 'max_tokens':
      case 'schema_enforcement_failed':
      default:
        if (this.brief.schema) return { ending: 'cut-off' };
        // A truncated tool call can look like a complete one, so run none of them.
        return this.respond([...calls.map(({ id }) => failedResult(id, 'Not run.')), { type: 'text', text: CUT_OFF }]);
    }
  }

  /** In order: two edits of one file must not race. */
  private async runTools(calls: Anthropic.ToolUseBlockParam[]): Promise<Ending | null> {
    const results: Anthropic.ContentBlockParam[] = [];
    for (const call of calls) {
      this.session.signal.throwIfAborted();
      const result = this.transcript.resultOf(call.id) ?? (await this.runOne(call));
      const ending = toolNamed(this.brief.tools, call.name)?.ends;
      if (ending && !result.is_error) return { ending, text: result.content };
      results.push(result);
    }
    return this.respond(this.mustAnswer ? [...results, { type: 'text', text: ANSWER_NOW }] : results);
  }

  private async runOne(call: Anthropic.ToolUseBlockParam): Promise<ToolResult> {
    const { tools } = this.brief;
    if (hasInvalidInput(call)) return failedResult(call.id, NOT_JSON);
    this.session.journal.announce(describeCall(call.name, call.input));
    const result = await runTool(tools, call, this.workspace);
    if (toolNamed(tools, call.name)?.edits) await this.transcript.add({ kind: 'finished', result });
    return result;
  }

  private async respond(content: Anthropic.ContentBlockParam[]): Promise<null> {
    await this.transcript.add({ kind: 'results', content });
    return null;
  }

  /**
   * After a restart a judge must read everything again, so its count resets. A writer keeps its edits and its count.
   */
  private get turnsLeft(): number {
    const { brief, transcript } = this;
    const used = brief.schema ? transcript.replies.length : transcript.totalReplyCount;
    return brief.maxTurns - used;
  }

  private get mustAnswer(): boolean {
    return this.brief.schema !== null && this.brief.tools.length > 0 && this.turnsLeft === 1;
  }

  private async editedPaths(): Promise<string[]> {
    return (await this.brief.editedPaths?.()) ?? [];
  }

  private get definitions(): Anthropic.Tool[] {
    return this.brief.tools.map((tool) => tool.definition);
  }
}
