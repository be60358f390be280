import { ApplicationFailure } from '@temporalio/activity';
import { addEvent } from '../lib/ledger/events.js';
import { findLoop, insertLoop } from '../lib/ledger/loops.js';
import { post } from '../lib/ledger/outbox.js';
import { busyLoopOf, schedulesNamed } from '../lib/ledger/schedules.js';
import { resolveCommit } from '../lib/workspace/repository.js';
import { baseKey } from '../lib/workspace/store.js';
import type { Services } from './services.js';

/** Makes a loop from a schedule's plan in the ledger, on the commit that its branch has now. */
export async function fireSchedule(
  { ledger }: Services,
  { name, atMs }: { name: string; atMs: number },
): Promise<{ started: string } | { skippedFor: string }> {
  const [schedule] = await schedulesNamed(ledger, name);
  if (!schedule) throw ApplicationFailure.nonRetryable('The ledger has no such schedule.');
  const id = `${name}-${new Date(atMs).toISOString().slice(0, 19).replace(/[-:]/g, '').replace('T', '-')}`;
  if (await findLoop(ledger, id)) return { started: id };
  const busy = await busyLoopOf(ledger, name);
  if (busy) return { skippedFor: busy };

  const { ref, spec, ...plan } = schedule.plan;
  const source =
    spec.source.kind === 'repo' ? { ...spec.source, commit: await resolveCommit(spec.source, ref) } : spec.source;
  await ledger.transaction(async (db) => {
    const loop = { ...plan, id, inputHash: id, spec: { ...spec, source }, baseKey: baseKey(source), schedule: name };
    if (!(await insertLoop(db, loop))) return;
    await addEvent(db, id, { kind: 'started' });
    await post(db, [{ kind: 'start', loopId: id }]);
  });
  return { started: id };
}
