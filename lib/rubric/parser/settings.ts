import { posix } from 'node:path';
import * as z from 'zod';
import { LIMITS } from '../../common/limits.js';
import { firstLine, parseDuration } from '../../common/text.js';
import { type Check, CHECK_DEFAULTS, type Owner, RUBRIC_DEFAULTS, type RubricCommand } from '../rubric.js';
import {
  duration,
  type Fault,
  faultsOf,
  flag,
  integer,
  isHttpUrl,
  keys,
  listOf,
  namesOf,
  number,
  isOneGlob,
  TWO_GLOBS,
  type Path,
  reviewers,
  splitAtCommas,
  text,
} from './fields.js';
import { readYaml, refusalAtKeys, type Yaml } from './yaml.js';

// The settings in a rubric's front matter.

const DEFAULT_TIMEOUT_MS = 600_000;
const MAX_TIMEOUT_MS = 86_400_000;
const MAX_RETRIES = 10;
const LOOPBACK = /^((.+\.)?localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1\])$/;

export const name = text.refine((value) => /^.{1,100}$/u.test(value), 'must be one line of at most 100 characters');

function pathInside(where: string): z.ZodType<string> {
  const staysInside = (path: string): boolean => !/^(\/|~\/|\.\.(\/|$)|\.$)|\/$/.test(posix.normalize(path));
  return text.refine(staysInside, `must name a file inside ${where}`).transform((path) => posix.normalize(path));
}

function captureGroups(pattern: string): number | null {
  try {
    const { source } = new RegExp(pattern);
    // An empty alternative always matches, and a match has an entry for each group.
    const match = new RegExp(`${source}|`).exec('');
    return (match?.length ?? 1) - 1;
  } catch {
    return null;
  }
}

const bound = number('must be a number').optional();

const metric = keys({
  pattern: text
    .refine((pattern) => captureGroups(pattern) !== null, { error: 'must be a regular expression', abort: true })
    .refine((pattern) => captureGroups(pattern) === 1, "must have one group around the number, as in 'fps=([\\d.]+)'"),
  min: bound,
  max: bound,
})
  .refine(({ min, max }) => min !== undefined || max !== undefined, 'needs a min, a max or both')
  .refine(({ min = -Infinity, max = Infinity }) => min <= max, 'has a min above its max, so it can never pass');

function isAddress(text: string): boolean {
  if (!URL.canParse(text)) return false;
  const { protocol, hostname, port } = new URL(text);
  return (isHttpUrl(text) || (protocol === 'tcp:' && port !== '')) && LOOPBACK.test(hostname);
}

const server = keys({
  run: text,
  ready: text.refine(
    isAddress,
    'must be an http(s) URL on loopback, such as http://localhost:3000, or a port, as in tcp://localhost:5432',
  ),
});

const command = keys({
  run: text,
  timeout: duration(MAX_TIMEOUT_MS).optional(),
  network: flag.default(false),
  env: namesOf(text.regex(/^[A-Za-z_]\w*$/, "must list variables' names alone")).default([]),
  files: namesOf(pathInside("the rubric's folder")).default([]),
  serve: z.preprocess((value) => [value].flat(), z.array(server)).default([]),
});

const check = keys({
  name: name.optional(),
  ...command.shape,
  weight: number('must be a number from 0 to 1000000', (weight) => weight >= 0 && weight <= 1e6).default(1),
  required: flag.default(false),
  hidden: flag.default(false),
  expectExit: integer(0, 255).default(0),
  junit: pathInside('the folder where the check runs').optional(),
  minTests: integer(1).optional(),
  retries: integer(0, MAX_RETRIES).default(CHECK_DEFAULTS.retries),
  ifBasePasses: flag.default(CHECK_DEFAULTS.ifBasePasses),
  metric: metric.optional(),
})
  .refine(({ junit, minTests }) => junit !== undefined || minTests === undefined, {
    path: ['minTests'],
    error: 'counts the tests of a report, so the check also needs junit',
  })
  .refine(({ junit, expectExit }) => junit === undefined || expectExit === 0, {
    path: ['expectExit'],
    error: 'must be 0 in a check with junit',
  });

function toCommand({ run, timeout, network, env, files, serve }: z.output<typeof command>): RubricCommand {
  const timeoutMs = parseDuration(timeout ?? '') ?? DEFAULT_TIMEOUT_MS;
  // Stored rubrics hold a single server without a list. `serversOf` reads both forms.
  const servers = serve.length > 1 ? serve : (serve[0] ?? null);
  return { run, timeoutMs, network, env, files: [...new Set(files)], serve: servers };
}

/** A check with no name is called after its command, so that its findings survive a reordering. */
function toChecks(written: z.output<typeof check>[]): Check[] {
  const taken = new Set(written.map((entry) => entry.name));
  const nameAfter = (run: string): string => {
    const stem = firstLine(run, 40);
    let candidate = stem;
    for (let n = 2; taken.has(candidate); n++) candidate = `${stem} (${n})`;
    taken.add(candidate);
    return candidate;
  };
  return written.map((entry) => ({
    name: entry.name ?? nameAfter(entry.run),
    ...toCommand(entry),
    weight: entry.weight,
    required: entry.required,
    hidden: entry.hidden,
    expectExit: entry.expectExit,
    junit: entry.junit ?? null,
    minTests: entry.minTests ?? 1,
    retries: entry.retries,
    ifBasePasses: entry.ifBasePasses,
    metric: entry.metric ? { min: null, max: null, ...entry.metric } : null,
  }));
}

const bareCommand = (value: unknown): unknown => (typeof value === 'string' ? { run: value } : value);

export const checks: z.ZodType<Check[]> = listOf(z.preprocess(bareCommand, check)).transform(toChecks);

export const evidence: z.ZodType<RubricCommand> = z.preprocess(bareCommand, command).transform(toCommand);

const sshKey = text.refine(
  (line) => parseSshKey(line) !== null,
  'must be a whole SSH public key, as in ~/.ssh/id_ed25519.pub',
);

const ownerName = name.refine((value) => !/@.*@/.test(value), 'must be one person each, with a comma between two');

const owner: z.ZodType<Owner> = z
  .preprocess(
    (value) => (typeof value === 'string' ? { name: value } : value),
    keys({ name: ownerName, key: sshKey.optional() }),
  )
  .transform((entry) => ({ name: entry.name.trim(), key: parseSshKey(entry.key ?? '') }));

/** In a list, `Doe, Jane` is one person, and two addresses are two. */
const splitOwners = (value: unknown): unknown =>
  Array.isArray(value)
    ? value.flatMap((entry: unknown) =>
        typeof entry === 'string' && /@.*@/.test(entry) ? splitAtCommas(entry) : [entry],
      )
    : splitAtCommas(value);

const glob = text
  .refine(isOneGlob, TWO_GLOBS)
  .refine(
    (pattern) => !/^!?(\/|\.\.(\/|$)|$)/.test(pattern),
    'must hold globs that are relative to the repository, such as src/**',
  );

const globs = namesOf(glob);

const copied = text
  .transform((path) => posix.normalize(path).replace(/(?<=.)\/$/, ''))
  .refine(
    (path) => !/^(\/|~\/|\.\.?(\/|$))|(^|\/)\.git(\/|$)/.test(path),
    'must name files or folders inside the checkout, such as .env',
  );

const settings = keys({
  name: name.optional(),
  owners: z.preprocess(splitOwners, listOf(owner)).default([]),
  setup: text.optional(),
  threshold: number('must be a number from 0 to 100', (value) => value >= 0 && value <= 100).default(100),
  checks: checks.default([]),
  evidence: evidence.optional(),
  policy: text.optional(),
  schema: text.optional(),
  protect: globs.default([]),
  writable: globs.refine((list) => list.length > 0, 'is empty, so the writer could change nothing').optional(),
  mount: namesOf(text).default([]),
  copy: namesOf(copied).default([]),
  reviewer: reviewers.optional(),
  reviewerRuns: flag.default(RUBRIC_DEFAULTS.reviewerRuns),
  secondReading: flag.default(RUBRIC_DEFAULTS.secondReading),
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

/** How many length-prefixed fields a public key of each type holds, its own name included. */
const FIELDS = new Map([
  ['ssh-ed25519', 2],
  ['ssh-rsa', 3],
  ['ecdsa-sha2-nistp256', 3],
  ['ecdsa-sha2-nistp384', 3],
  ['ecdsa-sha2-nistp521', 3],
  ['sk-ssh-ed25519@openssh.com', 3],
  ['sk-ecdsa-sha2-nistp256@openssh.com', 4],
]);

/** The type and base64 of a `.pub` file's line, without its comment. Null unless it is one whole key. */
function parseSshKey(line: string): string | null {
  const [, type = '', base64 = ''] = /^(\S+)\s+([A-Za-z0-9+/]+={0,2})(?:[ \t].*)?$/.exec(line.trim()) ?? [];
  const blob = Buffer.from(base64, 'base64');
  const fields: Buffer[] = [];
  let at = 0;
  while (at + 4 <= blob.length) {
    const end = at + 4 + blob.readUInt32BE(at);
    fields.push(blob.subarray(at + 4, end));
    at = end;
  }
  const isWhole = at === blob.length && fields.length === FIELDS.get(type) && fields[0]?.toString() === type;
  return isWhole ? `${type} ${base64}` : null;
}
