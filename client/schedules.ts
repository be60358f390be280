import {
  type Client,
  ScheduleAlreadyRunning,
  type ScheduleDescription,
  ScheduleNotFoundError,
  WorkflowFailedError,
} from '@temporalio/client';
import { InputError, messageOf } from '../lib/common/errors.js';
import { firstLine } from '../lib/common/text.js';
import {
  deleteSchedule,
  type Fired,
  insertSchedule,
  type ScheduleRecord,
  schedulesNamed,
} from '../lib/ledger/schedules.js';
import { parseStartOptions } from '../lib/spec/options.js';
import type { StartOptions } from '../lib/spec/spec.js';
import { unreachable } from '../lib/temporal/client.js';
import { userGit } from '../lib/workspace/git/repository.js';
import { SCHEDULE_WORKFLOW } from '../workflows/loop/names.js';
import type { Connection } from './connection.js';
import { allowInAdvance } from './lowering.js';
import { Preparer } from './prepare.js';
import { registerRubric } from './register-rubric.js';
import { warnIfNoWorker } from './stack.js';
import { bindToThisMachine } from './start.js';

export interface Schedule {
  name: string;
  cron: string;
  title: string;
  source: string;
  /** The branch whose commit each firing takes. */
  ref: string;
  /** Null where it is paused, or Temporal does not have it. */
  nextAt: string | null;
  last: Firing | null;
}

export interface Firing {
  at: string;
  /** `unknown` where Temporal no longer has it. */
  outcome: 'pending' | 'started' | 'skipped' | 'failed' | 'unknown';
  /** The loop that it started or was skipped for, or why it failed. */
  detail: string | null;
}

/** Temporal keeps the timetable. The task and its options are only in the ledger. */
export async function addSchedule(
  connection: Connection,
  name: string,
  cron: string,
  input: StartOptions,
): Promise<Schedule> {
  if (!/^\w[\w-]{0,79}$/.test(name))
    throw new InputError('The name of a schedule is up to 80 letters, digits, "_" and "-".');
  const options = parseStartOptions(input);
  if (options.id !== undefined) throw new InputError('A schedule names its loops itself. Leave --id out.');
  if (options.from !== undefined) throw new InputError('Each firing starts from the base. Leave --from out.');
  const prepared = await new Preparer(connection).prepare({
    asked: options,
    cwd: connection.cwd,
    idFrom: 'chance',
    purpose: 'run',
  });
  const { spec, source } = prepared;
  if (spec.branch?.includes('{id}') === false)
    throw new InputError(`Each firing needs a branch of its own, so put {id} in the name "${spec.branch}".`);
  if (spec.source.kind !== 'repo') throw new InputError('A schedule works on a repository, not on a --document.');
  await bindToThisMachine(connection, [prepared]);
  // HEAD of a checkout moves with every `git switch`, so the schedule keeps to the branch that it is on now.
  const branch =
    spec.source.host === null
      ? ''
      : await userGit(spec.source.location, ['symbolic-ref', '-q', '--short', 'HEAD'], [1]);
  const ref = prepared.base === 'HEAD' && branch ? branch : prepared.base;

  await connection.refreshStack();
  const [ledger, client] = await Promise.all([connection.ledger(), connection.temporal()]);
  const { taskQueue } = connection.settings;
  const taken = new InputError(`There is already a schedule "${name}". Remove it first.`);
  const allowing = await allowInAdvance(connection, { ...prepared, id: name });
  const record = await ledger.transaction(async (db) => {
    const { warning: _warning, ...registered } = await registerRubric(db, prepared);
    const made = { name, cron, plan: { ...registered, source, ref, taskQueue, allowing } };
    if (!(await insertSchedule(db, made))) throw taken;
    return made;
  });
  try {
    await client.schedule.create({
      scheduleId: name,
      spec: { cronExpressions: [cron] },
      // A firing missed while the machine slept is made up for within a day, and no later.
      policies: { overlap: 'SKIP', catchupWindow: '1d' },
      action: {
        type: 'startWorkflow',
        workflowType: SCHEDULE_WORKFLOW,
        workflowId: `schedule:${name}`,
        taskQueue,
        args: [{ name }],
      },
    });
  } catch (error) {
    await deleteSchedule(ledger, name);
    if (error instanceof ScheduleAlreadyRunning) throw taken;
    // The SDK's way to say that the server refused the spec.
    throw error instanceof TypeError ? badCron(cron, error.message) : unreachable(error);
  }
  const schedule = await describe(connection, record);
  if (schedule.nextAt === null) {
    await removeSchedule(connection, name);
    throw badCron(cron, 'that time never comes');
  }
  for (const warning of prepared.warnings) connection.progress(`warning: ${warning}`);
  await warnIfNoWorker(connection);
  return schedule;
}

function badCron(cron: string, why: string): InputError {
  const advice = 'Write minute, hour, day, month and weekday, such as "0 3 * * *".';
  return new InputError(`--cron "${cron}" cannot be used: ${why}. ${advice}`);
}

async function describe(connection: Connection, { name, cron, plan }: ScheduleRecord): Promise<Schedule> {
  const client = await connection.temporal();
  const found = await client.schedule.getHandle(name).describe().catch(unlessMissing);
  const nextAt = found && !found.state.paused ? (found.info.nextActionTimes[0]?.toISOString() ?? null) : null;
  const last = found && (await lastFiring(client, found));
  return { name, cron, title: firstLine(plan.spec.task), source: plan.source, ref: plan.ref, nextAt, last };
}

/** A firing that fails makes no loop, so only this and the webhook tell of it. */
async function lastFiring(client: Client, { info }: ScheduleDescription): Promise<Firing | null> {
  const recent = info.recentActions.at(-1);
  if (!recent) return null;
  const at = recent.takenAt.toISOString();
  const { workflowId, firstExecutionRunId } = recent.action.workflow;
  const handle = client.workflow.getHandle<() => Promise<Fired>>(workflowId, firstExecutionRunId);
  try {
    if ((await handle.describe()).status.name === 'RUNNING') return { at, outcome: 'pending', detail: null };
    const fired = await handle.result();
    return 'started' in fired
      ? { at, outcome: 'started', detail: fired.started }
      : { at, outcome: 'skipped', detail: fired.skippedFor };
  } catch (error) {
    if (!(error instanceof WorkflowFailedError)) return { at, outcome: 'unknown', detail: null };
    return { at, outcome: 'failed', detail: messageOf(error.cause?.cause ?? error) };
  }
}

function unlessMissing(error: unknown): null {
  if (error instanceof ScheduleNotFoundError) return null;
  throw unreachable(error);
}

export async function listSchedules(connection: Connection): Promise<Schedule[]> {
  const records = await schedulesNamed(await connection.ledger(), null);
  return Promise.all(records.map((record) => describe(connection, record)));
}

/** Loops that it has started go on. */
export async function removeSchedule(connection: Connection, name: string): Promise<void> {
  const ledger = await connection.ledger();
  if ((await schedulesNamed(ledger, name)).length === 0) throw new InputError(`There is no schedule "${name}".`);
  await (await connection.temporal()).schedule.getHandle(name).delete().catch(unlessMissing);
  await deleteSchedule(ledger, name);
}
