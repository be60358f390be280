import { fromMarkdown } from 'mdast-util-from-markdown';
import { parseDocument } from 'yaml';
import * as z from 'zod';

// As `z.core`, it would keep all of zod in the bundle that every command loads.
import { toDotPath } from 'zod/v4/core';

export interface JsonAnswer<T> {
  value: T;
  /** The text of the JSON, and all that the answer says besides it. */
  json: string;
  words: string;
}

/** A key of one of our answers, as it would stand in a second one. */
const ANSWER_KEY = /["'](items|status|tasks|steps)\\?["']\s*:|[{,]\s*(items|status|tasks|steps)\s*:/;

/** Reads an answer that is one JSON value, bare or in a code fence, or throws an Error that says what is wrong. */
export function parseJsonAnswer<T>(text: string, shape: z.ZodType<T>): JsonAnswer<T> {
  const whole = text.trim();
  if (whole === '') throw new Error('The answer is empty.');
  const { json, words } = whole.startsWith('{') ? { json: whole, words: '' } : takeFenced(whole);
  const result = shape.safeParse(parseStrictly(json));
  if (result.success) return { value: result.data, json, words };
  const faults = result.error.issues.map(({ path, message }) => `${toDotPath(path) || 'answer'}: ${message}`);
  throw new Error(`The answer has the wrong shape. ${faults.slice(0, 5).join('; ')}.`);
}

/**
 * Takes the JSON out of its code fence. It throws if there are two answers, and ignores a fence in a quote or a list.
 */
function takeFenced(text: string): { json: string; words: string } {
  const blocks: string[] = [];
  const others: string[] = [];
  for (const node of fromMarkdown(text).children) {
    const source = text.slice(node.position?.start.offset, node.position?.end.offset);
    const isFence = node.type === 'code' && /^(```|~~~)/.test(source);
    if (isFence && node.value.trimStart().startsWith('{')) blocks.push(node.value.trim());
    else others.push(source);
  }
  const [json] = blocks;
  if (json === undefined) return { json: text, words: '' };
  const words = others.join('\n\n');
  if (blocks.some((block) => block !== json) || ANSWER_KEY.test(words)) {
    throw new Error('The answer holds more than one JSON object, so it is not clear which one counts.');
  }
  return { json, words };
}

function parseStrictly(json: string): unknown {
  let value: unknown;
  try {
    value = JSON.parse(json);
  } catch (cause) {
    throw new Error('The answer is not one complete JSON value, alone or in a code fence.', { cause });
  }
  // Of a key that is given twice, JSON.parse keeps the last value and says nothing.
  if (parseDocument(json).errors.some(({ code }) => code === 'DUPLICATE_KEY')) {
    throw new Error('An object in the answer has the same key twice.');
  }
  return value;
}
