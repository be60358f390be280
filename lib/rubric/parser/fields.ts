import * as z from 'zod';
import { AGENT_SYNTAX } from '../../agents/registry.js';
import { LIMITS } from '../../common/limits.js';
import { firstLine, formatDuration, parseDuration } from '../../common/text.js';
import { parseAgent } from '../../spec/spec.js';

// Every message here finishes a sentence that begins with the key's name: see `faultsOf`.

export type Path = PropertyKey[];

/** What is wrong, and at which key. */
export interface Fault {
  path: Path;
  text: string;
}

export const text = z
  .string('must be text')
  .refine((value) => value.trim() !== '', { error: 'must be text', abort: true })
  .refine((value) => !value.includes('\0') && !/\p{Surrogate}/u.test(value), {
    error: 'must be text with no NUL or broken character',
    abort: true,
  });

const FLAG_WORDS = new Map(Object.entries({ true: true, yes: true, on: true, false: false, no: false, off: false }));

/** Quoted, or in the words that older YAML has for it, a flag is still a flag. */
export const flag: z.ZodType<boolean> = z.preprocess(
  (value) => (typeof value === 'string' ? (FLAG_WORDS.get(value.toLowerCase()) ?? value) : value),
  z.boolean('must be true or false'),
);

/** A shell line without what is quoted, bracketed or a comment in it. */
export function unquoted(line: string): string {
  return line.replace(/\\.|'[^']*'|"(?:\\.|[^"\\])*"|\([^()]*\)|\{[^{}]*\}|(?<=^|\s)#.*/g, '_');
}

export const agent = text.refine((value) => parseAgent(value) !== null, `must be ${AGENT_SYNTAX}`);

/** A `command:` takes the rest of its text, commas and all. */
function splitAgents(value: unknown): unknown {
  return [value]
    .flat()
    .flatMap((entry) => (typeof entry === 'string' ? entry.split(/(?:(?<!\s)\s+)?,(?<!command:[^]*)\s*/) : [entry]));
}

/** One reviewer, or a panel. */
export const reviewers: z.ZodType<string | string[]> = z
  .preprocess(splitAgents, listOf(agent))
  .refine((list) => list.length >= 1 && list.length <= LIMITS.panel, `must name from 1 to ${LIMITS.panel} agents`)
  .transform((list) => (list.length === 1 ? list.join() : list));

const NUMBER = /^\s*[-+]?(\d+(\.\d*)?|\.\d+)\s*$/;

/** A quoted number is a number. */
export function number(error: string, accepts: (value: number) => boolean = () => true): z.ZodType<number> {
  return z.preprocess(
    (value) => (typeof value === 'string' && NUMBER.test(value) ? Number(value) : value),
    z.number(error).refine(accepts, error),
  );
}

export function integer(min: number, max = Infinity): z.ZodType<number> {
  const range = max === Infinity ? `of at least ${min}` : `from ${min} to ${max}`;
  return number(`must be a whole number ${range}`, (value) => Number.isInteger(value) && value >= min && value <= max);
}

export function duration(maxMs: number): z.ZodString {
  const error = `must be a duration such as 90s, 30m or 2h, of at most ${formatDuration(maxMs)}`;
  return z.string(error).refine((value) => (parseDuration(value) ?? Infinity) <= maxMs, error);
}

export function isHttpUrl(value: string): boolean {
  return /^https?:\/\/\S+$/i.test(value) && URL.canParse(value);
}

/** A list, for which one text may stand. */
export function listOf<T>(entry: z.ZodType<T>): z.ZodType<T[]> {
  return z.preprocess((value) => (typeof value === 'string' ? [value] : value), z.array(entry, 'must be a list'));
}

/** The entries of `a, b`. A comma within braces is a glob's own. */
export function commaList(list: string): string[] {
  return list.split(/,(?![^{]*\})/).flatMap((piece) => piece.trim() || []);
}

/** Reads `a, b` as a list, and leaves any other value as it is. */
export function splitAtCommas(value: unknown): unknown {
  return typeof value === 'string' && value.includes(',') ? commaList(value) : value;
}

/** A list of names or paths, for which `a` or `a, b` may stand. */
export function namesOf<T>(entry: z.ZodType<T>): z.ZodType<T[]> {
  return z.preprocess(splitAtCommas, listOf(entry));
}

/** Read as one, `src/** docs/**` would match nothing. */
export const isOneGlob = (pattern: string): boolean => !/[*/];? +\S/.test(pattern);
export const TWO_GLOBS = 'must have a comma between two globs';

/** An object that refuses unknown keys, with one line of its message for each. */
export function keys<Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape, z.core.$strict> {
  const known = Object.keys(shape);
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === 'unrecognized_keys'
        ? issue.keys.map((key) => unknownKey(key, known)).join('\n')
        : `must be a set of keys (${known.slice(0, 3).join(', ')}${known.length > 3 ? ', …' : ''})`,
  });
}

export function unknownKey(key: string, known: string[]): string {
  const plain = (name: string): string => name.toLowerCase().replace(/[-_ ]/g, '');
  const [nearest] = known
    .map((name) => ({ name, edits: editDistance(plain(key).slice(0, 40), plain(name)) }))
    .filter(({ name, edits }) => edits <= Math.min(2, name.length / 2))
    .toSorted((a, b) => a.edits - b.edits);
  const advice = nearest ? `Did you mean "${nearest.name}"?` : `The keys are ${known.join(', ')}.`;
  return `unknown key ${JSON.stringify(firstLine(key, 60))}. ${advice}`;
}

function editDistance(a: string, b: string): number {
  let row = Array.from({ length: b.length + 1 }, (_, j) => j);
  for (let i = 0; i < a.length; i++) {
    const next = [i + 1];
    for (let j = 0; j < b.length; j++) {
      next.push(Math.min(next[j]! + 1, row[j + 1]! + 1, row[j]! + (a[i] === b[j] ? 0 : 1)));
    }
    row = next;
  }
  return row[b.length]!;
}

/** Takes the error of a parse with `reportInput`. `nameOf` says what to call a key. */
export function faultsOf(error: z.ZodError, nameOf: (path: Path) => string): Fault[] {
  return error.issues.flatMap((issue) => {
    const { path, message, input } = issue;
    if (issue.code === 'unrecognized_keys') {
      return message.split('\n').map((line, i) => ({ path: [...path, issue.keys[i] ?? ''], text: line }));
    }
    const name = nameOf(path);
    if (input === undefined) return [{ path, text: `${name} is missing: it ${message}.` }];
    const isEmpty = input === null || (typeof input === 'string' && input.trim() === '');
    return [
      {
        path,
        text: isEmpty ? `${name} is empty: it ${message}.` : `${name} ${message}${butIs(input)}.`,
      },
    ];
  });
}

function butIs(input: unknown): string {
  if (typeof input === 'string') return `, not ${JSON.stringify(firstLine(input, 60))}`;
  return typeof input === 'number' || typeof input === 'boolean' ? `, not ${input}` : '';
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
