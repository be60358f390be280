import * as z from 'zod';
import { messageOf, StepError } from '../common/errors.js';
import { clip } from '../common/text.js';
import { ITEM_STATUSES, parseAnswer } from '../judging/answer.js';
import { parseJsonAnswer } from '../judging/json-answer.js';
import type { Answer } from '../judging/verdicts/verdict.js';
import type { SplitTask } from '../views/loop.js';
import type { PlanStep, ReviewRequest } from './agent.js';

export type JsonSchema = Record<string, unknown>;

const STRING = { type: 'string' };
const listOf = (items: JsonSchema): JsonSchema => ({ type: 'array', items });
const orNull = (schema: JsonSchema): JsonSchema => ({ anyOf: [schema, { type: 'null' }] });

function objectOf(properties: Record<string, JsonSchema>): JsonSchema {
  return { type: 'object', properties, required: Object.keys(properties), additionalProperties: false };
}

/**
 * Returns one of four fixed schemas, because the API compiles and rate-limits each new one. `readVerdict` checks ids
 * and counts. The reason precedes the status, so that the model reasons before it decides.
 */
export function verdictSchema({ role, evidence, earlier }: ReviewRequest): JsonSchema {
  const status = { type: 'string', enum: ITEM_STATUSES[role] };
  const cites: Record<string, JsonSchema> =
    role === 'reviewer' && evidence.length > 0 ? { evidence: listOf(STRING) } : {};
  const item = { id: STRING, reason: STRING, ...cites, status };
  if (role === 'policy')
    return objectOf({ items: listOf(objectOf(item)), rating: { type: 'integer', enum: [1, 2, 3, 4, 5] } });
  if (earlier) {
    const outcome = {
      status: { type: 'string', enum: ['PASS', 'FAIL'] },
      withdraws: { type: 'boolean' },
      sameAs: orNull(STRING),
    };
    return objectOf({ items: listOf(objectOf({ id: STRING, reason: STRING, ...outcome })) });
  }
  const place = { file: orNull(STRING), line: orNull({ type: 'integer' }) };
  const findings = listOf(objectOf({ title: STRING, reason: STRING, ...place, proof: orNull(STRING) }));
  return objectOf({ items: listOf(objectOf({ ...item, findings })), nits: listOf(STRING) });
}

export const SPLIT_SCHEMA = objectOf({ tasks: listOf(objectOf({ task: STRING })) });

const SPLIT = z.object({
  tasks: z
    .array(z.object({ task: z.string().trim().min(1) }))
    .min(2)
    .max(6),
});

export const PLAN_SCHEMA = objectOf({ steps: listOf(objectOf({ id: STRING, task: STRING, after: listOf(STRING) })) });

const STEP = z.object({
  id: z.string().regex(/^[a-z\d][a-z\d-]{0,29}$/),
  task: z.string().trim().min(1),
  after: z.array(z.string()).default([]),
});
const PLAN = z.object({ steps: z.array(STEP).min(1).max(12) });

/** An answer that cannot be parsed. It fails the attempt, and the next attempt's prompt includes `fault`. */
export class UnreadableAnswer extends StepError {
  constructor(
    message: string,
    readonly fault: string,
    answer = '',
  ) {
    super({ kind: 'retry' }, message, `${fault}\n\n${clip(answer, 4000)}`.trim());
  }
}

export function readVerdict(text: string, { role, items, evidence, work }: ReviewRequest): Answer {
  const captured = evidence.filter(({ mediaType }) => !mediaType.startsWith('image/'));
  const material = [work, ...captured.map(({ content }) => Buffer.from(content).toString())].join('\n');
  try {
    return parseAnswer(text, { role, items, evidence: evidence.map(({ name }) => name), material });
  } catch (error) {
    const who = role === 'policy' ? 'policy reviewer' : 'reviewer';
    throw new UnreadableAnswer(`The ${who} gave no complete verdict.`, messageOf(error), text);
  }
}

export function readSplit(text: string): SplitTask[] {
  try {
    return parseJsonAnswer(text, SPLIT).value.tasks;
  } catch (error) {
    throw new UnreadableAnswer('The model proposed no usable split.', messageOf(error), text);
  }
}

export function readPlan(text: string): PlanStep[] {
  try {
    const { steps } = parseJsonAnswer(text, PLAN).value;
    const earlier = new Set<string>();
    for (const { id, after } of steps) {
      if (earlier.has(id)) throw new Error(`Two steps have the id "${id}".`);
      if (!after.every((one) => earlier.has(one))) throw new Error(`"${id}" comes after a step that is not above it.`);
      earlier.add(id);
    }
    return steps;
  } catch (error) {
    throw new UnreadableAnswer('The agent proposed no usable plan.', messageOf(error), text);
  }
}
