import { lstat, realpath } from 'node:fs/promises';
import { basename, dirname, isAbsolute, join, posix, relative } from 'node:path';
import type Anthropic from '@anthropic-ai/sdk';
import * as z from 'zod';
import { codeOf } from '../../common/errors.js';
import { firstLine } from '../../common/text.js';
import { wellFormed } from '../prompts/prompt.js';

// What all tools share: their definition, their results, and the check of a model's paths.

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

const ROWS = 300;

export const OFFSET = z.number().min(0).transform(Math.floor).default(0).describe('How many results to skip.');

/** One page of a search's results, and how to get the next. */
export function page(rows: string[], offset: number): string {
  if (rows.length === 0) return 'Nothing matches.';
  if (offset >= rows.length) return `There are only ${rows.length} results.`;
  const shown = rowsThatFit(rows.slice(offset, offset + ROWS));
  const end = offset + shown.length;
  if (end < rows.length) shown.push(`[Results ${offset + 1}-${end} of ${rows.length}. Go on with offset ${end}.]`);
  return shown.join('\n');
}

export interface Place {
  absolute: string;
  /** From the root, with symbolic links resolved. Empty for the root itself. */
  relative: string;
}

/**
 * Resolves a model's path, and refuses one outside the workspace. With `follow` false, a final link is not followed.
 */
export async function locate(path: string, { root }: ToolContext, follow = true): Promise<Place> {
  if (isAbsolute(path) || path.includes('\0') || path.split('/').includes('..')) {
    throw new ToolError('Give a path relative to the root of the workspace, with no "..".');
  }
  const realRoot = await realpath(root);
  const named = join(realRoot, path);
  const absolute = follow ? await resolve(named) : join(await resolve(dirname(named)), basename(named));
  const place = { absolute, relative: relative(realRoot, absolute) };
  if (place.relative.split('/')[0] === '..') throw new ToolError('That path leads out of the workspace.');
  if ([path, place.relative].some((name) => name.toLowerCase().split('/').includes('.git'))) {
    throw new ToolError('Nothing under .git can be read or changed.');
  }
  return place;
}

/** Checks both the given path and the resolved one, so that a link cannot bypass a protection. */
export async function locateWritable(path: string, workspace: ToolContext, follow = true): Promise<Place> {
  const place = await locate(path, workspace, follow);
  if (place.relative === '') throw new ToolError('That is the workspace itself, not a file.');
  assertWritable(place.relative, workspace);
  assertWritable(posix.normalize(path), workspace);
  return place;
}

export function assertWritable(path: string, workspace: ToolContext): void {
  const reason = workspace.refusal(path);
  if (reason !== null) throw new ToolError(`${path} may not be changed: ${reason}`);
}

/** `realpath`, for a path whose end may not exist yet. */
async function resolve(path: string): Promise<string> {
  try {
    return await realpath(path);
  } catch (error) {
    if (codeOf(error) !== 'ENOENT') throw error;
    // Writing through a dangling link would create its target, wherever that is.
    if (await lstat(path).catch(() => null)) throw new ToolError('That path is a symbolic link that leads nowhere.');
    return join(await resolve(dirname(path)), basename(path));
  }
}
