import { activityInfo, ApplicationFailure } from '@temporalio/activity';
import { messageOf } from '../lib/common/errors.js';
import type { Ledger } from '../lib/ledger/ledger.js';
import { findLoop, insertLoop } from '../lib/ledger/loops.js';
import { addAllowInAdvance } from '../lib/ledger/notes.js';
import { addWebhook, post } from '../lib/ledger/outbox.js';
import { busyLoopOf, type Fired, type ScheduleRecord, schedulesNamed } from '../lib/ledger/schedules.js';
import { readAgain } from '../lib/rubric/load.js';
import { observe } from '../lib/rubric/observe.js';
import type { Source } from '../lib/spec/spec.js';
import { failedFiringBody } from '../lib/views/webhook.js';
import { resolveCommit } from '../lib/workspace/git/repository.js';
import { assertReachable, baseKey } from '../lib/workspace/git/store.js';
import { FIRING_ATTEMPTS } from '../workflows/loop/names.js';
import { type Services, withOwnVariables } from './services.js';

/** Makes a loop from a schedule's plan in the ledger, on the commit that its branch has now. */
export async function fireSchedule(services: Services, { name, atMs }: { name: string; atMs: number }): Promise<Fired> {
  const { ledger } = services;
  const [schedule] = await schedulesNamed(ledger, name);
  if (!schedule) throw ApplicationFailure.nonRetryable('The ledger has no such schedule.');
  const id = `${name}-${timestampOf(atMs)}`;
  try {
    return await withOwnVariables(services, schedule.plan.spec, () => fire(ledger, schedule, id));
  } catch (error) {
    const isFinal =
      (error instanceof ApplicationFailure && error.nonRetryable) || activityInfo().attempt >= FIRING_ATTEMPTS;
    const url = schedule.plan.spec.notify;
    if (isFinal && url)
      await ledger.transaction((db) =>
        addWebhook(db, schedule.plan.taskQueue, {
          loopId: null,
          url,
          body: failedFiringBody(id, name, messageOf(error)),
        }),
      );
    throw error;
  }
}

/** In UTC, as in `20250131-030000`. */
function timestampOf(atMs: number): string {
  const toTheSecond = new Date(atMs).toISOString().slice(0, 19);
  return toTheSecond.replace(/[-:]/g, '').replace('T', '-');
}

async function fire(ledger: Ledger, schedule: ScheduleRecord, id: string): Promise<Fired> {
  const { name } = schedule;
  if (await findLoop(ledger, id)) return { started: id };
  const busy = await busyLoopOf(ledger, name);
  if (busy) return { skippedFor: busy };

  const { ref, spec, allowing, ...plan } = schedule.plan;
  const source = await atTipOf(spec.source, ref);
  // Nothing watches a rubric between two firings.
  const reading = await readAgain(spec.rubricFile);
  await ledger.transaction(async (db) => {
    if (reading) await observe(db, reading);
    const loop = { ...plan, id, inputHash: id, spec: { ...spec, source }, baseKey: baseKey(source), schedule: name };
    if (!(await insertLoop(db, loop))) return;
    if (allowing) await addAllowInAdvance(db, id, allowing);
    await post(db, { kind: 'start', workflowId: id });
  });
  return { started: id };
}

async function atTipOf(source: Source, ref: string): Promise<Source> {
  if (source.kind !== 'repo') return source;
  assertReachable(source);
  const commit = await resolveCommit(source, ref).catch((error: unknown) => {
    // A remote may be down for a moment, but a local branch that is gone stays gone.
    const isRemote = source.host === null;
    throw isRemote ? error : ApplicationFailure.nonRetryable(messageOf(error));
  });
  return { ...source, commit };
}
