import { join } from 'node:path';
import { type Call, missingCredential } from '../../lib/agents/registry.js';
import { costOf, LocalBudget } from '../../lib/agents/sessions/local.js';
import { InputError } from '../../lib/common/errors.js';
import { plural, some } from '../../lib/common/text.js';
import type { Rubric } from '../../lib/rubric/rubric.js';
import { parseRubricTestOptions } from '../../lib/spec/options.js';
import { reviewersOf, type RubricTestOptions } from '../../lib/spec/spec.js';
import type { RubricTest } from '../../lib/views/rubric-test.js';
import { assertSandbox } from '../../lib/workspace/sandbox/find.js';
import type { Connection } from '../connection.js';
import { LocalStore } from '../local-store.js';
import { specOf } from '../spec.js';
import { type Case, casesOfFile, keyOf, starterCases } from './cases.js';
import { candidateInFile, pastCases } from './past-cases.js';
import { tally, type TriedCase } from './tally.js';
import { type Job, keptTrial, runJobs, Trials } from './trials.js';

type Found = { cases: Case[] } & Pick<RubricTest, 'source' | 'isEdit'>;

/** Judges known drafts under a rubric as its file is now. It starts no loop, and changes none. */
export async function testRubric(
  connection: Connection,
  file: string,
  input: RubricTestOptions,
  signal: AbortSignal = new AbortController().signal,
): Promise<RubricTest> {
  const options = parseRubricTestOptions(input);
  return judgeCases(connection, await findCases(connection, file, options), options, signal);
}

export async function judgeCases(
  connection: Connection,
  { cases: found, ...origin }: Found,
  options: RubricTestOptions,
  signal: AbortSignal,
  progress = connection.progress,
): Promise<RubricTest> {
  const { repeat = 1 } = options;
  const cases = found.map((one) => withOptions(one, options));
  await assertCanJudge(connection, cases);

  const store = new LocalStore(join(connection.settings.home, 'rubric-tests'));
  const { budgetUsd, stepTimeoutMs } = specOf(options);
  const budget = new LocalBudget(budgetUsd);
  const trials = new Trials(connection, { budget, stepTimeoutMs, signal });
  signal.addEventListener('abort', () => progress('Run the same command again to go on from here.'));

  const jobOf = async (one: Case, nth: number): Promise<Job> => {
    const key = keyOf(one, nth);
    if (options.fresh) store.remove(key);
    const memory = store.open(key);
    return { one, key, memory, trial: await keptTrial(memory) };
  };
  const run = (jobs: Job[], remark = ''): Promise<string | null> => {
    const open = jobs.filter(({ trial }) => !trial);
    if (open.length < jobs.length)
      progress(
        `Taking ${plural(jobs.length - open.length, 'result')} from a run that did not finish. --fresh starts over.`,
      );
    const onTrial = ({ one, trial }: Job): void => {
      const done = jobs.filter((job) => job.trial).length;
      progress(`${done}/${jobs.length} ${one.name}${remark}: ${trial?.result ?? 'not judged'}`);
    };
    return runJobs(open, trials, { budget, signal, onTrial });
  };

  const jobs: Job[] = [];
  for (let nth = 1; nth <= repeat; nth++) for (const one of cases) jobs.push(await jobOf(one, nth));
  let stopped = await run(jobs);
  const tried = cases.map((one) => ({ ...one, trials: jobs.flatMap((job) => (job.one === one && job.trial) || []) }));

  const controls = new Map<string, Job>();
  for (const one of tried) {
    const rubric = approvedToAsk(one);
    if (rubric) controls.set(one.name, await jobOf(withOptions({ ...one, rubric }, options), 1));
  }
  stopped ??= await run([...controls.values()], ', under the approved version');

  const all = [...jobs, ...controls.values()];
  // Whoever runs a finished test again wants it measured again.
  if (all.every(({ trial }) => trial?.result)) for (const { key } of all) store.remove(key);
  const calls = all.flatMap(({ memory }) => memory.calls);
  return {
    ...tally(
      tried.map((one) => against(one, controls.get(one.name))),
      repeat,
    ),
    costUsd: costOf(calls),
    tokens: tokensOf(calls),
    ...origin,
    stopped,
    warnings: [
      ...new Set([
        ...(origin.source === 'file' ? redBaseWarning(jobs) : []),
        ...cases.flatMap(({ rubric }) => rubric.warnings),
        ...trials.warnings,
      ]),
    ],
  };
}

/**
 * The approved version, where it has to judge a past draft too. The stored result may be due to an earlier version, a
 * dismissal or the machine of that day, so it is trusted only where that version gave it and the edit agrees.
 */
function approvedToAsk({ approved, expect, trials }: Case & TriedCase): Rubric | null {
  const results = trials.flatMap(({ result }) => result ?? []);
  if (!approved || results.length === 0) return null;
  return approved.hasJudged && results.every((result) => result === expect) ? null : approved.rubric;
}

/** A past draft is expected to get what the approved version gives it. Without that, nothing is known of the edit. */
function against(one: TriedCase, control: Job | undefined): TriedCase {
  if (!control) return one;
  const { trial } = control;
  if (!trial) return { ...one, trials: [] };
  if (trial.result !== null) return { ...one, expect: trial.result };
  return { ...one, trials: [{ result: null, error: `Under the approved version: ${trial.error}` }] };
}

function tokensOf(calls: Call[]): RubricTest['tokens'] {
  return {
    input: calls.reduce((sum, call) => sum + call.inputTokens + call.cacheReadTokens + call.cacheWriteTokens, 0),
    output: calls.reduce((sum, call) => sum + call.outputTokens, 0),
  };
}

/** Such a case fails whatever its draft is like, which would pass for a defect that was caught. */
function redBaseWarning(jobs: Job[]): string[] {
  const names = new Set(jobs.flatMap(({ one, trial }) => (trial?.result && trial.isBaseRed ? [one.name] : [])));
  if (names.size === 0) return [];
  return [
    `A check that fails on the base too has failed these cases, and no reviewer saw them: ${some([...names])}. ` +
      'Unless their tasks were to mend that, mend the check, or try --allow-failing.',
  ];
}

async function findCases(connection: Connection, file: string, options: RubricTestOptions): Promise<Found> {
  const { cases, last, repo, dir, check, setup, allowFailing } = options;
  if (cases !== undefined && cases !== 'starter')
    return { cases: await casesOfFile(connection, file, { ...options, cases }), source: 'file', isEdit: false };
  if ([repo, dir, check, setup, allowFailing].some((option) => option !== undefined))
    throw new InputError('--repo, --dir, --check, --setup and --allow-failing go with a cases file. Leave them out.');
  if (cases === 'starter') return { cases: await starterCases(connection, file), source: 'starter', isEdit: false };
  const candidate = await candidateInFile(connection, file);
  return pastCases(await connection.ledger(), candidate, last);
}

/** Here `--reviewer` outranks a rubric's own, since comparing them is the point. */
function withOptions(one: Case, options: RubricTestOptions): Case {
  const {
    reviewer = one.rubric.reviewer,
    reviewerEffort = one.spec.reviewerEffort,
    sandbox = one.spec.sandbox,
  } = options;
  const { allowFailing = one.spec.allowFailing } = options;
  return { ...one, rubric: { ...one.rubric, reviewer }, spec: { ...one.spec, reviewerEffort, sandbox, allowFailing } };
}

async function assertCanJudge({ settings, progress }: Connection, cases: Case[]): Promise<void> {
  await assertSandbox(
    cases.map(({ spec }) => spec.sandbox),
    settings.env,
    progress,
  );
  for (const { spec, rubric } of cases) {
    const isReviewed = rubric.items.length > 0 || rubric.policy !== null;
    for (const { kind } of isReviewed ? reviewersOf(spec, rubric) : []) {
      const missing = missingCredential(kind, settings.env);
      if (missing)
        throw new InputError(`${missing} is not set, and a \`${kind}\` reviewer needs it. Set it, or give --reviewer.`);
    }
  }
}
