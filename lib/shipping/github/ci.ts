import { stripVTControlCharacters } from 'node:util';
import * as z from 'zod';
import { LIMITS } from '../../common/limits.js';
import { clip } from '../../common/text.js';
import { type GitHub, nullOn } from './api.js';

// How CI has fared on a commit, and why.

const CHECK_RUN = z.object({
  id: z.number(),
  name: z.string(),
  status: z.string(),
  conclusion: z.string().nullish(),
  completed_at: z.string().nullish(),
  app: z.object({ slug: z.string().optional() }).nullish(),
  output: z.object({
    title: z.string().nullish(),
    summary: z.string().nullish(),
    text: z.string().nullish(),
    annotations_count: z.number(),
  }),
});
const STATUS = z.object({
  context: z.string(),
  state: z.string(),
  description: z.string().nullish(),
  updated_at: z.string(),
});
const ANNOTATION = z.object({ path: z.string(), start_line: z.number(), message: z.string().nullish() });

/** A check run, or a commit's status. One that was cancelled or skipped is `other`. */
export interface Job {
  name: string;
  state: 'pending' | 'failed' | 'other';
  endedAtMs: number;
  /** The useful part of what it has said. */
  log(): Promise<string>;
}

export async function jobsOn(github: GitHub, commit: string): Promise<Job[]> {
  const runs = await github.list(
    `commits/${commit}/check-runs`,
    z.object({ check_runs: z.array(CHECK_RUN) }).transform((page) => page.check_runs),
  );
  const statuses = await github.list(
    `commits/${commit}/status`,
    z.object({ statuses: z.array(STATUS) }).transform((page) => page.statuses),
  );
  return [
    ...runs.map((run): Job => {
      const hasFailed = run.conclusion === 'failure' || run.conclusion === 'timed_out';
      const state = run.status === 'completed' ? (hasFailed ? 'failed' : 'other') : 'pending';
      return {
        name: run.name,
        state,
        endedAtMs: Date.parse(run.completed_at ?? '') || 0,
        log: () => logOf(github, run),
      };
    }),
    ...statuses.map(({ context, state, description, updated_at: at }): Job => ({
      name: context,
      state: state === 'pending' ? state : state === 'success' ? 'other' : 'failed',
      endedAtMs: Date.parse(at),
      log: async () => description ?? NO_LOG,
    })),
  ];
}

const NO_LOG = 'It has left no log that can be read.';

async function logOf(github: GitHub, { id, app, output }: z.infer<typeof CHECK_RUN>): Promise<string> {
  // A log expires, and another service keeps its own.
  const log =
    app?.slug === 'github-actions' ? await github.text(`actions/jobs/${id}/logs`).catch(nullOn(403, 404, 410)) : null;
  if (log) return usefulPartOf(log);
  const annotations =
    output.annotations_count > 0 ? await github.list(`check-runs/${id}/annotations`, z.array(ANNOTATION)) : [];
  const said = [
    output.title,
    output.summary,
    output.text,
    ...annotations.map((one) => `${one.path}:${one.start_line}: ${one.message}`),
  ];
  return clip(said.filter(Boolean).join('\n'), LIMITS.feedbackChars) || NO_LOG;
}

const TELLS_OF_FAILURE = /\b(error|fail(s|ed|ure|ing)?|not ok|panic(ked)?|exception|traceback|assert\w*)\b|[✗✖×●]/i;
const LINES_AROUND = { before: 2, after: 8 };
const LINE_CHARS = 400;
/** A runner sums up at its end. */
const LAST_LINES = 25;

/** Of a log of GitHub Actions: the step that failed, from its command on. Of a long one, the lines that tell of failures. */
export function usefulPartOf(log: string): string {
  const lines = stripVTControlCharacters(log)
    .split(/\r?\n/)
    .map((line) => line.replace(/^\uFEFF?\d{4}-\d\d-\d\dT[\d:.]+Z ?/, '').slice(0, LINE_CHARS));
  // An earlier step may report errors and go on. The one that ends the job has an exit code.
  const exited = lines.findLastIndex((line) => line.startsWith('##[error]Process completed'));
  const failed = exited === -1 ? lines.findLastIndex((line) => line.startsWith('##[error]')) : exited;
  const end = failed === -1 ? lines.length : failed + 1;
  const start = Math.max(
    0,
    lines.slice(0, end).findLastIndex((line) => line.startsWith('##[group]Run ')),
  );
  const step = withoutEnvironment(lines.slice(start, end)).map((line) => line.replace(/^##\[(group|error)\]/, ''));
  if (step.join('\n').length <= LIMITS.feedbackChars) return step.join('\n');

  const kept = new Set([0]);
  for (const [i, line] of step.entries())
    if (TELLS_OF_FAILURE.test(line))
      for (let n = i - LINES_AROUND.before; n <= i + LINES_AROUND.after; n++) kept.add(n);
  const telling = step.flatMap((line, i) =>
    kept.has(i) || i >= step.length - LAST_LINES ? [line] : kept.has(i - 1) ? ['…'] : [],
  );
  return clip(telling.join('\n'), LIMITS.feedbackChars);
}

/** A step opens with its command, and then lists its shell and its variables. */
function withoutEnvironment(step: string[]): string[] {
  const headEnd = step[0]?.startsWith('##[group]Run ') ? step.indexOf('##[endgroup]') : -1;
  const listing = step.slice(0, headEnd + 1).findIndex((line) => /^(shell|env|with):/.test(line));
  return step.filter((line, i) => line !== '##[endgroup]' && (listing === -1 || i < listing || i > headEnd));
}
