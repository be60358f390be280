import pLimit from 'p-limit';
import { sandboxRefusal } from '../lib/commands/sandbox-probe.js';
import { InputError } from '../lib/common/errors.js';
import { parseStartOptions } from '../lib/formats/options.js';
import { baseKey } from '../lib/git/store.js';
import { addEvent, warn } from '../lib/ledger/events.js';
import type { Db } from '../lib/ledger/ledger.js';
import { findLoop, insertLoop, type NewLoop } from '../lib/ledger/loops.js';
import { finish, post } from '../lib/ledger/outbox.js';
import { saveVersion } from '../lib/ledger/rubric-versions.js';
import { rubricByName, rubricByPath } from '../lib/ledger/rubrics.js';
import { branchOf } from '../lib/loop/names.js';
import { observe, pathInLedger } from '../lib/rubric/observe.js';
import { readingOf } from '../lib/rubric/reading.js';
import { hasCredentials } from '../lib/stack/environment.js';
import { peekStack } from '../lib/stack/stack.js';
import type { StartOptions } from '../lib/types/options.js';
import type { Connection } from './connection.js';
import { agentsOf, type Plan, Planner, variablesOf } from './plan.js';
import { warnIfNoWorker } from './stack.js';

/** Should this process die between the ledger and Temporal, a worker starts the workflow after this long. */
const HANDOVER_MS = 10_000;

/** Starts that are under way together share their look at a repository; a later start looks afresh. */
const planners = new WeakMap<Connection, Planner>();
export const atOnce = pLimit(8);

export async function start(connection: Connection, input: StartOptions): Promise<string> {
  const options = parseStartOptions(input);
  const planner = planners.get(connection) ?? new Planner(connection);
  planners.set(connection, planner);
  setImmediate(() => planners.delete(connection));
  const plan = await atOnce(() => planner.plan(options, connection.cwd, 'chance'));
  await startPlans(connection, [plan]);
  return plan.id;
}

/** Starts all of them, or none where one of them cannot be. A loop that exists with the same input is attached to. */
export async function startPlans(connection: Connection, plans: Plan[]): Promise<void> {
  await assertLocalWorkerCan(connection, plans);
  // Temporal is reached first, so that a loop is never recorded by a command which then reports failure.
  const [{ hasWorkflow, startWorkflow }] = await Promise.all([
    import('../lib/stack/temporal-client.js'),
    connection.refreshStack(plans.flatMap(variablesOf)),
  ]);
  const [ledger, client] = await Promise.all([connection.ledger(), connection.temporal()]);
  const fresh: Plan[] = [];
  for (const plan of plans) if (await isNew(ledger, plan)) fresh.push(plan);
  const assertIdIsFree = async ({ id, isIdRandom }: Plan): Promise<void> => {
    // The ledger is asked again, since another command may have started the same loop meanwhile.
    if (isIdRandom || !(await hasWorkflow(client, id)) || (await findLoop(ledger, id))) return;
    const cause = `Temporal still has a workflow "${id}" that the ledger does not know, as after the ledger was deleted.`;
    throw new InputError(`${cause} Choose another id.`);
  };
  await Promise.all(fresh.map((plan) => atOnce(() => assertIdIsFree(plan))));

  const { taskQueue } = connection.settings;
  const launch = async (plan: Plan): Promise<void> => {
    const [handover] = await ledger.transaction((db) => record(db, plan, taskQueue));
    if (!handover) return;
    await startWorkflow(client, { ...plan, taskQueue });
    await finish(ledger, handover);
  };
  await Promise.all(fresh.map((plan) => atOnce(() => launch(plan))));
  await warnIfNoWorker(connection);
}

/** Only of the local worker can the client know what it has. */
export async function assertLocalWorkerCan(
  { settings }: Connection,
  plans: Pick<Plan, 'spec' | 'rubric'>[],
): Promise<void> {
  if (settings.temporal) return;
  for (const { spec } of plans) {
    const refusal = await sandboxRefusal(spec.sandbox);
    if (refusal) throw new InputError(refusal);
  }
  const needsKey = plans.flatMap(agentsOf).some(({ kind }) => kind === 'claude');
  if (!needsKey || hasCredentials(settings.env) || (await peekStack(settings))?.worker?.hasCredentials) return;
  throw new InputError(
    'ANTHROPIC_API_KEY is not set, and a `claude` agent needs it. Set it, or choose other agents with --writer and ' +
      '--reviewer. `countersign demo` needs no key.',
  );
}

async function isNew(db: Db, { id, inputHash, branches, source }: Plan): Promise<boolean> {
  const existing = await findLoop(db, id);
  if (existing?.inputHash === inputHash) return false;
  if (existing) throw new InputError(`The loop "${id}" exists, and was started with other input. Choose another id.`);
  const taken = [branchOf(id), 'countersign'].find((branch) => branches.has(`refs/heads/${branch}`));
  if (taken)
    throw new InputError(
      `${source} has a branch ${taken}, so ${branchOf(id)} could not be delivered. Rename it, or choose another id.`,
    );
  return true;
}

type Enrolled = Pick<NewLoop, 'spec' | 'rubricId' | 'rubricVersion'> & { warning: string | null };

/** Accepts the rubric at its first use, and notices an edit otherwise. */
export async function enrol(
  db: Db,
  { spec, rubric, givenPath, lookedAt = [] }: Pick<Plan, 'spec' | 'rubric' | 'givenPath' | 'lookedAt'>,
): Promise<Enrolled> {
  if (spec.rubricFile) {
    const path = await pathInLedger(db, givenPath ?? spec.rubricFile.path);
    const { rubricId, version, warning } = await observe(db, readingOf(path, rubric));
    return { spec: { ...spec, rubricFile: { ...spec.rubricFile, path } }, rubricId, rubricVersion: version, warning };
  }
  // A name is global, so a copy that is committed somewhere is held to what the owners approved.
  const named = rubric.name === null ? null : await rubricByName(db, rubric.name);
  if (!named) await saveVersion(db, rubric);
  const differs = named && named.version !== rubric.version;
  const warning = differs
    ? `${spec.rubricLabel} is not the approved version of "${named.name}", which applies in its place.`
    : await deletedDefault(db, lookedAt, spec.rubricLabel);
  return { spec, rubricId: named?.id ?? null, rubricVersion: named?.version ?? rubric.version, warning };
}

async function deletedDefault(db: Db, places: string[], builtin: string): Promise<string | null> {
  for (const place of places) {
    if (!(await rubricByPath(db, await pathInLedger(db, place)))) continue;
    return `Earlier loops used ${place}, which is gone, so the built-in rubric "${builtin}" applies. Restore the file, or add --rubric ${builtin}.`;
  }
  return null;
}

/** Gives the outbox's message that would start the workflow, or nothing where another command was first. */
async function record(db: Db, plan: Plan, taskQueue: string): Promise<string[]> {
  const { warning, ...rubric } = await enrol(db, plan);
  if (!(await insertLoop(db, { ...plan, ...rubric, taskQueue, baseKey: baseKey(plan.spec.source), schedule: null }))) {
    await isNew(db, plan);
    return [];
  }
  await addEvent(db, plan.id, { kind: 'started' });
  for (const text of [...plan.warnings, ...(warning ? [warning] : [])]) await warn(db, plan.id, text);
  return post(db, [{ kind: 'start', loopId: plan.id }], HANDOVER_MS);
}
