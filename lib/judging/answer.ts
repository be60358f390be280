import * as z from 'zod';
import { LIMITS } from '../common/limits.js';
import { clip, firstLine } from '../common/text.js';
import type { Item } from '../rubric/rubric.js';
import { type JsonAnswer, parseJsonAnswer } from './json-answer.js';
import { withDefects } from './verdicts/defects.js';
import type { Answer, Defect, ItemStatus, ItemVerdict } from './verdicts/verdict.js';

// Reads a reviewer's verdict from its answer.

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
  .transform((text) => clip((text ?? '').trim(), LIMITS.reasonChars));

const DEFECT = FINDING.extend({ title: TEXT, reason: TEXT }).refine(
  ({ title, reason }) => title || reason,
  'A finding needs a reason.',
);

/** What a reviewer's item may have beside a policy's rule. */
const OF_REVIEWER = {
  ...FINDING.shape,
  findings: z
    .array(DEFECT)
    .transform((all) => all.slice(0, LIMITS.itemFindings))
    .nullish(),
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
  if (!found.isLastWord && verdicts.every(({ status }) => status === 'PASS'))
    throw new Error(
      'Words follow the JSON, or its fence is not closed, so it may not be the verdict. End the answer with it.',
    );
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
