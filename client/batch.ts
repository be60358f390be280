import { readFile } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { formatDuration } from '../lib/common/duration.js';
import { InputError, messageOf } from '../lib/common/errors.js';
import { formatBatch, parseBatch } from '../lib/formats/batch.js';
import { parseStartOptions } from '../lib/formats/options.js';
import { rubricAt } from '../lib/ledger/rubric-versions.js';
import { isBuiltin } from '../lib/rubric/builtin.js';
import type { AgentSpec, StartOptions } from '../lib/types/options.js';
import type { Connection } from './connection.js';
import { recordOf } from './loops.js';
import { type Plan, Planner } from './plan.js';
import { readTask } from './source.js';
import { atOnce, startPlans } from './start.js';

const PROBLEMS_SHOWN = 20;

/** Checks every entry before it starts any. Resolves to their ids, in the file's order. */
export async function startBatch(connection: Connection, file: string): Promise<string[]> {
  const path = resolve(connection.cwd, file);
  const bytes = await readFile(path).catch((error: unknown) => {
    throw new InputError(`${file} cannot be read: ${messageOf(error)}`);
  });
  const planner = new Planner(connection);
  const outcomes = await Promise.all(
    parseBatch(file, bytes).map(({ options, taskFile, line }) =>
      atOnce(async (): Promise<(Plan & { line: number }) | string> => {
        try {
          const task = taskFile === null ? options.task : await readTask(resolve(dirname(path), taskFile));
          return { ...(await planner.plan(parseStartOptions({ ...options, task }), dirname(path), 'input')), line };
        } catch (error) {
          if (error instanceof InputError) return `${file}:${line}: ${error.message}`;
          throw error;
        }
      }),
    ),
  );
  const plans = outcomes.filter((outcome) => typeof outcome !== 'string');
  const firsts = new Map(plans.toReversed().map((plan) => [plan.id, plan]));
  const doubles = plans.filter((plan) => firsts.get(plan.id) !== plan);
  const problems = [
    ...outcomes.filter((outcome) => typeof outcome === 'string'),
    ...doubles.map(({ id, line }) => `${file}:${line}: this is the same loop as on line ${firsts.get(id)?.line}.`),
  ];
  const more = problems.length > PROBLEMS_SHOWN ? [`… and ${problems.length - PROBLEMS_SHOWN} more.`] : [];
  if (problems.length > 0) throw new InputError([...problems.slice(0, PROBLEMS_SHOWN), ...more].join('\n'));
  await startPlans(connection, plans);
  return plans.map(({ id }) => id);
}

/** An escalated loop's smaller tasks, with the options that it ran under. Its paths are absolute, so it can be saved anywhere. */
export async function splitOf(
  connection: Connection,
  id: string,
): Promise<{ batch: { defaults: Partial<StartOptions>; loops: { task: string }[] }; text: string }> {
  const { spec, split, source: label, status, rubricVersion } = await recordOf(connection, id);
  if (!split?.length) {
    throw new InputError(
      `The loop ${id} has no split: ${status === 'escalated' ? 'no finding was left to make a task of' : 'only an escalated loop has one'}.`,
    );
  }
  const rubric = await rubricAt(await connection.ledger(), rubricVersion);
  const { source } = spec;
  const builtin = isBuiltin(spec.rubricLabel) && { rubric: spec.rubricLabel, ...spec.builtinOptions };
  const defaults: Partial<StartOptions> = {
    ...(source.kind === 'repo'
      ? { repo: label, base: source.commit, ...(source.dir ? { dir: source.dir } : {}) }
      : { document: label }),
    ...(spec.rubricFile ? { rubric: spec.rubricFile.path } : builtin),
    ...(spec.unprotect.length > 0 ? { unprotect: spec.unprotect } : {}),
    ...(spec.allowFailing ? { allowFailing: true } : {}),
    maxRounds: spec.maxRounds,
    shipIt: spec.shipIt,
    budget: spec.budgetUsd,
    sandbox: spec.sandbox,
    stepTimeout: formatDuration(spec.stepTimeoutMs),
    writer: textOf(spec.writer),
    ...(rubric.reviewer === null ? { reviewer: textOf(spec.reviewer) } : {}),
  };
  const loops = [...new Set(split.map(({ task }) => task))].map((task) => ({ task }));
  return { batch: { defaults, loops }, text: formatBatch(defaults, loops) };
}

function textOf(agent: AgentSpec): string {
  return agent.kind === 'command' ? `command:${agent.shell}` : [agent.kind, agent.model].filter(Boolean).join(':');
}
