import { join } from 'node:path';
import { missingCredential } from '../../lib/agents/registry.js';
import { costOf, LocalBudget } from '../../lib/agents/sessions/local.js';
import { InputError } from '../../lib/common/errors.js';
import { plural, some } from '../../lib/common/text.js';
import { parseRubricTestOptions } from '../../lib/spec/options.js';
import { reviewersOf, type RubricTestOptions } from '../../lib/spec/spec.js';
import { type RubricTest, tally } from '../../lib/views/rubric-test.js';
import { assertSandbox } from '../../lib/workspace/sandbox/find.js';
import type { Connection } from '../connection.js';
import { LocalStore } from '../local-store.js';
import { specOf } from '../spec.js';
import { type Case, casesOfFile, keyOf, starterCases } from './cases.js';
import { candidateInFile, pastCases } from './past-cases.js';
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
  const jobs: (Job & { key: string })[] = [];
  for (let nth = 1; nth <= repeat; nth++) {
    for (const one of cases) {
      const key = keyOf(one, nth);
      if (options.fresh) store.remove(key);
      const memory = store.open(key);
      jobs.push({ one, key, memory, trial: await keptTrial(memory) });
    }
  }
  const open = jobs.filter(({ trial }) => !trial);
  const keptCount = jobs.length - open.length;
  if (keptCount > 0)
    progress(`Taking ${plural(keptCount, 'result')} from a run that did not finish. --fresh starts over.`);

  const { budgetUsd, stepTimeoutMs } = specOf(options);
  const budget = new LocalBudget(budgetUsd);
  const trials = new Trials(connection, { budget, stepTimeoutMs, signal });
  const onTrial = ({ one, trial }: Job): void => {
    const done = jobs.filter((job) => job.trial).length;
    progress(`${done}/${jobs.length} ${one.name}: ${trial?.result ?? 'not judged'}`);
  };
  signal.addEventListener('abort', () => progress('Run the same command again to go on from here.'));
  const stopped = await runJobs(open, trials, { budget, signal, onTrial });
  // Whoever runs a finished test again wants it measured again.
  if (jobs.every(({ trial }) => trial?.result)) for (const { key } of jobs) store.remove(key);

  const tried = cases.map((one) => ({ ...one, trials: jobs.flatMap((job) => (job.one === one && job.trial) || []) }));
  return {
    ...tally(tried, repeat),
    costUsd: costOf(jobs.flatMap(({ memory }) => memory.calls)),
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
