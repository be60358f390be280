import { createReadStream, statSync } from 'node:fs';
import { text } from 'node:stream/consumers';

// A tree can change while the agent only talks: the person edits it, or another session does.

const READING_TOOLS = ['Read', 'Grep', 'Glob', 'WebFetch', 'WebSearch', 'ToolSearch', 'TodoWrite', 'AskUserQuestion'];

interface Entry {
  type?: string;
  message?: { stop_reason?: string; content: { type: string; name?: string }[] };
}

export function lengthOf(transcript: string | null): number | null {
  return transcript === null ? null : (statSync(transcript, { throwIfNoEntry: false })?.size ?? 0);
}

/** True only where the transcript shows a whole turn that could write nothing. Its format is not promised, so any doubt is a no. */
export async function hasOnlyRead(transcript: string | null, start: number | null): Promise<boolean> {
  if (transcript === null || start === null) return false;
  try {
    const lines = (await text(createReadStream(transcript, { start }))).split('\n').filter(Boolean);
    const replies = lines.map((line) => JSON.parse(line) as Entry).filter(({ type }) => type === 'assistant');
    const calls = replies.flatMap(({ message }) => message?.content ?? []).filter(({ type }) => type === 'tool_use');
    const endings = replies.filter(({ message }) => message?.stop_reason === 'end_turn');
    return endings.at(-1) === replies.at(-1) && endings.length > 0 && calls.every(isReading);
  } catch {
    return false;
  }
}

function isReading({ name = '' }: { name?: string }): boolean {
  return READING_TOOLS.includes(name);
}
