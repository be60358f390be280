import { posix } from 'node:path';
import * as z from 'zod';
import { LIMITS } from '../common/limits.js';
import { type Owner, RUBRIC_DEFAULTS } from '../types/rubric.js';
import { type Fault, faultsOf, flag, keys, listOf, number, type Path, reviewers, text } from './fields.js';
import { checks, evidence, name } from './rubric-commands.js';
import { refusalAtKeys } from './source.js';
import { parseSshKey } from './ssh-key.js';
import { readYaml, type Yaml } from './yaml.js';

const sshKey = text.refine(
  (line) => parseSshKey(line) !== null,
  'must be a whole SSH public key, as in ~/.ssh/id_ed25519.pub',
);

const owner: z.ZodType<Owner> = z
  .preprocess((value) => (typeof value === 'string' ? { name: value } : value), keys({ name, key: sshKey.optional() }))
  .transform((entry) => ({ name: entry.name.trim(), key: parseSshKey(entry.key ?? '') }));

const glob = text.refine(
  (pattern) => !/^!?(\/|\.\.(\/|$)|$)/.test(pattern),
  'must hold globs that are relative to the repository, such as src/**',
);

/** `a, b` is two globs. A comma within braces is the glob's own. */
const splitAtCommas = (value: unknown): unknown =>
  typeof value === 'string' ? value.split(/\s*,(?![^{]*\})\s*/) : value;

const globs = z.preprocess(splitAtCommas, listOf(glob));

const copied = text
  .transform((path) => posix.normalize(path).replace(/(?<=.)\/$/, ''))
  .refine(
    (path) => !/^(\/|~\/|\.\.?(\/|$))|(^|\/)\.git(\/|$)/.test(path),
    'must name files or folders inside the checkout, such as .env',
  );

const settings = keys({
  name: name.optional(),
  owners: listOf(owner).default([]),
  setup: text.optional(),
  threshold: number('must be a number from 0 to 100', (value) => value >= 0 && value <= 100).default(100),
  checks: checks.default([]),
  evidence: evidence.optional(),
  policy: text.optional(),
  schema: text.optional(),
  protect: globs.default([]),
  writable: globs.refine((list) => list.length > 0, 'is empty, so the writer could change nothing').optional(),
  mount: listOf(text).default([]),
  copy: z.preprocess(splitAtCommas, listOf(copied)).default([]),
  reviewer: reviewers.optional(),
  reviewerRuns: flag.default(RUBRIC_DEFAULTS.reviewerRuns),
  retiredTests: z.enum(['person', 'reviewer'], 'must be person or reviewer').default(RUBRIC_DEFAULTS.retiredTests),
});

export type Settings = z.output<typeof settings>;

export const SETTING_KEYS = Object.keys(settings.shape);

const TEXT_KEYS = ['name', 'owners', 'setup', 'checks', 'run', 'files', 'protect', 'writable'];

export function parseSettings(label: string, frontMatter: string): Omit<Yaml, 'value'> & { settings: Settings } {
  const { value, lineOf, doubts } = readYaml(label, frontMatter, TEXT_KEYS);
  const parsed = settings.safeParse(value ?? {}, { reportInput: true });
  const faults = parsed.success ? conflicts(parsed.data) : faultsOf(parsed.error, nameOf);
  if (parsed.success && faults.length === 0) {
    const { threshold, doubt } = readThreshold(parsed.data.threshold);
    const ofThreshold = doubt === null ? [] : [{ line: lineOf(['threshold']), text: doubt }];
    return { settings: { ...parsed.data, threshold }, lineOf, doubts: [...doubts, ...ofThreshold] };
  }
  throw refusalAtKeys(label, faults, lineOf);
}

/** Reads a threshold of at most 1 as a fraction, so 0.8 becomes 80. */
function readThreshold(written: number): { threshold: number; doubt: string | null } {
  if (written === 0 || written > 1) return { threshold: written, doubt: null };
  const threshold = Number((written * 100).toFixed(6));
  return {
    threshold,
    doubt: `threshold runs from 0 to 100, so ${written} is read as ${threshold}. Write ${threshold}.`,
  };
}

function nameOf(path: Path): string {
  const names = path.filter((step) => typeof step === 'string');
  if (names.length === 0) return 'the front matter';
  // The line already says which check is meant.
  return (names[0] === 'checks' && names.length > 1 ? names.slice(1) : names).join('.');
}

function conflicts(given: Settings): Fault[] {
  const faults = (['checks', 'owners'] as const).flatMap((key) => {
    const names = given[key].map((entry) => entry.name);
    return names.flatMap((entry, i) =>
      names.indexOf(entry) < i ? [{ path: [key, i], text: `two ${key} have the name "${entry}". Change one.` }] : [],
    );
  });
  if (given.checks.length > LIMITS.rubricChecks) {
    faults.push({ path: ['checks'], text: `there are more than ${LIMITS.rubricChecks} checks. Merge some.` });
  }
  if (given.checks.length > 0 && given.checks.every((check) => check.weight === 0)) {
    faults.push({ path: ['checks'], text: 'every weight is 0, so there is no score. Give a check a weight above 0.' });
  }
  return faults;
}
