import { stripVTControlCharacters } from 'node:util';
import type * as z from 'zod';
// As `z.core`, it would keep all of zod in the bundle that every command loads.
import { toDotPath } from 'zod/v4/core';
import { LIMITS, MIB } from '../common/limits.js';

// Finds the one JSON value in a model's answer. An ambiguous answer is refused, never guessed at.

export interface JsonAnswer<T> {
  value: T;
  /** The text of the JSON, and all that the answer says besides it. */
  json: string;
  words: string;
  /** Whether it ends with the JSON, and is not cut off. Otherwise that may be an example, or a passing thought. */
  isLastWord: boolean;
}

/** A key of one of our answers, as it would stand in a second one. */
const ANSWER_KEY =
  /["'](items|tasks|steps)\\?["']\s*:|[{,]\s*(items|tasks|steps)\s*:|(["']status\\?["']|[{,]\s*status)\s*:(?!\s*\d)/;

/** Reads an answer that is one JSON value, bare or in a code fence, or throws an Error that says what is wrong. */
export function parseJsonAnswer<T>(text: string, shape: z.ZodType<T>): JsonAnswer<T> {
  if (Buffer.byteLength(text) > LIMITS.answerBytes)
    throw new Error(`The answer is over ${LIMITS.answerBytes / MIB} MiB.`);
  const whole = withoutThoughts(stripVTControlCharacters(text).trim());
  if (whole === '') throw new Error('The answer is empty.');
  const found = (whole.startsWith('{') ? null : takeFenced(whole)) ?? { json: whole, words: '', isLastWord: true };
  const result = shape.safeParse(parseStrictly(found.json));
  if (result.success) return { value: result.data, ...found };
  const faults = result.error.issues.map(({ path, message }) => `${toDotPath(path) || 'answer'}: ${message}`);
  throw new Error(`The answer has the wrong shape. ${faults.slice(0, 5).join('; ')}.`);
}

/** A reasoning model begins with its thoughts. Where those quote such a tag, it is not clear where they end. */
function withoutThoughts(text: string): string {
  const end = /^<(think|thinking)>/.test(text) ? /<\/think(ing)?>(?=[ \t]*(\r?\n|\{|```)|\w)/.exec(text) : null;
  return end && !text.slice(1, end.index).includes('<think') ? text.slice(end.index + end[0].length).trim() : text;
}

/**
 * Takes the JSON out of its code fence. It throws if there are two answers, and ignores a fence that is only quoted.
 */
function takeFenced(text: string): Omit<JsonAnswer<unknown>, 'value'> | null {
  const blocks: string[] = [];
  const others: string[] = [];
  let isLastWord = true;
  for (const { source, fenced, isCutOff } of piecesOf(text)) {
    const isBlock = fenced.startsWith('{');
    (isBlock ? blocks : others).push(isBlock ? fenced : source);
    isLastWord = isBlock ? !isCutOff : isLastWord && SAYS_NOTHING.test(source);
  }
  const [json] = blocks;
  if (json === undefined) return null;
  const words = others.join('\n').trim();
  if (blocks.some((block) => block !== json) || ANSWER_KEY.test(words)) {
    throw new Error('The answer holds more than one JSON object, so it is not clear which one counts.');
  }
  return { json, words, isLastWord };
}

/** A rule, or the token with which a model ends its turn. */
const SAYS_NOTHING = /^[\s*_=-]*((<\|\w+\|>|<\/s>|<end_of_turn>|\[end of text])\s*)?$/;

const LIST_ITEM = /^ {0,3}(?:[-*+]|\d{1,9}[.)])(?:[ \t]+|$)/;
const FENCE = /^( *)(`{3,}|~{3,})([^]*)/;
/** As in HTML, or in square brackets. A comment has no name. */
const TAG = /<(\/?)([a-z][\w:-]{0,30})(?=[\s>]|$)|\[(\/?)([a-z][\w:-]{0,30})\](?![([])|<!--|-->/gi;
/** Elements that hold thoughts or quotations. Their text may be cut off, or begin with no tag. */
const NEVER_OWN = /(^|[:_-])(think|thinking|thoughts?|reasoning|analysis|reflection|scratchpad|blockquote)$/;
/** Some models mark their thoughts with tokens of their own. */
const THOUGHTS_BEGIN =
  /<\|(think|thinking|begin_of_thought|start_thinking)\|>|◁think▷|<\|channel\|?>(analysis|thought)|\[start thinking]|^thinking\.\.\.$/gi;
const THOUGHTS_END =
  /<\|(\/think|\/thinking|end_of_thought|end_thinking)\|>|◁\/think▷|<\|channel\|>final|<channel\|>|\[end thinking]|\.\.\.done thinking\./gi;

interface Piece {
  source: string;
  /** What it holds, if it is a code fence outside any quotation, list or element. */
  fenced: string;
  /** What it says outside code. */
  prose: string;
  /** Set on a fence that is never closed. */
  isCutOff?: boolean;
}

/** A parser of Markdown would keep the worker busy for minutes on some answers. */
function piecesOf(text: string): Piece[] {
  const lines = text.split(/\r\n?|\n/);
  const pieces: Piece[] = [];
  let isInList = false;
  for (let at = 0; at < lines.length; at++) {
    const line = lines[at] ?? '';
    const marker = LIST_ITEM.exec(line)?.[0] ?? '';
    const [, indent = '', mark = '', info = ''] = FENCE.exec(line.slice(marker.length)) ?? [];
    // Words that follow an item with no blank line between are part of it.
    if (marker) isInList = true;
    else if (/^ ?\S/.test(line) && (mark !== '' || lines[at - 1]?.trim() === '')) isInList = false;
    if (mark === '' || (mark.startsWith('`') && info.includes('`'))) {
      pieces.push({ source: line, fenced: '', prose: line.replace(/`[^`]*`/g, '') });
      continue;
    }
    const from = at++;
    while (at < lines.length && !closes(mark, lines[at] ?? '')) at++;
    const inside = lines.slice(from + 1, at).join('\n');
    const fenced = !isInList && indent.length < 4 ? inside.trim() : '';
    // What follows the fence's language is words too.
    pieces.push(
      { source: info.replace(/^\s*\w*/, ''), fenced: '', prose: '' },
      { source: inside, fenced, prose: '', isCutOff: at >= lines.length },
    );
  }
  return outsideElements(pieces);
}

/** Empties each fence that stands in an element. A tag that is never closed, as in "the <div>", mostly opens none. */
function outsideElements(pieces: Piece[]): Piece[] {
  const mustClose = new Set<string>();
  for (const { prose } of pieces) for (const { name, isClosing } of tagsIn(prose)) if (isClosing) mustClose.add(name);
  // An answer that begins with a tag is in that element, whatever its name.
  const first = pieces[0]?.prose ?? '';
  if (/^[<[]/.test(first)) for (const { name } of [...tagsIn(first)].slice(0, 1)) mustClose.add(name);
  const depths = new Map<string, number>();
  const isInside: boolean[] = [];
  let ownFrom = 0;
  for (const [i, { prose }] of pieces.entries()) {
    for (const { name, isClosing } of tagsIn(prose)) {
      if (!mustClose.has(name) && !NEVER_OWN.test(name)) continue;
      const depth = (depths.get(name) ?? 0) + (isClosing ? -1 : 1);
      if (depth > 0) depths.set(name, depth);
      else depths.delete(name);
      if (depth < 0 && NEVER_OWN.test(name)) ownFrom = i;
    }
    isInside.push(depths.size > 0);
  }
  return pieces.map((piece, i) => (i < ownFrom || isInside[i] ? { ...piece, fenced: '' } : piece));
}

function* tagsIn(text: string): Generator<{ name: string; isClosing: boolean }> {
  const tagged = text.replace(THOUGHTS_BEGIN, '<think>').replace(THOUGHTS_END, '</think>');
  for (const [tag, slash, name, squareSlash, squareName] of tagged.matchAll(TAG))
    yield { name: (name ?? squareName ?? '').toLowerCase(), isClosing: Boolean(slash || squareSlash) || tag === '-->' };
}

function closes(opening: string, line: string): boolean {
  const [, , mark = '', rest = ''] = FENCE.exec(line) ?? [];
  return mark.startsWith(opening) && rest.trim() === '';
}

function parseStrictly(json: string): unknown {
  let value: unknown;
  try {
    value = JSON.parse(json);
  } catch (cause) {
    throw new Error(
      'The answer is not one complete JSON value, alone or in a code fence that stands in no list, quotation or open tag.',
      { cause },
    );
  }
  // Of a key that is given twice, JSON.parse keeps the last value and says nothing.
  if (repeatsKey(json)) throw new Error('An object in the answer has the same key twice.');
  return value;
}

/** `json` has to be valid. */
function repeatsKey(json: string): boolean {
  const open: Set<string>[] = [];
  let [from, to] = [0, 0];
  for (let at = 0; at < json.length; at++) {
    const character = json[at];
    if (character === '{') open.push(new Set());
    else if (character === '}') open.pop();
    else if (character === '"') {
      for (from = at++; json[at] !== '"'; at++) if (json[at] === '\\') at++;
      to = at + 1;
    } else if (character === ':') {
      const key = JSON.parse(json.slice(from, to)) as string;
      if (open.at(-1)?.has(key)) return true;
      open.at(-1)?.add(key);
    }
  }
  return false;
}
