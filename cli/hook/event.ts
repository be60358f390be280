import { isAbsolute } from 'node:path';
import { InputError } from '../../lib/common/errors.js';
import { firstLine } from '../../lib/common/text.js';

// What Claude Code sends to a hook, and what it takes back. It is read by hand, since loading zod would slow every prompt.

export interface HookEvent {
  name: 'UserPromptSubmit' | 'Stop';
  session: string;
  cwd: string;
  transcript: string | null;
  /** What the person typed. Null where Claude Code only tells the agent that a background task has ended. */
  prompt: string | null;
  /** Whether another agent of the session goes on working after this stop. */
  hasAgentsAtWork: boolean;
}

export interface Answer {
  /** With `reason`, sends the agent back to work. */
  decision?: 'block';
  reason?: string;
  /** For the person. The model is not shown it. */
  systemMessage: string;
}

export function parseEvent(input: string): HookEvent {
  const fields = objectIn(input);
  const textOf = (key: string): string => {
    const value = fields[key];
    if (typeof value !== 'string') throw new InputError(`The hook's event has no text as "${key}".`);
    return value;
  };
  const name = textOf('hook_event_name');
  if (name !== 'UserPromptSubmit' && name !== 'Stop')
    throw new InputError(`The hook answers UserPromptSubmit and Stop. Take it off ${JSON.stringify(firstLine(name))}.`);
  const cwd = textOf('cwd');
  if (!isAbsolute(cwd)) throw new InputError('The hook\'s event needs an absolute path as "cwd".');
  const prompt = name === 'Stop' ? null : textOf('prompt');
  const { transcript_path: transcript, background_tasks: tasks } = fields;
  return {
    name,
    session: textOf('session_id'),
    cwd,
    transcript: typeof transcript === 'string' ? transcript : null,
    prompt: prompt?.startsWith('<task-notification>') ? null : prompt,
    hasAgentsAtWork: Array.isArray(tasks) && tasks.some((task: { type?: unknown } | null) => task?.type !== 'shell'),
  };
}

function objectIn(input: string): Record<string, unknown> {
  try {
    const value: unknown = JSON.parse(input);
    if (typeof value === 'object' && value !== null) return value as Record<string, unknown>;
  } catch {
    // The parser's own message would quote the prompt.
  }
  throw new InputError("Standard input is not a JSON object, as each of Claude Code's hook events is.");
}
