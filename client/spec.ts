import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { InputError } from '../lib/common/errors.js';
import { expandHome } from '../lib/common/paths.js';
import { formatDuration, parseDuration } from '../lib/common/text.js';
import { isBuiltin } from '../lib/rubric/builtin.js';
import { whyUnreadable } from '../lib/rubric/parser/files.js';
import type { Rubric } from '../lib/rubric/rubric.js';
import { DEFAULTS_FILE, parseDefaults } from '../lib/spec/defaults.js';
import { conflicts } from '../lib/spec/options.js';
import {
  type AgentSpec,
  agentText,
  DEFAULT_ROUNDS,
  type LoopSpec,
  parseAgent,
  parseAgents,
  type StartOptions,
  writerRoundsOf,
} from '../lib/spec/spec.js';
import type { RubricOptions } from './choose-rubric.js';
import type { Origin } from './origin.js';
import { checkoutOf } from './source.js';

// From options to the part of a spec that they settle, and back.

type Settled = Omit<
  LoopSpec,
  | 'task'
  | 'contract'
  | 'source'
  | 'rubricFile'
  | 'rubricLocation'
  | 'rubricLabel'
  | 'author'
  | 'committing'
  | 'scripts'
  | 'calledByTest'
>;

export function specOf(options: Partial<StartOptions>): Settled {
  const { check, setup, review } = options;
  const unprotect = [options.unprotect ?? []].flat();
  const allow = [options.allow ?? []].flat();
  const panel = parseAgents(options.reviewer);
  return {
    unprotect,
    allow: allow.length > 0 ? allow : undefined,
    allowFailing: options.allowFailing ?? false,
    builtinOptions: { check, setup, review },
    maxRounds: options.maxRounds ?? DEFAULT_ROUNDS,
    shipIt: unprotect.length > 0 ? 'required' : (options.shipIt ?? 'allowed'),
    writer: agentOf(options.writer),
    reviewer: panel[0] ?? agentOf(undefined),
    panel: panel.length > 1 ? panel : undefined,
    writerEffort: options.writerEffort,
    reviewerEffort: options.reviewerEffort,
    budgetUsd: options.budget ?? 10,
    stepTimeoutMs: parseDuration(options.stepTimeout ?? '30m') ?? 0,
    ifFailing: options.ifFailing ?? false,
    waitForMs: parseDuration(options.waitFor ?? '7d') ?? 0,
    sandbox: options.sandbox ?? 'auto',
    notify: options.notify ?? null,
    branch: options.branch,
    pr: options.pr || options.watch || undefined,
    watch: options.watch || undefined,
  };
}

/** How a loop ran, for another that is to run the same way. It leaves out where it ran, and under which rubric. */
export function optionsOf(spec: LoopSpec, rubric: Rubric): Partial<StartOptions> {
  return {
    ...(spec.unprotect.length > 0 && { unprotect: spec.unprotect }),
    ...(spec.allow && { allow: spec.allow }),
    ...(spec.allowFailing && { allowFailing: true }),
    ...(spec.pr && { pr: true }),
    ...(spec.watch && { watch: true }),
    maxRounds: writerRoundsOf(spec),
    shipIt: spec.shipIt,
    budget: spec.budgetUsd,
    sandbox: spec.sandbox,
    stepTimeout: formatDuration(spec.stepTimeoutMs),
    writer: agentText(spec.writer),
    ...(rubric.reviewer === null && { reviewer: spec.panel?.map(agentText) ?? agentText(spec.reviewer) }),
    ...(spec.writerEffort && { writerEffort: spec.writerEffort }),
    ...(spec.reviewerEffort && { reviewerEffort: spec.reviewerEffort }),
  };
}

export function agentOf(text: string | undefined): AgentSpec {
  return parseAgent(text ?? 'claude') ?? { kind: 'claude', model: null };
}

type Options = Partial<StartOptions> & RubricOptions;

interface Defaults {
  /** As it is shown. */
  file: string;
  options: Options;
  warnings: string[];
}

const NONE: Defaults = { file: DEFAULTS_FILE, options: {}, warnings: [] };

/** A team's defaults. They choose judges, so a change that is to be judged cannot bring its own. */
export async function readDefaults({ open, target }: Omit<Origin, 'readDraft'>): Promise<Defaults> {
  if (open.source.kind !== 'repo') return NONE;
  const root = checkoutOf(open.source);
  const committed = target ?? (root ? null : { ...open, name: 'the base' });
  if (committed?.paths.includes(DEFAULTS_FILE))
    return parse(`${DEFAULTS_FILE} of ${committed.name}`, await committed.read(DEFAULTS_FILE), root);

  const path = root && join(root, DEFAULTS_FILE);
  if (!path || !existsSync(path)) return NONE;
  if (await target?.mayBeFromChange(DEFAULTS_FILE))
    return { ...NONE, warnings: [`${path} does not apply, since ${target?.name} does not have it. Commit it there.`] };
  const bytes = await readFile(path).catch((error: unknown) => {
    throw new InputError(`${path} cannot be read: ${whyUnreadable(error)}.`);
  });
  return parse(path, bytes, root);
}

/** Its paths start at the repository's root. */
function parse(file: string, bytes: Uint8Array, root: string | null): Defaults {
  const options = parseDefaults(file, bytes);
  const placed: Options = { ...options };
  if (root && options.dir !== undefined) placed.dir = resolve(root, options.dir);
  if (options.rubric !== undefined && !isBuiltin(options.rubric)) {
    if (root) placed.rubric = resolve(root, expandHome(options.rubric, homedir()));
    else placed.committedRubric = options.rubric;
  }
  return { file, options: placed, warnings: [] };
}

/** Fills in what was not asked for, apart from defaults that do not go with what was. `keys` says which. */
export function withDefaults<Asked extends Options>(
  asked: Asked,
  defaults: Options,
): { options: Asked & Options; keys: string[] } {
  const hasRubricFile = asked.rubric !== undefined && !isBuiltin(asked.rubric);
  const fits = ([key, value]: [string, unknown]): boolean => {
    if (value === undefined || asked[key as keyof Options] !== undefined) return false;
    if (key === 'committedRubric') return asked.rubric === undefined;
    if (hasRubricFile && ['check', 'setup', 'review'].includes(key)) return false;
    return conflicts({ ...asked, [key]: value }, String).length === 0;
  };
  const taken = Object.entries(defaults).filter(fits);
  const keys = taken.map(([key]) => key).filter((key) => key !== 'committedRubric');
  return { options: { ...asked, ...Object.fromEntries(taken) }, keys };
}
