import pLimit from 'p-limit';
import { haveSameReviewers } from '../lib/acts/lowering.js';
import { agentsIn } from '../lib/commands/variables.js';
import { InputError } from '../lib/common/errors.js';
import { overlaps } from '../lib/common/paths.js';
import { hashOf } from '../lib/disk/disk.js';
import { parseReviewOptions, parseStartOptions } from '../lib/formats/options.js';
import { WORKING_TREE } from '../lib/git/compare.js';
import { baseKey } from '../lib/git/store.js';
import { relativesOf } from '../lib/ledger/chain.js';
import { foundationOf } from '../lib/ledger/children.js';
import { saveWrite } from '../lib/ledger/drafts.js';
import { addEvent, warn } from '../lib/ledger/events.js';
import { keepFailures, passOnNotes } from '../lib/ledger/hand-over.js';
import type { Db } from '../lib/ledger/ledger.js';
import { findLoop, idsAwaitingStart, insertLoop, loopOf } from '../lib/ledger/loops.js';
import { post, removeMessage } from '../lib/ledger/outbox.js';
import { findLanding, insertParent } from '../lib/ledger/parents.js';
import { branchOf } from '../lib/loop/names.js';
import { assertSandbox } from '../lib/sandbox/find.js';
import { hasCredentials } from '../lib/stack/environment.js';
import type { ReviewOptions, StartOptions } from '../lib/types/options.js';
import type { WorkflowToStart } from './api.js';
import type { Connection } from './connection.js';
import { enrol } from './enrol.js';
import { recordOf } from './loops.js';
import { assertKeepsBar } from './lowering.js';
import { type Asked, type PreparedLoop, Preparer, type Request } from './prepare.js';
import { warnIfNoWorker } from './stack.js';

/** Should this process die between the ledger and Temporal, a worker starts the workflow after this long. */
const HANDOVER_MS = 10_000;

interface Recording {
  taskQueue: string;
  alongside?: (db: Db) => Promise<void>;
  handoverMs?: number;
}

/** Starts that are under way together share their look at a repository; a later start looks afresh. */
const preparers = new WeakMap<Connection, Preparer>();
export const atOnce = pLimit(8);

export async function start(connection: Connection, input: StartOptions): Promise<string> {
  return startOne(connection, parseStartOptions(input), 'run');
}

export async function review(connection: Connection, input: ReviewOptions): Promise<string> {
  const { fix, from = WORKING_TREE, ...options } = parseReviewOptions(input);
  return startOne(connection, { ...options, from }, fix ? 'repair' : 'review');
}

/** Records a loop, and gives what a Temporal client or a parent workflow needs to start it. */
export async function prepare(connection: Connection, input: StartOptions): Promise<WorkflowToStart> {
  const prepared = await prepareOne(connection, parseStartOptions(input), 'run');
  await startLoops(connection, [{ ...prepared, awaitsStart: true }]);
  const { id, taskQueue, spec } = await recordOf(connection, prepared.id);
  return { workflowId: id, taskQueue, args: [{ maxRounds: spec.maxRounds, shipIt: spec.shipIt }] };
}

function prepareOne(connection: Connection, asked: Asked, purpose: Request['purpose']): Promise<PreparedLoop> {
  const preparer = preparers.get(connection) ?? new Preparer(connection);
  preparers.set(connection, preparer);
  setImmediate(() => preparers.delete(connection));
  return atOnce(() => preparer.prepare({ asked, cwd: connection.cwd, idFrom: 'chance', purpose }));
}

async function startOne(connection: Connection, asked: Asked, purpose: Request['purpose']): Promise<string> {
  const prepared = await prepareOne(connection, asked, purpose);
  if (!(await leaveToWorker(connection, prepared))) await startLoops(connection, [prepared]);
  return prepared.id;
}

/** Where it can, has the local worker start the workflow. Loading Temporal's client takes longer than all the rest. */
async function leaveToWorker(connection: Connection, prepared: PreparedLoop): Promise<boolean> {
  const { taskQueue, temporal } = connection.settings;
  if (!connection.followsItsStart || !prepared.isIdRandom || temporal) return false;
  await bindToThisMachine(connection, [prepared]);
  const { worker } = await connection.refreshStack();
  if (worker?.taskQueue !== taskQueue) return false;
  const ledger = await connection.ledger();
  if (!(await isNew(ledger, prepared))) return true;
  await assertKeepsBar(connection, prepared);
  await ledger.transaction((db) => record(db, prepared, { taskQueue, handoverMs: 0 }));
  return true;
}

/**
 * Starts all of them, or none where one of them cannot be. A loop that exists with the same input is attached to.
 * `alongside` is done in the transaction that records a loop.
 */
export async function startLoops(
  connection: Connection,
  loops: PreparedLoop[],
  alongside?: Recording['alongside'],
): Promise<void> {
  await bindToThisMachine(connection, loops);
  // Temporal is reached first, so that a loop is never recorded by a command which then reports failure.
  const [{ hasWorkflow, startWorkflow }] = await Promise.all([
    import('../lib/stack/temporal-client.js'),
    connection.refreshStack(),
  ]);
  const [ledger, client] = await Promise.all([connection.ledger(), connection.temporal()]);
  const fresh: PreparedLoop[] = [];
  for (const prepared of loops) if (await isNew(ledger, prepared)) fresh.push(prepared);
  for (const prepared of fresh) await assertKeepsBar(connection, prepared);
  const assertIdIsFree = async ({ id, isIdRandom }: PreparedLoop): Promise<void> => {
    // The ledger is asked again, since another command may have started the same loop meanwhile.
    if (isIdRandom || !(await hasWorkflow(client, id)) || (await findLoop(ledger, id))) return;
    const cause = `Temporal still has a workflow "${id}" that the ledger does not know, as after the ledger was deleted.`;
    throw new InputError(`${cause} Choose another id.`);
  };
  await Promise.all(fresh.map((prepared) => atOnce(() => assertIdIsFree(prepared))));

  const { taskQueue } = connection.settings;
  const launch = async (prepared: PreparedLoop): Promise<void> => {
    const [handover] = await ledger.transaction((db) => record(db, prepared, { taskQueue, alongside }));
    if (!handover) return;
    await startWorkflow(client, { ...prepared, taskQueue });
    await removeMessage(ledger, handover);
  };
  await Promise.all(fresh.filter((prepared) => !isHeld(prepared)).map((prepared) => atOnce(() => launch(prepared))));
  // A loop that exists is attached to, and started if it was only prepared.
  const wanted = loops.filter(({ awaitsStart }) => !awaitsStart).map(({ id }) => id);
  if (fresh.length < loops.length)
    for (const id of await idsAwaitingStart(ledger, wanted)) await startWorkflow(client, await loopOf(ledger, id));
  const held = fresh.filter(isHeld);
  if (held.length > 0) await ledger.transaction((db) => hold(db, held, taskQueue));
  await warnIfNoWorker(connection);
}

function isHeld({ spec }: PreparedLoop): boolean {
  return spec.after !== undefined;
}

/** Records the steps that come after others, and the plan that will start them. */
async function hold(db: Db, steps: PreparedLoop[], taskQueue: string): Promise<void> {
  const parent = `plan-${hashOf(steps.map(({ id }) => id)).slice(0, 8)}`;
  if (!(await insertParent(db, { id: parent, kind: 'plan', taskQueue }))) return;
  for (const step of steps) await record(db, { ...step, parent }, { taskQueue });
}

/** With the local stack, gives loops this shell's variables, once it is clear that they can run here. */
export async function bindToThisMachine(connection: Connection, loops: PreparedLoop[]): Promise<void> {
  const { settings, progress } = connection;
  if (settings.temporal) return;
  await assertSandbox(
    loops.map(({ spec }) => spec.sandbox),
    settings.env,
    progress,
  );
  const lacksKey = ({ spec, rubric }: PreparedLoop): boolean =>
    agentsIn(spec, rubric).some(({ kind }) => kind === 'claude') && !hasCredentials(spec.variables ?? settings.env);
  if (loops.some(lacksKey)) {
    throw new InputError(
      'ANTHROPIC_API_KEY is not set, and a `claude` agent needs it. Set it, or choose other agents with --writer and ' +
        '--reviewer. `countersign demo` needs no key.',
    );
  }
  const variables = connection.variables();
  for (const { spec } of loops) spec.variables ??= variables;
}

/** False for a loop that exists with the same input. It throws where the id or the branch is otherwise taken. */
async function isNew(db: Db, prepared: PreparedLoop): Promise<boolean> {
  const { id, inputHash } = prepared;
  const existing = await findLoop(db, id);
  if (existing?.inputHash === inputHash) return false;
  if (existing) throw new InputError(`The loop "${id}" exists, and was started with other input. Choose another id.`);
  if (!prepared.isIdRandom && (await findLanding(db, id)))
    throw new InputError(`A landing has the id "${id}". Choose another.`);
  const taken = branchInTheWay(prepared);
  if (taken === null) return true;
  const other = prepared.spec.branch === undefined ? 'id' : '--branch';
  throw new InputError(
    `${prepared.source} has a branch ${taken}, so ${branchOf(id, prepared.spec)} could not be delivered. Rename it, or choose another ${other}.`,
  );
}

/** Git cannot have both `a` and `a/b`. */
export function branchInTheWay({ id, spec, branches }: PreparedLoop): string | null {
  const branch = branchOf(id, spec);
  return branches.find((other) => branch !== null && overlaps(other, branch)) ?? null;
}

/** Gives the outbox's message that would start the workflow, unless that is for later, or another command was first. */
async function record(db: Db, prepared: PreparedLoop, how: Recording): Promise<string[]> {
  const { taskQueue, alongside, handoverMs = HANDOVER_MS } = how;
  const { warning, ...rubric } = await enrol(db, prepared);
  const place = { taskQueue, baseKey: baseKey(prepared.spec.source), schedule: null, waitsOn: prepared.spec.after };
  const builtOn = prepared.spec.builtOn ?? (await foundationOf(db, { ...prepared, ...place }));
  if (!(await insertLoop(db, { ...prepared, ...rubric, ...place, spec: { ...rubric.spec, builtOn } }))) {
    // Another command was first. This throws unless it had the same input.
    await isNew(db, prepared);
    return [];
  }
  await addEvent(db, prepared.id, { kind: 'started' });
  const { id, draft } = prepared;
  if (draft) await saveWrite(db, id, 1, draft.changes, { ...draft.write, n: 0, notesHad: 0 });
  if (draft?.given.loop && draft.round) await passOnNotes(db, draft.given.loop, draft.round, id);
  await inheritFailures(db, prepared);
  await alongside?.(db);
  for (const text of prepared.warnings) await warn(db, id, text);
  if (warning) await warn(db, id, warning, rubric.spec.rubricFile?.path);
  return isHeld(prepared) || prepared.awaitsStart ? [] : post(db, [{ kind: 'start', loopId: prepared.id }], handoverMs);
}

/** From the loop that it goes on from and its relatives, where the same reviewers judge. Rewording a task is no new draw. */
async function inheritFailures(db: Db, prepared: PreparedLoop): Promise<void> {
  const { id, spec, rubric } = prepared;
  const from = spec.continues ?? spec.given?.loop;
  if (from === undefined) return;
  for (const other of await relativesOf(db, from)) {
    const old = await loopOf(db, other);
    if (other !== id && haveSameReviewers({ spec: old.spec, rubric }, prepared)) await keepFailures(db, other, id);
  }
}
