import { posix } from 'node:path';
import * as z from 'zod';
import { parseDuration } from '../common/duration.js';
import { firstLine } from '../common/text.js';
import { type Check, CHECK_DEFAULTS, type RubricCommand } from '../types/rubric.js';
import { duration, flag, integer, isHttpUrl, keys, listOf, number, text } from './fields.js';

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

const bound = z.number('must be a number').optional();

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
  env: listOf(text.regex(/^[A-Za-z_]\w*$/, "must list variables' names alone")).default([]),
  files: listOf(pathInside("the rubric's folder")).default([]),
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
    metric: entry.metric ? { min: null, max: null, ...entry.metric } : null,
  }));
}

const bareCommand = (value: unknown): unknown => (typeof value === 'string' ? { run: value } : value);

export const checks: z.ZodType<Check[]> = listOf(z.preprocess(bareCommand, check)).transform(toChecks);

export const evidence: z.ZodType<RubricCommand> = z.preprocess(bareCommand, command).transform(toCommand);
