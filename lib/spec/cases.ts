import * as z from 'zod';
import { LIMITS } from '../common/limits.js';
import { type Fault, faultsOf, keys, namesOf, type Path, text } from '../rubric/parser/fields.js';
import { decodeText, readYaml, refusalAtKeys } from '../rubric/parser/yaml.js';

const lowerCase = (value: unknown): unknown => (typeof value === 'string' ? value.toLowerCase() : value);

const LINES = 'must be a line or a range, such as 12 or 12-20';

const lines = z
  .string(LINES)
  .transform((value) => /^(\d+)(?: ?[-–] ?(\d+))?$/.exec(value.trim()))
  .transform((match) => ({ from: Number(match?.[1]), to: Number(match?.[2] ?? match?.[1]) }))
  .refine(({ from, to }) => from >= 1 && from <= to, LINES);

const defect = keys({
  name: text,
  file: namesOf(text).default([]),
  lines: lines.optional(),
  words: namesOf(text).default([]),
})
  .refine(({ file, words }) => file.length + words.length > 0, 'needs a file or words, by which to tell its finding')
  .refine((one) => !one.lines || one.file.length === 1, 'has lines, so it needs one file');

/** A defect that the judges should find, and how to tell a finding of it. */
export type ExpectedDefect = z.output<typeof defect>;

export const expectedDefects = z.array(defect, 'must be a list').default([]);

const entry = keys({
  name: text,
  task: text.optional(),
  base: text,
  draft: text,
  expect: z.preprocess(lowerCase, z.enum(['pass', 'fail'], 'must be pass or fail')),
  defects: expectedDefects,
  repo: text.optional(),
  dir: text.optional(),
}).refine((one) => one.expect === 'fail' || one.defects.length === 0, 'names defects, so it has to expect fail');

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
  const { value, lineOf } = readYaml(label, decodeText(label, bytes), Object.keys({ ...entry.shape, ...defect.shape }));
  const parsed = file.safeParse(value ?? {}, { reportInput: true });
  const faults = parsed.success ? repeatedNames(parsed.data.cases) : faultsOf(parsed.error, nameOf);
  if (parsed.success && faults.length === 0)
    return parsed.data.cases.map((one, i) => ({ ...one, line: lineOf(['cases', i]) }));
  throw refusalAtKeys(label, faults, lineOf);
}

function nameOf(path: Path): string {
  const key = path.at(-1) ?? 'the file';
  if (typeof key !== 'number') return String(key);
  const list = String(path.at(-2));
  return { cases: 'a case', defects: 'a defect' }[list] ?? `an entry of ${list}`;
}

function repeatedNames(cases: { name: string }[]): Fault[] {
  const names = cases.map(({ name }) => name);
  return names.flatMap((name, i) =>
    names.indexOf(name) < i ? [{ path: ['cases', i], text: `two cases have the name "${name}". Change one.` }] : [],
  );
}
