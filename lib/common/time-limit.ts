import { createContext, Script } from 'node:vm';
import { LIMITS } from './limits.js';
import { formatDuration } from './text.js';

// Bounds the libraries that parse Markdown and YAML, which some texts keep busy for minutes or run out of stack.

/** However it is nested, a text of this length takes a parser only a moment. */
export const SHORT_CHARS = 16_000;

/** Thrown within `withinLimits`, which names the limit. */
export class TooDeep extends Error {}

/**
 * Gives what `read` does, or else tells `otherwise` which limit the text is past, in words that quote none of it.
 * The time is the processor's: work that was cut off only because the machine is busy begins again, and gets longer.
 */
export function withinLimits<T>(
  language: 'Markdown' | 'YAML',
  read: () => T,
  otherwise: (limit: string) => T,
  limitMs: number = LIMITS.parseMs,
): T {
  try {
    for (let timeoutMs = limitMs * 1.2; ; timeoutMs *= 2) {
      const before = process.cpuUsage();
      const done = finishedWithin(timeoutMs, read);
      if (done) return done.value;
      const { user, system } = process.cpuUsage(before);
      if ((user + system) / 1000 >= limitMs) break;
    }
  } catch (error) {
    if (!(error instanceof TooDeep || error instanceof RangeError)) throw error;
    return otherwise(`its ${language} is nested more than ${LIMITS.nesting} deep`);
  }
  return otherwise(`its ${language} takes more than ${formatDuration(limitMs)} to read`);
}

const CALL = new Script('work()');
let context: { work?: () => unknown } | undefined;

/**
 * Runs synchronous work, and gives null once its time is up. Unlike a timer, this also stops a regular expression.
 * The work is cut off without its `finally` blocks, so it must change nothing outside itself.
 */
export function finishedWithin<T>(timeoutMs: number, work: () => T): { value: T } | null {
  context ??= createContext({});
  context.work = work;
  try {
    return { value: CALL.runInContext(context, { timeout: Math.ceil(timeoutMs), displayErrors: false }) as T };
  } catch (error) {
    // That error belongs to the other context, so it is no instance of our Error.
    if ((error as { code?: unknown } | null)?.code === 'ERR_SCRIPT_EXECUTION_TIMEOUT') return null;
    throw error;
  } finally {
    context.work = undefined;
  }
}
