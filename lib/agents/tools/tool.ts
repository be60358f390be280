import type Anthropic from '@anthropic-ai/sdk';
import * as z from 'zod';
import { codeOf } from '../../common/errors.js';
import { firstLine } from '../../common/text.js';
import { wellFormed } from '../prompts/prompt.js';

/** The most characters in one tool result. */
export const OUTPUT_CHARS = 40_000;

export interface ToolContext {
  root: string;
  signal: AbortSignal;
  /** Why a path may not be changed, or null if it may. */
  refusal: (path: string) => string | null;
}

export interface Tool {
  definition: Anthropic.Tool;
  /** Whether it may change files, and so calls for a checkpoint. */
  edits: boolean;
  /** Set where a call ends the writer's step, with its result as the reason. */
  ends?: 'gave-up' | 'asked';
  run(input: unknown, workspace: ToolContext): Promise<string>;
}

export type ToolResult = Anthropic.ToolResultBlockParam & { content: string };

/** A mistake by the model. It gets the message as the tool's result, and continues. */
export class ToolError extends Error {}

export function defineTool<T>(spec: {
  name: string;
  description: string;
  input: z.ZodType<T>;
  edits?: boolean;
  ends?: Tool['ends'];
  run: (input: T, workspace: ToolContext) => Promise<string>;
}): Tool {
  const { $schema: _, ...schema } = z.toJSONSchema(spec.input, { io: 'input' });
  return {
    definition: { name: spec.name, description: spec.description, input_schema: { ...schema, type: 'object' } },
    edits: spec.edits ?? false,
    ends: spec.ends,
    async run(input, workspace) {
      const parsed = spec.input.safeParse(input);
      if (!parsed.success) throw new ToolError(`The input is not valid.\n${z.prettifyError(parsed.error)}`);
      return spec.run(parsed.data, workspace);
    },
  };
}

/** Errors that a bad path causes, which the model is told. Any other, such as a full disk, fails the attempt. */
const PATH_FAULTS: Record<string, string> = {
  ENOENT: 'There is no such file or folder.',
  ENOTDIR: 'A part of that path is a file, not a folder.',
  EEXIST: 'A part of that path is a file, not a folder.',
  EISDIR: 'That is a folder, not a file.',
  EACCES: 'The permissions of that path forbid this.',
  EPERM: 'The permissions of that path forbid this.',
  ELOOP: 'That path is a loop of symbolic links.',
  ENAMETOOLONG: 'That path is too long.',
};

export function toolNamed(tools: Tool[], name: string): Tool | undefined {
  return tools.find(({ definition }) => definition.name === name);
}

/** The fields that say what a call is about, in our tools and in those of other programs. */
const SUBJECTS = ['command', 'pattern', 'path', 'file_path', 'from'];

/** A call in a few words, as in "run npm test". */
export function describeCall(name: string, input: unknown): string {
  const fields = new Map(Object.entries(input ?? {}));
  const subject: unknown = SUBJECTS.map((field) => fields.get(field)).find((value) => typeof value === 'string');
  return firstLine(typeof subject === 'string' ? `${name} ${subject}` : name);
}

export async function runTool(
  tools: Tool[],
  { id, name, input }: Anthropic.ToolUseBlockParam,
  workspace: ToolContext,
): Promise<ToolResult> {
  try {
    const tool = toolNamed(tools, name);
    if (!tool) throw new ToolError(`There is no tool named ${name}.`);
    return { type: 'tool_result', tool_use_id: id, content: wellFormed(await tool.run(input, workspace)) };
  } catch (error) {
    const fault = error instanceof ToolError ? error.message : PATH_FAULTS[codeOf(error) ?? ''];
    if (fault === undefined) throw error;
    return failedResult(id, fault);
  }
}

export function failedResult(id: string, fault: string): ToolResult {
  return { type: 'tool_result', tool_use_id: id, content: wellFormed(fault), is_error: true };
}

/** As many of `rows` as fit in one result, and always the first. */
export function rowsThatFit(rows: string[]): string[] {
  const kept: string[] = [];
  let chars = 0;
  for (const row of rows) {
    chars += row.length + 1;
    if (chars > OUTPUT_CHARS && kept.length > 0) break;
    kept.push(row);
  }
  return kept;
}
