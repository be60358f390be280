import type { Ajv, AnySchema, ErrorObject, ValidateFunction } from 'ajv';
import { messageOf } from '../../common/errors.js';
import { firstLine } from '../../common/text.js';

const MAX_PROBLEMS = 50;

/** Throws where the text is no JSON Schema. ajv is slow to load, so only a rubric with a schema pays for it. */
export async function compileSchema(schemaText: string): Promise<ValidateFunction> {
  const parsed = parseJson(schemaText);
  if (typeof parsed === 'boolean') return (await validatorFor(undefined)).compile(parsed);
  if (typeof parsed !== 'object' || parsed === null || Array.isArray(parsed)) throw new Error('it must be an object');
  const { $schema: draft, ...schema }: Record<string, unknown> = { ...parsed };
  // ajv would answer with a promise, which looks like a pass.
  if (schema.$async) throw new Error('"$async" is not supported');
  return (await validatorFor(draft)).compile(schema satisfies AnySchema);
}

/** What keeps a document from satisfying a schema, in words for its writer. Empty where it does. */
export async function schemaProblems(schemaText: string, documentText: string): Promise<string[]> {
  const validate = await compileSchema(schemaText);
  let document: unknown;
  try {
    document = parseJson(documentText);
  } catch (error) {
    return [`The document is not valid JSON (${messageOf(error)}). Write one JSON value, with no fence or comment.`];
  }
  if (validate(document)) return [];
  const problems = [...new Set((validate.errors ?? []).map(describe))];
  const rest = problems.length - MAX_PROBLEMS;
  return rest > 0 ? [...problems.slice(0, MAX_PROBLEMS), `And ${rest} more.`] : problems;
}

function parseJson(text: string): unknown {
  return JSON.parse(text.replace(/^\uFEFF/, ''));
}

async function validatorFor(draft: unknown): Promise<Ajv> {
  const [Validator, formats] = await Promise.all([classFor(draft), import('ajv-formats')]);
  // Strict mode refuses schemas that the specification allows.
  return formats.default.default(new Validator({ allErrors: true, verbose: true, strict: false, logger: false }));
}

async function classFor(draft: unknown = '2020-12'): Promise<typeof Ajv> {
  const name = typeof draft === 'string' ? draft : '';
  if (name.includes('2020-12')) return (await import('ajv/dist/2020.js')).default.Ajv2020;
  if (name.includes('2019-09')) return (await import('ajv/dist/2019.js')).default.Ajv2019;
  if (/draft-0[67]/.test(name)) return (await import('ajv')).default.Ajv;
  throw new Error(`"$schema" must name draft-07, 2019-09 or 2020-12, not ${JSON.stringify(draft)}`);
}

function describe({ instancePath, keyword, message, params, data }: ErrorObject): string {
  const where = instancePath || 'The document';
  const extra: unknown = params.additionalProperty ?? params.unevaluatedProperty;
  if (extra !== undefined) return `${where} must not have the property ${JSON.stringify(extra)}.`;
  const allowed: unknown[] = keyword === 'const' ? [params.allowedValue] : (params.allowedValues ?? []);
  const wanted = allowed.length > 0 ? `must be ${allowed.map((value) => JSON.stringify(value)).join(' or ')}` : message;
  const found = typeof data === 'object' && data !== null ? '' : `, but is ${firstLine(JSON.stringify(data), 80)}`;
  return `${where} ${wanted}${found}.`;
}
