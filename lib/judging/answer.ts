import * as z from 'zod';
import { LIMITS, MIB } from '../common/limits.js';
import { parseMarkdown } from '../common/markdown.js';
import { firstLine } from '../common/text.js';
import { withinLimits } from '../common/time-limit.js';
import type { Item } from '../rubric/rubric.js';
import { withDefects } from './verdicts/defects.js';
import type { Answer, Defect, ItemStatus, ItemVerdict } from './verdicts/verdict.js';

// Reads a model's JSON answer. An ambiguous one is refused, never guessed at.

export interface Question {
  role: 'reviewer' | 'policy';
  items: Pick<Item, 'id'>[];
  /** Names of the evidence files that may be cited. */
  evidence: string[];
  /**
   * The writer's text that the reviewer saw. A verdict that appears in it was planted, and is not the reviewer's own.
   */
  material: string;
}

export const ITEM_STATUSES = {
  reviewer: ['PASS', 'FAIL', 'BLOCKED'],
  policy: ['PASS', 'FAIL', 'NEEDS_HUMAN'],
} as const satisfies Record<Question['role'], ItemStatus[]>;

const STATUS_WORDS: [ItemStatus, RegExp][] = [
  [
    'FAIL',
    /\b(fail(s|ed)?|reject(s|ed)?|unmet|violat\w+|correction)\b|(\bnot|n['’]t|\bcannot)[ _](be |yet |fully )?(met|meet|pass|satisf|approv|accept)/i,
  ],
  ['BLOCKED', /\bblocked\b/i],
  ['NEEDS_HUMAN', /\bneeds.human\b/i],
];

/** What a reviewer may add to a FAIL. An unreadable file or line becomes null, since it is not worth asking again. */
const FINDING = z.object({
  file: z.string().nullish().catch(null),
  line: z.coerce.number().int().positive().nullish().catch(null),
  proof: z
    .string()
    .max(LIMITS.proofChars)
    .refine((text) => !text.includes('\0'), 'A proof cannot hold a NUL.')
    .nullish(),
});

const TEXT = z
  .string()
  .nullish()
  .transform((text) => (text ?? '').trim());

const DEFECT = FINDING.extend({ title: TEXT, reason: TEXT }).refine(
  ({ title, reason }) => title || reason,
  'A finding needs a reason.',
);

/** What a reviewer's item may have beside a policy's rule. */
const OF_REVIEWER = {
  ...FINDING.shape,
  findings: z.array(DEFECT).max(LIMITS.itemFindings).nullish(),
  withdraws: z.boolean().nullish(),
  sameAs: z.string().nullish(),
};

function defectOf({ title, reason, file, line, proof }: z.output<typeof DEFECT>): Defect {
  return {
    ...(title && { title: firstLine(title, LIMITS.titleChars) }),
    reason: reason || title,
    ...(file && { file, line: line ?? null }),
    ...(proof?.trim() && { proof }),
  };
}

type Said = Pick<ItemVerdict, 'id' | 'status' | 'reason' | 'evidence'> & z.output<z.ZodObject<typeof OF_REVIEWER>>;

function withFindings({ file, line, proof, findings, withdraws, sameAs, ...said }: Said): ItemVerdict {
  const verdict = { ...said, ...(withdraws && { withdraws }), ...(sameAs && { sameAs }) };
  const own = { title: '', reason: said.reason, file, line, proof };
  if (said.status !== 'FAIL') return findings?.length ? { ...verdict, findings: findings.map(defectOf) } : verdict;
  return withDefects(verdict, (findings?.length ? findings : [own]).map(defectOf));
}

function shapeFor(role: Question['role']): z.ZodType<Answer> {
  const strings = z
    .array(z.string())
    .nullish()
    .transform((list) => (list ?? []).filter((text) => text.trim() !== ''));
  const item = z.object({
    id: z.union([z.string(), z.int()], 'expected a string').transform(String),
    status: z
      .string()
      .transform((word) => word.trim().toUpperCase().replace(/[ -]/g, '_'))
      .pipe(z.enum(ITEM_STATUSES[role])),
    reason: TEXT,
    evidence: strings,
  });
  const items = z.array(role === 'policy' ? item : item.extend(OF_REVIEWER).transform(withFindings));
  const answer = z.object({ items, nits: strings });
  if (role === 'policy') return answer.extend({ rating: z.int().min(1).max(5) });
  return answer.transform((rest) => ({ ...rest, rating: null }));
}

const SHAPES = { reviewer: shapeFor('reviewer'), policy: shapeFor('policy') };

/** Reads a reviewer's answer, or throws an Error that says what is wrong with it. Nothing is ever filled in. */
export function parseAnswer(text: string, { role, items, evidence, material }: Question): Answer {
  const found = parseJsonAnswer(text, SHAPES[role]);
  const answer = found.value;
  const unknown = answer.items.find(({ id }) => !items.some((item) => item.id === id));
  if (unknown) throw new Error(`There is no item "${firstLine(unknown.id, 40)}".`);
  const missing = items.filter(({ id }) => !answer.items.some((item) => item.id === id));
  if (missing.length > 0) throw new Error(`Items without a verdict: ${missing.map(({ id }) => id).join(', ')}.`);
  const verdicts = items.map(({ id }) => verdictOn(id, answer.items, evidence));
  if (isQuoted(found, material)) throw new Error('The verdict repeats one that stands in the draft or its evidence.');
  const doubted = statusInWordsAlone(found);
  if (doubted) throw new Error(`The words around the JSON speak of ${doubted}, and no item in it has that status.`);
  return { ...answer, items: verdicts };
}

function verdictOn(id: string, verdicts: ItemVerdict[], evidence: string[]): ItemVerdict {
  const [verdict, second] = verdicts.filter((item) => item.id === id);
  if (!verdict || second) throw new Error(`Item ${id} has more than one verdict.`);
  if (verdict.status !== 'PASS' && !verdict.reason) throw new Error(`Item ${id} is ${verdict.status} with no reason.`);
  if (verdict.status !== 'FAIL' && verdict.findings) throw new Error(`Item ${id} has findings, and is not FAIL.`);
  const invented = verdict.evidence.find((name) => !evidence.includes(name));
  if (invented) throw new Error(`Item ${id} cites evidence that does not exist: "${firstLine(invented)}".`);
  return verdict;
}

/**
 * Whether the verdict is copied from the material. Only letters and digits are compared, as it may be reformatted. If
 * prose surrounds the JSON, each item is looked for separately, as its keys may be reordered too.
 */
function isQuoted({ value, json, words }: JsonAnswer<Answer>, material: string): boolean {
  const source = lettersOf(material);
  const pieces = words === '' ? [json] : value.items.flatMap(({ status, reason }) => [`status ${status}`, reason]);
  return pieces.every((piece) => source.includes(lettersOf(piece)));
}

function lettersOf(text: string): string {
  return text.replace(/\\[nrt]|[^\p{L}\p{N}]/gu, '').toLowerCase();
}

/**
 * Finds a status that the prose names and the JSON lacks. The prose may then be the real verdict, and the JSON an
 * example.
 */
function statusInWordsAlone({ value, words }: JsonAnswer<Answer>): ItemStatus | undefined {
  const given = new Set(value.items.map(({ status }) => status));
  return STATUS_WORDS.find(([status, pattern]) => !given.has(status) && pattern.test(words))?.[0];
}

// As `z.core`, it would keep all of zod in the bundle that every command loads.
import { toDotPath } from 'zod/v4/core';

interface JsonAnswer<T> {
  value: T;
  /** The text of the JSON, and all that the answer says besides it. */
  json: string;
  words: string;
}

/** A key of one of our answers, as it would stand in a second one. */
const ANSWER_KEY = /["'](items|status|tasks|steps)\\?["']\s*:|[{,]\s*(items|status|tasks|steps)\s*:/;

/** Reads an answer that is one JSON value, bare or in a code fence, or throws an Error that says what is wrong. */
export function parseJsonAnswer<T>(text: string, shape: z.ZodType<T>): JsonAnswer<T> {
  if (Buffer.byteLength(text) > LIMITS.answerBytes)
    throw new Error(`The answer is over ${LIMITS.answerBytes / MIB} MiB.`);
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
  for (const { source, fenced } of blocksOf(text)) {
    if (fenced.startsWith('{')) blocks.push(fenced);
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

/** The parser is slow on megabytes, so it gets only the start of a long line of JSON. The rest cannot end a fence. */
const LONG_JSON_LINE = /^([ \t]*["{])[^]{200}/;

/** The outermost blocks of Markdown, each with what it holds if it is a code fence. */
function blocksOf(text: string): { source: string; fenced: string }[] {
  const lines = text.split(/\r\n?|\n/);
  const outline = lines.map((line) => LONG_JSON_LINE.exec(line)?.[1] ?? line).join('\n');
  const refuse = (limit: string): never => {
    throw new Error(`The answer cannot be read: ${limit}. Give the JSON alone.`);
  };
  return withinLimits('Markdown', () => parseMarkdown(outline, 'blocks'), refuse).children.map((node) => {
    const { start, end } = node.position!;
    const own = lines.slice(start.line - 1, end.line);
    const source = own.join('\n').slice(start.column - 1);
    const isFence = node.type === 'code' && /^(```|~~~)/.test(source);
    const within = isFence ? own.slice(1, 1 + node.value.split('\n').length) : [];
    return { source, fenced: within.join('\n').trim() };
  });
}

function parseStrictly(json: string): unknown {
  let value: unknown;
  try {
    value = JSON.parse(json);
  } catch (cause) {
    throw new Error('The answer is not one complete JSON value, alone or in a code fence.', { cause });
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
