import * as z from 'zod';
import { InputError } from '../common/errors.js';
import { LIMITS } from '../common/limits.js';
import {
  agent,
  duration,
  type Fault,
  faultsOf,
  flag,
  integer,
  isHttpUrl,
  isRecord,
  keys,
  number,
  isOneGlob,
  TWO_GLOBS,
  type Path,
  reviewers,
  splitAtCommas,
  text,
} from '../rubric/parser/fields.js';
import { FORGES, type PullRequestOptions } from '../shipping/forges/types.js';
import {
  type ContinueOptions,
  EFFORTS,
  type LandOptions,
  type PlanOptions,
  type ReviewOptions,
  type RubricTestOptions,
  type StartOptions,
} from './spec.js';

const DAY_MS = 86_400_000;

const texts = z.union([text, z.array(text)], 'must be text or a list of texts');

/** Unlike `namesOf`, it leaves one name as it is, since a loop's input is compared as it was written. */
const names = z.preprocess(splitAtCommas, texts);

const globs = names.refine((given) => [given].flat().every(isOneGlob), TWO_GLOBS);

const effort = z.enum(EFFORTS, `must be one of ${EFFORTS.join(', ')}`);

/** An id ends a branch's name, and is typed as an argument. */
function isLoopId(id: string): boolean {
  return /^\w[\w.-]{0,99}$/.test(id) && !/\.\.|\.$|\.lock$/.test(id);
}

/** Git's rules for a name, with `{id}` in place of any part of it. */
function isBranchName(pattern: string): boolean {
  const name = pattern.replaceAll('{id}', 'id');
  const isSoundPart = (part: string): boolean => /^[^.]/.test(part) && !part.endsWith('.lock');
  return !/[\p{Cc} ~^:?*[\\{}]|\.\.|^-|\.$|^(HEAD|@)$/u.test(name) && name.split('/').every(isSoundPart);
}

const shape = {
  task: text.refine(
    (task) => Buffer.byteLength(task) <= LIMITS.taskBytes,
    `must be at most ${LIMITS.taskBytes / 1024} KiB long`,
  ),
  rubric: text,
  check: texts,
  setup: text,
  review: flag,
  repo: text,
  base: text,
  from: text,
  branch: text.refine(isBranchName, 'must be a name that git takes for a branch, such as "fix/{id}"'),
  dir: text,
  document: text,
  unprotect: globs,
  allow: globs,
  as: text,
  key: text,
  allowFailing: flag,
  id: text.refine(
    isLoopId,
    'must be up to 100 letters, digits, ".", "_" and "-" that can name a git branch ' +
      '(no "." or "-" first, no "..", no "." or ".lock" last)',
  ),
  maxRounds: integer(1, LIMITS.rounds),
  shipIt: z.enum(['allowed', 'required', 'off'], 'must be allowed, required or off'),
  writer: agent,
  reviewer: reviewers,
  writerEffort: effort,
  reviewerEffort: effort,
  budget: number('must be a number of US dollars above 0', (usd) => usd > 0),
  stepTimeout: duration(DAY_MS),
  ifFailing: flag,
  waitFor: duration(365 * DAY_MS),
  sandbox: z.enum(['auto', 'required', 'off'], 'must be auto, required or off'),
  notify: text.refine(isHttpUrl, 'must be an http or https URL'),
  pr: flag,
  watch: flag,
} satisfies { [Key in keyof StartOptions]-?: z.ZodType<StartOptions[Key]> };

const startOptions = keys(shape).partial().extend({ task: shape.task });

/** A batch's defaults, or one of its entries: either may leave the task to the other, or to a file. */
export const batchOptions = keys({
  ...shape,
  taskFile: text,
  after: names,
}).partial();

/** What `countersign.yaml` may hold. */
export const teamOptions = keys(without('task', 'id', 'repo', 'document', 'from', 'allow', 'as', 'key')).partial();

const reviewOptions = keys({ ...without('document', 'ifFailing'), fix: flag, post: flag }).partial();

const continueOptions = keys({
  ...without('task', 'repo', 'base', 'from', 'document', 'ifFailing'),
  note: text.max(LIMITS.noteChars, `must be at most ${LIMITS.noteChars} characters long`),
  round: integer(1),
}).partial();

const { task, id, repo, base, dir, rubric, branch, writer, writerEffort, maxRounds, stepTimeout, sandbox } = shape;
export const { budget } = shape;

const landOptions = keys({
  all: flag,
  repo,
  id,
  branch,
  writer,
  maxRounds,
  budget,
  onto: text,
  update: flag,
  repair: flag,
  detach: flag,
}).partial();

const planOptions = keys({ repo, base, dir, rubric, writer, writerEffort, budget, stepTimeout, sandbox })
  .partial()
  .extend({ task });

const rubricTestOptions = keys({
  repo,
  dir,
  reviewer: reviewers,
  reviewerEffort: effort,
  budget,
  stepTimeout,
  sandbox,
  check: texts,
  setup: text,
  allowFailing: flag,
  cases: text,
  last: integer(1, LIMITS.testCases),
  repeat: integer(1, LIMITS.testRepeats),
  fresh: flag,
}).partial();

const pullRequestOptions = keys({
  onto: text,
  remote: text,
  forge: z.enum(FORGES, `must be one of ${FORGES.join(', ')}`),
  refresh: flag,
  watch: flag,
  detach: flag,
  writer,
  maxRounds,
  budget,
}).partial();

/** Under these keys, a YAML value is taken as it is spelled. */
export const TEXT_KEYS = [
  'task',
  'taskFile',
  'id',
  'after',
  'rubric',
  'check',
  'setup',
  'repo',
  'base',
  'from',
  'branch',
  'dir',
  'document',
];

function without<Key extends keyof typeof shape>(...left: Key[]): Omit<typeof shape, Key> {
  const kept = Object.entries(shape).filter(([key]) => !left.some((one) => one === key));
  return Object.fromEntries(kept) as Omit<typeof shape, Key>;
}

/** Checks what starts a loop. It fills in no defaults, since a loop's input is compared as it was written. */
export function parseStartOptions(input: unknown): StartOptions {
  return parse(startOptions, input);
}

export function parseReviewOptions(input: unknown): ReviewOptions {
  const options = parse(reviewOptions, input);
  const forWriter = (['writer', 'writerEffort', 'maxRounds'] as const).find((key) => options[key] !== undefined);
  if (options.fix || forWriter === undefined) return options;
  throw new InputError(`${withFlag([forWriter])} goes with --fix. Without that, a review has one round and no writer.`);
}

export function parseContinueOptions(input: unknown): ContinueOptions {
  return parse(continueOptions, input);
}

export function parseBatchOptions(input: unknown): Pick<StartOptions, 'budget'> {
  return parse(keys({ budget }).partial(), input);
}

export function parseLandOptions(input: unknown): LandOptions {
  return parse(landOptions, input);
}

export function parsePlanOptions(input: unknown): PlanOptions {
  return parse(planOptions, input);
}

export function parseRubricTestOptions(input: unknown): RubricTestOptions {
  const options = parse(rubricTestOptions, input);
  if (options.cases !== undefined && options.last !== undefined)
    throw new InputError('last (--last) counts past drafts, so it does not go with cases (--cases). Leave one out.');
  return options;
}

export function parsePullRequestOptions(input: unknown): PullRequestOptions {
  const options = parse(pullRequestOptions, input);
  const forLoop = (['writer', 'maxRounds', 'budget'] as const).find((key) => options[key] !== undefined);
  if (options.refresh || options.watch || forLoop === undefined) return options;
  throw new InputError(`${withFlag([forLoop])} goes with --refresh or --watch. Without those, pr starts no loop.`);
}

function parse<T extends object>(schema: z.ZodType<T>, input: unknown): T {
  const given = isRecord(input) ? withoutUndefined(input) : input;
  const parsed = schema.safeParse(given, { reportInput: true });
  const faults = parsed.success ? conflicts(parsed.data, withFlag) : faultsOf(parsed.error, withFlag);
  if (parsed.success && faults.length === 0) return parsed.data;
  throw new InputError(faults.map((fault) => fault.text).join('\n'));
}

export function conflicts(options: Partial<StartOptions>, nameOf: (path: Path) => string): Fault[] {
  const has = (key: keyof StartOptions): boolean => options[key] !== false && [options[key] ?? []].flat().length > 0;
  const faults: Fault[] = (['repo', 'base', 'dir', 'unprotect', 'allow', 'branch', 'pr', 'watch'] as const)
    .filter((key) => has('document') && has(key))
    .map((key) => ({
      path: [key],
      text: `${nameOf([key])} does not go with ${nameOf(['document'])}, which uses no repository. Leave one out.`,
    }));
  if (has('unprotect') && has('shipIt') && options.shipIt !== 'required') {
    const cause = `${nameOf(['unprotect'])} needs a person to ship the draft`;
    faults.push({ path: ['unprotect'], text: `${cause}, so ${nameOf(['shipIt'])} must be required or left out.` });
  }
  if (options.watch && options.pr === false)
    faults.push({
      path: ['watch'],
      text: `${nameOf(['watch'])} needs a pull request, so ${nameOf(['pr'])} cannot be off.`,
    });
  if (options.allowFailing && options.ifFailing) {
    const cause = `${nameOf(['ifFailing'])} starts a loop to mend what fails`;
    faults.push({
      path: ['allowFailing'],
      text: `${cause}, and ${nameOf(['allowFailing'])} lets it go on failing. Leave one out.`,
    });
  }
  if (has('from') && options.ifFailing) {
    const cause = `${nameOf(['ifFailing'])} may end a loop at its base`;
    faults.push({ path: ['from'], text: `${cause}, and ${nameOf(['from'])} starts it from a draft. Leave one out.` });
  }
  return faults;
}

export function withoutUndefined(record: object): Record<string, unknown> {
  return Object.fromEntries(Object.entries(record).filter(([, value]) => value !== undefined));
}

/** The same message serves the library and the command line. */
function withFlag([key]: Path): string {
  if (typeof key !== 'string') return 'the input';
  if (key === 'task' || key === 'review') return key;
  return `${key} (--${key.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)})`;
}
