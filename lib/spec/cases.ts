import * as z from 'zod';
import { LIMITS } from '../common/limits.js';
import { type Fault, faultsOf, keys, type Path, text } from '../rubric/parser/fields.js';
import { decodeText, readYaml, refusalAtKeys } from '../rubric/parser/yaml.js';

const lowerCase = (value: unknown): unknown => (typeof value === 'string' ? value.toLowerCase() : value);

const entry = keys({
  name: text,
  task: text,
  base: text,
  draft: text,
  expect: z.preprocess(lowerCase, z.enum(['pass', 'fail'], 'must be pass or fail')),
  repo: text.optional(),
  dir: text.optional(),
});

const file = keys({
  cases: z
    .array(entry, 'must be a list')
    .refine(
      (list) => list.length >= 1 && list.length <= LIMITS.testCases,
      `must hold from 1 to ${LIMITS.testCases} cases`,
    ),
});

export type CaseEntry = z.output<typeof entry> & { line: number };

/** Reads `{cases}`, in YAML or JSON, and reports all of its problems at once. */
export function parseCases(label: string, bytes: Uint8Array): CaseEntry[] {
  const { value, lineOf } = readYaml(label, decodeText(label, bytes), Object.keys(entry.shape));
  const parsed = file.safeParse(value ?? {}, { reportInput: true });
  const faults = parsed.success ? repeatedNames(parsed.data.cases) : faultsOf(parsed.error, nameOf);
  if (parsed.success && faults.length === 0)
    return parsed.data.cases.map((one, i) => ({ ...one, line: lineOf(['cases', i]) }));
  throw refusalAtKeys(label, faults, lineOf);
}

function nameOf(path: Path): string {
  const key = path.at(-1) ?? 'the file';
  return typeof key === 'number' ? 'a case' : String(key);
}

function repeatedNames(cases: { name: string }[]): Fault[] {
  const names = cases.map(({ name }) => name);
  return names.flatMap((name, i) =>
    names.indexOf(name) < i ? [{ path: ['cases', i], text: `two cases have the name "${name}". Change one.` }] : [],
  );
}
