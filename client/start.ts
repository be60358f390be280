import pLimit from 'p-limit';
import { sandboxRefusal } from '../lib/commands/sandbox-probe.js';
import { InputError } from '../lib/common/errors.js';
import { overlaps } from '../lib/common/paths.js';
import { hashOf } from '../lib/disk/disk.js';
import { parseReviewOptions, parseStartOptions } from '../lib/formats/options.js';
import { WORKING_TREE } from '../lib/git/compare.js';
import { baseKey } from '../lib/git/store.js';
import { foundationOf } from '../lib/ledger/children.js';
import { saveWrite } from '../lib/ledger/drafts.js';
import { addEvent, warn } from '../lib/ledger/events.js';
import { passOnNotes } from '../lib/ledger/hand-over.js';
import type { Db } from '../lib/ledger/ledger.js';
import { findLoop, insertLoop } from '../lib/ledger/loops.js';
import { finish, post } from '../lib/ledger/outbox.js';
import { findLanding, insertParent } from '../lib/ledger/parents.js';
import { branchOf } from '../lib/loop/names.js';
import { hasCredentials } from '../lib/stack/environment.js';
import { peekStack } from '../lib/stack/stack.js';
import type { ReviewOptions, StartOptions } from '../lib/types/options.js';
import type { Connection } from './connection.js';
import { enrol } from './enrol.js';
import { agentsOf, type Asked, type Plan, Planner, type Request, variablesOf } from './plan.js';
import { warnIfNoWorker } from './stack.js';

/** Should this process die between the ledger and Temporal, a worker starts the workflow after this long. */
const HANDOVER_MS = 10_000;

interface Recording {
  taskQueue: string;
  alongside?: (db: Db) => Promise<void>;
  handoverMs?: number;
}

/** Starts that are under way together share their look at a repository; a later start looks afresh. */
const planners = new WeakMap<Connection, Planner>();
export const atOnce = pLimit(8);

export async function start(connection: Connection, input: StartOptions): Promise<string> {
  return startOne(connection, parseStartOptions(input), 'run');
}

export async function review(connection: Connection, input: ReviewOptions): Promise<string> {
  const { fix, from = WORKING_TREE, ...options } = parseReviewOptions(input);
  return startOne(connection, { ...options, from }, fix ? 'repair' : 'review');
}

async function startOne(connection: Connection, asked: Asked, purpose: Request['purpose']): Promise<string> {
  const planner = planners.get(connection) ?? new Planner(connection);
  planners.set(connection, planner);
  setImmediate(() => planners.delete(connection));
  const plan = await atOnce(() => planner.plan({ asked, cwd: connection.cwd, idFrom: 'chance', purpose }));
  if (!(await leaveToWorker(connection, plan))) await startPlans(connection, [plan]);
  return plan.id;
}

/** Where it can, has the local worker start the workflow. Loading Temporal's client takes longer than all the rest. */
async function leaveToWorker(connection: Connection, plan: Plan): Promise<boolean> {
  const { taskQueue, temporal } = connection.settings;
  if (!connection.followsItsStart || !plan.isIdRandom || temporal) return false;
  await assertLocalWorkerCan(connection, [plan]);
  const { worker } = await connection.refreshStack(variablesOf(plan));
  if (worker?.taskQueue !== taskQueue) return false;
  const ledger = await connection.ledger();
  if (await isNew(ledger, plan)) await ledger.transaction((db) => record(db, plan, { taskQueue, handoverMs: 0 }));
  return true;
}

/**
 * Starts all of them, or none where one of them cannot be. A loop that exists with the same input is attached to.
 * `alongside` is done in the transaction that records a loop.
 */
export async function startPlans(
  connection: Connection,
  plans: Plan[],
  alongside?: Recording['alongside'],
): Promise<void> {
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
    const [handover] = await ledger.transaction((db) => record(db, plan, { taskQueue, alongside }));
    if (!handover) return;
    await startWorkflow(client, { ...plan, taskQueue });
    await finish(ledger, handover);
  };
  await Promise.all(fresh.filter((plan) => !isHeld(plan)).map((plan) => atOnce(() => launch(plan))));
  const held = fresh.filter(isHeld);
  if (held.length > 0) await ledger.transaction((db) => hold(db, held, taskQueue));
  await warnIfNoWorker(connection);
}

function isHeld({ spec }: Plan): boolean {
  return spec.after !== undefined;
}

/** Records the steps that come after others, and the plan that will start them. */
async function hold(db: Db, steps: Plan[], taskQueue: string): Promise<void> {
  const parent = `plan-${hashOf(steps.map(({ id }) => id)).slice(0, 8)}`;
  if (!(await insertParent(db, { id: parent, kind: 'plan', taskQueue }))) return;
  for (const step of steps) await record(db, { ...step, parent }, { taskQueue });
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

async function isNew(db: Db, plan: Plan): Promise<boolean> {
  const { id, inputHash } = plan;
  const existing = await findLoop(db, id);
  if (existing?.inputHash === inputHash) return false;
  if (existing) throw new InputError(`The loop "${id}" exists, and was started with other input. Choose another id.`);
  if (!plan.isIdRandom && (await findLanding(db, id)))
    throw new InputError(`A landing has the id "${id}". Choose another.`);
  const taken = branchInTheWay(plan);
  if (taken === null) return true;
  const other = plan.spec.branch === undefined ? 'id' : '--branch';
  throw new InputError(
    `${plan.source} has a branch ${taken}, so ${branchOf(id, plan.spec)} could not be delivered. Rename it, or choose another ${other}.`,
  );
}

/** Git cannot have both `a` and `a/b`. */
export function branchInTheWay({ id, spec, branches }: Plan): string | null {
  const branch = branchOf(id, spec);
  return branches.find((other) => branch !== null && overlaps(other, branch)) ?? null;
}

/** Gives the outbox's message that would start the workflow, unless it is held, or another command was first. */
async function record(db: Db, plan: Plan, how: Recording): Promise<string[]> {
  const { taskQueue, alongside, handoverMs = HANDOVER_MS } = how;
  const { warning, ...rubric } = await enrol(db, plan);
  const place = { taskQueue, baseKey: baseKey(plan.spec.source), schedule: null, waitsOn: plan.spec.after };
  const builtOn = plan.spec.builtOn ?? (await foundationOf(db, { ...plan, ...place }));
  if (!(await insertLoop(db, { ...plan, ...rubric, ...place, spec: { ...rubric.spec, builtOn } }))) {
    await isNew(db, plan);
    return [];
  }
  await addEvent(db, plan.id, { kind: 'started' });
  const { id, draft } = plan;
  if (draft) await saveWrite(db, id, 1, draft.changes, { ...draft.write, n: 0, notesHad: 0 });
  if (draft?.given.loop && draft.round) await passOnNotes(db, draft.given.loop, draft.round, id);
  await alongside?.(db);
  for (const text of plan.warnings) await warn(db, id, text);
  if (warning) await warn(db, id, warning, rubric.spec.rubricFile?.path);
  return isHeld(plan) ? [] : post(db, [{ kind: 'start', loopId: plan.id }], handoverMs);
}
