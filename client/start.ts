import pLimit from 'p-limit';
import { missingCredential } from '../lib/agents/registry.js';
import { InputError } from '../lib/common/errors.js';
import { hashOf } from '../lib/common/hash.js';
import { overlaps } from '../lib/common/paths.js';
import { saveBar } from '../lib/ledger/bars.js';
import { saveWrite } from '../lib/ledger/drafts.js';
import { warn } from '../lib/ledger/events.js';
import { inheritFailures, passOnNotes } from '../lib/ledger/hand-over.js';
import { findLanding } from '../lib/ledger/landings.js';
import { type Db, idsOf, type Ledger } from '../lib/ledger/ledger.js';
import { idsAwaitingStart } from '../lib/ledger/list-loops.js';
import { findLoop, insertLoop } from '../lib/ledger/loops.js';
import { addAllowInAdvance } from '../lib/ledger/notes.js';
import { addWorkflow, post, type Posted } from '../lib/ledger/outbox.js';
import { holdBack } from '../lib/ledger/plans.js';
import { foundationOf } from '../lib/ledger/relatives.js';
import { keepUnfinished } from '../lib/ledger/unfinished-reviews.js';
import { branchOf } from '../lib/spec/contract.js';
import { parseReviewOptions, parseStartOptions } from '../lib/spec/options.js';
import type { LoopSpec, ReviewOptions, StartOptions } from '../lib/spec/spec.js';
import { agentsIn } from '../lib/workspace/commands/variables.js';
import { WORKING_TREE } from '../lib/workspace/git/compare.js';
import { baseKey } from '../lib/workspace/git/store.js';
import { assertSandbox, probeInAdvance } from '../lib/workspace/sandbox/find.js';
import type { WorkflowToStart } from './api.js';
import type { Connection } from './connection.js';
import { recordOf } from './loops.js';
import { allowInAdvance, assertKeepsBar } from './lowering.js';
import { type Asked, type PreparedLoop, Preparer, type Request } from './prepare.js';
import { type Registered, registerRubric } from './register-rubric.js';
import { warnIfNoWorker } from './stack.js';

/** Should this process die between the ledger and Temporal, a worker starts the workflow after this long. */
const HANDOVER_MS = 10_000;

/** Done in the transaction that records a loop. */
type Alongside = (db: Db) => Promise<void>;

/** Starts that are under way together share their look at a repository; a later start looks afresh. */
const preparers = new WeakMap<Connection, Preparer>();
export const atOnce = pLimit(8);

export async function start(connection: Connection, input: StartOptions): Promise<string> {
  return startOne(connection, parseStartOptions(input), { purpose: 'run' });
}

export async function review(connection: Connection, input: ReviewOptions): Promise<string> {
  const { fix, post, from = WORKING_TREE, ...options } = parseReviewOptions(input);
  return startOne(connection, { ...options, from }, { purpose: fix ? 'repair' : 'review', post });
}

/** Records a loop, and gives what a Temporal client or a parent workflow needs to start it. */
export async function prepare(connection: Connection, input: StartOptions): Promise<WorkflowToStart> {
  const prepared = await prepareOne(connection, parseStartOptions(input), { purpose: 'run' });
  await startLoops(connection, [{ ...prepared, awaitsStart: true }]);
  const { id, taskQueue, spec } = await recordOf(connection, prepared.id);
  return { workflowId: id, taskQueue, args: [{ maxRounds: spec.maxRounds, shipIt: spec.shipIt }] };
}

function prepareOne(
  connection: Connection,
  asked: Asked,
  job: Pick<Request, 'purpose' | 'post'>,
): Promise<PreparedLoop> {
  const { temporal, env } = connection.settings;
  if (!temporal && asked.sandbox !== 'off') probeInAdvance(env);
  const preparer = preparers.get(connection) ?? new Preparer(connection);
  preparers.set(connection, preparer);
  setImmediate(() => preparers.delete(connection));
  return atOnce(() => preparer.prepare({ asked, cwd: connection.cwd, idFrom: 'chance', ...job }));
}

async function startOne(connection: Connection, asked: Asked, job: Pick<Request, 'purpose' | 'post'>): Promise<string> {
  const prepared = await prepareOne(connection, asked, job);
  await startLoops(connection, [prepared]);
  return prepared.id;
}

/**
 * The one way to start loops: each is recorded together with the outbox's message that starts its workflow. It starts
 * all of them, or none where one of them cannot be. A loop that exists with the same input is attached to.
 */
export async function startLoops(connection: Connection, loops: PreparedLoop[], alongside?: Alongside): Promise<void> {
  const { taskQueue } = connection.settings;
  await bindToThisMachine(connection, loops);
  const { worker } = await connection.refreshStack();
  // Loading Temporal's client takes longer than all the rest, so a command that stays leaves the message to its worker.
  const leavesToWorker =
    connection.followsItsStart && worker?.taskQueue === taskQueue && loops.every(({ isIdRandom }) => isIdRandom);
  // Temporal is reached first, so that a loop is never recorded by a command which then reports failure.
  const [ledger, temporal] = await Promise.all([
    connection.ledger(),
    leavesToWorker ? null : reachTemporal(connection),
  ]);

  const fresh: PreparedLoop[] = [];
  for (const prepared of loops) if (await isNew(ledger, prepared)) fresh.push(prepared);
  for (const prepared of fresh) {
    await assertKeepsBar(connection, prepared);
    prepared.allowing = await allowInAdvance(connection, prepared);
  }
  if (temporal)
    await atOnce.map(
      fresh.filter(({ isIdRandom }) => !isIdRandom),
      ({ id }) => temporal.assertIdIsFree(id),
    );

  const start = async (id: string, recordLoop?: (db: Db) => Promise<boolean>): Promise<void> => {
    const message = await ledger.transaction(async (db) =>
      ((await recordLoop?.(db)) ?? true)
        ? post(db, { kind: 'start', workflowId: id }, temporal ? HANDOVER_MS : 0)
        : null,
    );
    if (message) await temporal?.send(message);
  };
  const steps = stepsAmong(fresh);
  const alone = fresh.filter((prepared) => !steps.has(prepared));
  await atOnce.map(alone, (prepared) =>
    start(prepared.id, async (db) => {
      const isRecorded = await record(db, prepared, await settle(db, prepared), taskQueue, alongside);
      return isRecorded && !prepared.awaitsStart;
    }),
  );
  // A loop that was only prepared is started by whoever attaches to it.
  const isFresh = new Set(fresh);
  const attached = loops.filter((prepared) => !isFresh.has(prepared) && !prepared.awaitsStart);
  if (attached.length > 0) for (const id of await idsAwaitingStart(ledger, idsOf(attached))) await start(id);
  if (steps.size > 0) {
    const settled = await settleSteps(ledger, steps);
    await ledger.transaction((db) => recordPlan(db, settled, taskQueue));
  }
  await warnIfNoWorker(connection);
}

async function reachTemporal(
  connection: Connection,
): Promise<{ send(message: Posted): Promise<void>; assertIdIsFree(id: string): Promise<void> }> {
  const [{ sendMessage }, { hasWorkflow }, client, ledger] = await Promise.all([
    import('../lib/temporal/hand-over.js'),
    import('../lib/temporal/client.js'),
    connection.temporal(),
    connection.ledger(),
  ]);
  return {
    send: (message) => sendMessage(ledger, client, connection.settings.taskQueue, message),
    async assertIdIsFree(id) {
      // The ledger is asked again, since another command may have started the same loop meanwhile.
      if (!(await hasWorkflow(client, id)) || (await findLoop(ledger, id))) return;
      const cause = `Temporal still has a workflow "${id}" that the ledger does not know, as after the ledger was deleted.`;
      throw new InputError(`${cause} Choose another id.`);
    },
  };
}

/** The loops that `after` ties together. A plan starts those. */
function stepsAmong(loops: PreparedLoop[]): Set<PreparedLoop> {
  const named = new Set(loops.flatMap(({ spec }) => spec.after ?? []));
  return new Set(loops.filter(({ id, spec }) => spec.after !== undefined || named.has(id)));
}

/**
 * Settling locks the rubric, which each of its loops needs, even to be cancelled. So it is over before thousands of steps
 * are recorded. A step takes up its rubric as that stands when it begins.
 */
async function settleSteps(ledger: Ledger, steps: Set<PreparedLoop>): Promise<Map<PreparedLoop, Registered>> {
  const alike = new Map<string, Registered>();
  const settled = new Map<PreparedLoop, Registered>();
  for (const step of steps) {
    const { task, after, ...common } = step.spec;
    const key = hashOf(common, step.source, step.rubric.version, step.rubricId, step.givenPath, step.lookedAt);
    const first = alike.get(key) ?? (await ledger.transaction((db) => settle(db, step)));
    alike.set(key, first);
    settled.set(step, { ...first, spec: { ...first.spec, task, after } });
  }
  return settled;
}

async function recordPlan(db: Db, settled: Map<PreparedLoop, Registered>, taskQueue: string): Promise<void> {
  const steps = [...settled.keys()];
  const parent = `plan-${hashOf(idsOf(steps)).slice(0, 8)}`;
  if (!(await addWorkflow(db, { id: parent, kind: 'plan', taskQueue }))) return;
  for (const [step, registered] of settled)
    await record(db, { ...step, parent, waitsOn: step.spec.after ?? [] }, registered, taskQueue);
  await holdBack(db, steps);
}

/** With the local stack, refuses loops that this machine has no sandbox for. */
export async function assertCanConfine({ settings, progress }: Connection, loops: { spec: LoopSpec }[]): Promise<void> {
  if (!settings.temporal)
    await assertSandbox(
      loops.map(({ spec }) => spec.sandbox),
      settings.env,
      progress,
    );
}

/** With the local stack, gives loops this shell's variables, once it is clear that they can run here. */
export async function bindToThisMachine(connection: Connection, loops: PreparedLoop[]): Promise<void> {
  const { settings } = connection;
  if (settings.temporal) return;
  await assertCanConfine(connection, loops);
  for (const { spec, rubric } of loops) {
    for (const { kind } of agentsIn(spec, rubric)) {
      const missing = missingCredential(kind, spec.variables ?? settings.env);
      if (missing) {
        throw new InputError(
          `${missing} is not set, and a \`${kind}\` agent needs it. Set it, or choose other agents with --writer and ` +
            '--reviewer, or in countersign.yaml. `countersign demo` needs no key.',
        );
      }
    }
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

/** What only the ledger can say of a new loop: the rubric that applies, and the results that its base holds. */
async function settle(db: Db, prepared: PreparedLoop): Promise<Registered> {
  const registered = await registerRubric(db, prepared);
  const { builtOn, source } = prepared.spec;
  const below = builtOn ?? (await foundationOf(db, { ...prepared, baseKey: baseKey(source) }));
  return { ...registered, spec: { ...registered.spec, builtOn: below } };
}

/** False where another command was first. */
async function record(
  db: Db,
  prepared: PreparedLoop,
  { warning, ...settled }: Registered,
  taskQueue: string,
  alongside?: Alongside,
): Promise<boolean> {
  const place = { taskQueue, baseKey: baseKey(prepared.spec.source), schedule: null };
  if (!(await insertLoop(db, { ...prepared, ...settled, ...place }))) {
    // Another command was first. This throws unless it had the same input.
    await isNew(db, prepared);
    return false;
  }
  const { id, draft } = prepared;
  if (prepared.allowing) await addAllowInAdvance(db, id, prepared.allowing);
  if (draft) await saveWrite(db, id, 1, draft.changes, { ...draft.write, n: 0, notesHad: 0 });
  if (draft) await saveBar(db, id, draft.bar);
  if (draft?.given.loop && draft.round) await passOnNotes(db, draft.given.loop, draft.round, id);
  if (prepared.earlierReview)
    await keepUnfinished(db, { loopId: id, draft: 'posted', version: '' }, prepared.earlierReview);
  const from = prepared.spec.continues ?? prepared.spec.contract.given?.loop;
  if (from !== undefined) await inheritFailures(db, from, prepared);
  await alongside?.(db);
  for (const text of prepared.warnings) await warn(db, id, text);
  if (warning) await warn(db, id, warning, settled.spec.rubricFile?.path);
  return true;
}
