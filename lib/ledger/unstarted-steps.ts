import { sql } from 'kysely';
import { isAtRest, isDone, type LoopStatus, statusOf } from '../../workflows/loop/status.js';
import { groupedBy } from '../common/lists.js';
import { some } from '../common/text.js';
import { depthsOf } from '../spec/order.js';
import { whyStepWaits } from '../views/wording.js';
import { anyOf, type Db, idsOf, json, TRUE } from './ledger.js';
import { noSuchLoop } from './loops.js';

// How the steps that a plan holds back stand. One loop's end can change thousands, so nothing here asks once for each.

const STUCK_SHOWN = 10;

type Before = LoopStatus & { id: string; waitsOn: string[] | null };

interface UnstartedStep extends LoopStatus {
  id: string;
  parent: string;
  notify: string | null;
  prUrl: string | null;
  detail: string | null;
  isReady: boolean;
  hasNewStatus: boolean;
}

/** Brings those of these steps that are still held back in line with the loops before them. Call it in a transaction. */
export async function restateSteps(db: Db, ids: string[]): Promise<UnstartedStep[]> {
  // Locked first, so that of two loops which end at once, the later sees both ends.
  const steps = await db
    .selectFrom('loops')
    .select(['id', 'waitsOn', 'parent', 'notify', 'prUrl', 'status', 'reason'])
    .where('id', '=', anyOf(ids))
    .where('open', '=', TRUE)
    .where('waitsOn', 'is not', null)
    .where('parent', 'is not', null)
    .$narrowType<{ waitsOn: string[]; parent: string }>()
    .orderBy('id')
    .forNoKeyUpdate()
    .execute();
  if (steps.length === 0) return [];

  const latestOf = await latestOfEach(db, [...new Set(steps.flatMap(({ waitsOn }) => waitsOn))]);
  const depths = depthsOf(steps.map(({ id, waitsOn }) => ({ id, after: waitsOn })));
  const restated: UnstartedStep[] = [];
  for (const { waitsOn, ...step } of steps.toSorted((a, b) => (depths.get(a.id) ?? 0) - (depths.get(b.id) ?? 0))) {
    const before = waitsOn.map((id) => latestOf.get(id) ?? noSuchLoop(id));
    const stuck = before.filter((loop) => !isDone(loop) && isAtRest(loop));
    const next = statusOf({ kind: stuck.length > 0 ? 'step-blocked' : 'working' });
    const hasNewStatus = next.status !== step.status || next.reason !== step.reason;
    restated.push({ ...step, ...next, detail: whyBlocked(stuck), isReady: before.every(isDone), hasNewStatus });
    if (latestOf.get(step.id)?.id === step.id) latestOf.set(step.id, { id: step.id, waitsOn, ...next });
  }
  await save(db, restated);
  return restated;
}

function whyBlocked(stuck: Before[]): string | null {
  const reasons = stuck.slice(0, STUCK_SHOWN).map(whyStepWaits);
  if (stuck.length > STUCK_SHOWN) reasons.push(`It also waits for ${some(idsOf(stuck.slice(STUCK_SHOWN)))}.`);
  return reasons.join('\n') || null;
}

/** By each of these ids: that loop or, where it was continued, the latest of its chain. */
async function latestOfEach(db: Db, roots: string[]): Promise<Map<string, Before>> {
  const loops = await db
    .selectFrom('loops')
    .select(['id', 'root', 'status', 'reason', 'open', 'waitsOn'])
    .where((eb) => eb('id', '=', anyOf(roots)).or('root', '=', anyOf(roots)))
    .orderBy(sql`root IS NOT NULL`)
    .orderBy('createdAt')
    .orderBy('id')
    .execute();
  return new Map(loops.map(({ root, ...loop }) => [root ?? loop.id, loop]));
}

async function save(db: Db, steps: UnstartedStep[]): Promise<void> {
  const rows = sql<object>`json_to_recordset(${json(steps)})`.as<'next'>(
    sql`next(id text, status text, reason text, detail text, "isReady" boolean, "hasNewStatus" boolean)`,
  );
  await db
    .updateTable('loops')
    .from(rows)
    .set({
      status: sql`next.status`,
      reason: sql`next.reason`,
      detail: sql`next.detail`,
      isReady: sql`"isReady"`,
      updatedAt: sql`CASE WHEN "hasNewStatus" THEN now() ELSE updated_at END`,
    })
    .where(sql<boolean>`loops.id = next.id`)
    .where(sql<boolean>`("hasNewStatus" OR (loops.detail, is_ready) IS DISTINCT FROM (next.detail, "isReady"))`)
    .execute();
}

/** The steps that are held back for these, at any remove. */
export async function stepsBehind(db: Db, ids: string[]): Promise<string[]> {
  const waits = await db
    .selectFrom('loops')
    .select(['id', sql<string>`unnest(waits_on)`.as('before')])
    .where('open', '=', TRUE)
    .where('waitsOn', 'is not', null)
    .execute();
  const nextOf = groupedBy(waits, ({ before }) => before);
  const behind = new Set(ids.flatMap((id) => idsOf(nextOf.get(id) ?? [])));
  // The loop also visits the steps that it adds.
  for (const id of behind) for (const next of nextOf.get(id) ?? []) behind.add(next.id);
  return [...behind];
}
