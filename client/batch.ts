import { readFile } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { InputError, messageOf } from '../lib/common/errors.js';
import { hashOf } from '../lib/common/hash.js';
import { type Db, idsOf, type Ledger } from '../lib/ledger/ledger.js';
import { batchOf, findLoop, joinBatch } from '../lib/ledger/loops.js';
import { followUpsMissedBy } from '../lib/shipping/merging/whole.js';
import { type BatchEntry, parseBatch } from '../lib/spec/batch.js';
import { branchOf, contractFor } from '../lib/spec/contract.js';
import { parseBatchOptions, parseStartOptions, withoutUndefined } from '../lib/spec/options.js';
import type { LoopSpec } from '../lib/spec/spec.js';
import type { BatchOptions } from './api.js';
import type { Connection } from './connection.js';
import { latestOfEach } from './continued.js';
import { assertGitCanMerge } from './land.js';
import { loopIdOf, type PreparedLoop, Preparer } from './prepare.js';
import { readTask } from './source.js';
import { atOnce, startLoops } from './start.js';

const PROBLEMS_SHOWN = 20;

/** A loop of a batch, with its line in the file. */
type Entry = PreparedLoop & { line: number };

/**
 * Checks every entry before it starts any. Resolves to their ids, in the file's order, and then that of the review of the
 * whole. An entry that has been continued has the id of the loop that goes on from it.
 */
export async function startBatch(connection: Connection, file: string, input: BatchOptions): Promise<string[]> {
  const { budget: asked } = parseBatchOptions(input);
  const path = resolve(connection.cwd, file);
  const bytes = await readFile(path).catch((error: unknown) => {
    throw new InputError(`${file} cannot be read: ${messageOf(error)}`);
  });
  const { entries, budget: inFile, request: whole } = parseBatch(file, bytes);
  if (whole || entries.some(({ after }) => after)) await assertGitCanMerge();
  const preparer = new Preparer(connection);
  const outcomes = await Promise.all(
    entries.map(({ options, taskFile, after, line }) =>
      atOnce(async (): Promise<Entry | string> => {
        try {
          const task = taskFile === null ? options.task : await readTask(resolve(dirname(path), taskFile));
          const request = { asked: parseStartOptions({ ...options, task }), cwd: dirname(path) };
          const prepared = await preparer.prepare({ ...request, idFrom: 'input', purpose: 'run' });
          return { ...comingAfter(prepared, after), line };
        } catch (error) {
          if (error instanceof InputError) return `${file}:${line}: ${error.message}`;
          throw error;
        }
      }),
    ),
  );
  const loops = outcomes.filter((outcome) => typeof outcome !== 'string');
  const problems = [
    ...outcomes.filter((outcome) => typeof outcome === 'string'),
    ...[...clashesAmong(loops), ...stepsInOtherRepositories(loops)].map((clash) => `${file}:${clash}`),
  ];
  const more = problems.length > PROBLEMS_SHOWN ? [`… and ${problems.length - PROBLEMS_SHOWN} more.`] : [];
  if (problems.length > 0) throw new InputError([...problems.slice(0, PROBLEMS_SHOWN), ...more].join('\n'));
  const all = whole
    ? await withWhole(await connection.ledger(), preparer, { file, cwd: dirname(path), request: whole }, entries, loops)
    : loops;
  const ids = all.map(({ id }) => id);
  const batch = await shareBudget(await connection.ledger(), ids, asked ?? inFile);
  await startLoops(
    connection,
    all.map((prepared) => ({ ...prepared, spec: { ...prepared.spec, batch } })),
  );
  return latestOfEach(connection, ids);
}

/** The options that say where and how the steps are judged. */
const JUDGED_ALIKE = [
  'repo',
  'base',
  'dir',
  'rubric',
  'check',
  'setup',
  'review',
  'reviewer',
  'reviewerEffort',
  'budget',
  'stepTimeout',
  'waitFor',
  'sandbox',
  'notify',
] as const;

/** The steps, each with the request, and after them a review of all their results against it. */
async function withWhole(
  db: Db,
  preparer: Preparer,
  { file, cwd, request }: { file: string; cwd: string; request: string },
  entries: BatchEntry[],
  steps: PreparedLoop[],
): Promise<PreparedLoop[]> {
  if (new Set(steps.map(({ source }) => source)).size > 1)
    throw new InputError(`${file}: the loops of a file with a request share one repository, and these do not.`);
  const shared = JUDGED_ALIKE.filter((key) =>
    entries.every(({ options }) => isDeepStrictEqual(options[key], entries[0]?.options[key])),
  );
  const options = Object.fromEntries(shared.map((key) => [key, entries[0]?.options[key]]));
  const id = await idOfWhole(db, request, idsOf(steps));
  const asked = parseStartOptions({ repo: steps[0]?.source, ...withoutUndefined(options), id, task: request });
  const prepared = await preparer.prepare({ asked, cwd, idFrom: 'input', purpose: 'review' });
  if (prepared.rubric.items.length === 0) {
    const warning = `The rubric has no items, so nobody judges whether these loops do all of the request in ${file}.`;
    return steps.map((step) => ({ ...step, spec: { ...step.spec, request }, warnings: [...step.warnings, warning] }));
  }
  const earlier = new Set(steps.flatMap(({ spec }) => spec.after ?? []));
  const last = idsOf(steps).filter((one) => !earlier.has(one));
  const contract = contractFor({
    kind: 'review',
    given: { label: "the plan's steps together", onTopOf: null, isCommitted: false },
  });
  return [
    ...steps.map((step) => ({ ...step, spec: { ...step.spec, request } })),
    comingAfter({ ...prepared, spec: { ...prepared.spec, contract, maxRounds: 1, ifFailing: false } }, last),
  ];
}

/** The same steps get the same review, until one of them has been followed up. */
async function idOfWhole(db: Db, request: string, results: string[]): Promise<string> {
  const id = loopIdOf(`whole ${request}`, hashOf(request, results));
  const earlier = await findLoop(db, id);
  const missed = earlier ? await followUpsMissedBy(db, earlier) : [];
  return missed.length > 0 ? idOfWhole(db, request, [id, ...missed]) : id;
}

/** A file that is edited and run again is the same batch: what it has spent counts, and a new budget applies to all. */
async function shareBudget(ledger: Ledger, ids: string[], budgetUsd: number | undefined): Promise<LoopSpec['batch']> {
  const earlier = await batchOf(ledger, ids);
  if (budgetUsd === undefined) return earlier;
  const batch = { id: earlier?.id ?? hashOf(ids), budgetUsd };
  await ledger.transaction((db) => joinBatch(db, ids, batch));
  return batch;
}

function comingAfter(prepared: PreparedLoop, after: string[] | undefined): PreparedLoop {
  return after
    ? { ...prepared, spec: { ...prepared.spec, after }, inputHash: hashOf(prepared.inputHash, after) }
    : prepared;
}

function stepsInOtherRepositories(loops: Entry[]): string[] {
  const sourceOf = new Map(loops.map(({ id, source }) => [id, source]));
  return loops.flatMap(({ spec, source, line }) =>
    (spec.after ?? [])
      .filter((id) => (sourceOf.get(id) ?? source) !== source)
      .map((id) => `${line}: after names "${id}", which works on ${sourceOf.get(id)}. Steps share one repository.`),
  );
}

function clashesAmong(loops: Entry[]): string[] {
  const lineOfId = new Map<string, number>();
  const lineOfBranch = new Map<string, number>();
  const clashes: string[] = [];
  for (const { id, spec, source, line } of loops) {
    const branch = `${branchOf(id, spec)} of ${source}`;
    if (lineOfId.has(id)) clashes.push(`${line}: this is the same loop as on line ${lineOfId.get(id)}.`);
    else if (lineOfBranch.has(branch))
      clashes.push(
        `${line}: the loop on line ${lineOfBranch.get(branch)} delivers to ${branch} too. Put {id} in the name.`,
      );
    else {
      lineOfId.set(id, line);
      lineOfBranch.set(branch, line);
    }
  }
  return clashes;
}
