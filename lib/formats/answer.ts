import * as z from 'zod';
import { firstLine } from '../common/text.js';
import type { Item } from '../types/rubric.js';
import type { Answer, ItemStatus, ItemVerdict } from '../verdicts/verdict.js';

export interface Question {
  role: 'reviewer' | 'policy';
  items: Pick<Item, 'id'>[];
  /** Names of the evidence files that may be cited. */
  evidence: string[];
}

export const ITEM_STATUSES = {
  reviewer: ['PASS', 'FAIL', 'BLOCKED'],
  policy: ['PASS', 'FAIL', 'NEEDS_HUMAN'],
} as const satisfies Record<Question['role'], ItemStatus[]>;

function shapeFor(role: Question['role']): z.ZodType<Answer> {
  const strings = z
    .array(z.string())
    .nullish()
    .transform((list) => (list ?? []).filter((text) => text.trim() !== ''));
  const item = z.object({
    id: z.union([z.string(), z.int()], 'expected a string').transform(String),
    status: z.enum(ITEM_STATUSES[role]),
    reason: z.string().trim(),
    evidence: strings,
  });
  const answer = z.object({ items: z.array(item), nits: strings });
  if (role === 'policy') return answer.extend({ rating: z.int().min(1).max(5) });
  return answer.transform((rest) => ({ ...rest, rating: null }));
}

const SHAPES = { reviewer: shapeFor('reviewer'), policy: shapeFor('policy') };

/** Reads a reviewer's answer, or throws an Error that says what is wrong with it. Nothing is ever filled in. */
export function parseAnswer(text: string, { role, items, evidence }: Question): Answer {
  const answer = parseJson(text, SHAPES[role]);
  const stranger = answer.items.find(({ id }) => !items.some((item) => item.id === id));
  if (stranger) throw new Error(`There is no item "${firstLine(stranger.id, 40)}".`);
  const missing = items.filter(({ id }) => !answer.items.some((item) => item.id === id));
  if (missing.length > 0) throw new Error(`Items without a verdict: ${missing.map(({ id }) => id).join(', ')}.`);
  return { ...answer, items: items.map(({ id }) => verdictOn(id, answer.items, evidence)) };
}

function verdictOn(id: string, verdicts: ItemVerdict[], evidence: string[]): ItemVerdict {
  const [verdict, second] = verdicts.filter((item) => item.id === id);
  if (!verdict || second) throw new Error(`Item ${id} has more than one verdict.`);
  if (verdict.status !== 'PASS' && !verdict.reason) throw new Error(`Item ${id} is ${verdict.status} with no reason.`);
  const invented = verdict.evidence.find((name) => !evidence.includes(name));
  if (invented) throw new Error(`Item ${id} cites evidence that does not exist: "${firstLine(invented)}".`);
  return verdict;
}

/** The whole text must be the JSON: a verdict picked out of prose could be one that the prose only quotes. */
export function parseJson<T>(text: string, shape: z.ZodType<T>): T {
  if (text.trim() === '') throw new Error('The answer is empty.');
  let value: unknown;
  try {
    value = JSON.parse(text.trim());
  } catch (cause) {
    throw new Error('The answer is not one complete JSON value with nothing around it.', { cause });
  }
  const result = shape.safeParse(value);
  if (result.success) return result.data;
  const faults = result.error.issues.map(({ path, message }) => `${z.core.toDotPath(path) || 'answer'}: ${message}`);
  throw new Error(`The answer has the wrong shape. ${faults.slice(0, 5).join('; ')}.`);
}
