import { readFile } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { InputError, messageOf } from '../lib/common/errors.js';
import type { Ledger } from '../lib/ledger/ledger.js';
import { batchOf, joinBatch } from '../lib/ledger/loops.js';
import { parseBatch } from '../lib/spec/batch.js';
import { branchOf } from '../lib/spec/contract.js';
import { parseBatchOptions, parseStartOptions } from '../lib/spec/options.js';
import type { LoopSpec } from '../lib/spec/spec.js';
import { hashOf } from '../lib/workspace/disk/disk.js';
import type { BatchOptions } from './api.js';
import type { Connection } from './connection.js';
import { assertGitCanMerge } from './land.js';
import { type PreparedLoop, Preparer } from './prepare.js';
import { readTask } from './source.js';
import { atOnce, startLoops } from './start.js';

const PROBLEMS_SHOWN = 20;

/** A loop of a batch, with its line in the file. */
type Entry = PreparedLoop & { line: number };

/** Checks every entry before it starts any. Resolves to their ids, in the file's order. */
export async function startBatch(connection: Connection, file: string, input: BatchOptions): Promise<string[]> {
  const { budget: asked } = parseBatchOptions(input);
  const path = resolve(connection.cwd, file);
  const bytes = await readFile(path).catch((error: unknown) => {
    throw new InputError(`${file} cannot be read: ${messageOf(error)}`);
  });
  const { entries, budget: inFile } = parseBatch(file, bytes);
  if (entries.some(({ after }) => after)) await assertGitCanMerge();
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
  const ids = loops.map(({ id }) => id);
  const batch = await shareBudget(await connection.ledger(), ids, asked ?? inFile);
  await startLoops(
    connection,
    loops.map((prepared) => ({ ...prepared, spec: { ...prepared.spec, batch } })),
  );
  return ids;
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
