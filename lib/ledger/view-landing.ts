import { sql } from 'kysely';
import { needsPerson } from '../../workflows/loop/status.js';
import { groupedBy } from '../common/lists.js';
import { some, withoutPasswords } from '../common/text.js';
import type { Landing, LandingEntry } from '../views/landing.js';
import { standingOf } from '../views/wording.js';
import type { LandingRecord } from './landings.js';
import { anyOf, type Db, FALSE, idsOf } from './ledger.js';
import { openChildrenOf, openRepairsOf } from './relatives.js';

// A landing as people and scripts see it, from the ledger alone.

/** `target` and each result's `landed` are null, since only git can tell. */
export async function viewLanding(db: Db, record: LandingRecord): Promise<Landing> {
  const { id, spec, status, head, landed, left, gateRuns, warnings } = record;
  const results = await entriesOf(db, record);
  const hasBranch = status === 'done' && landed.length > 0;
  return {
    id,
    ...(status === 'running' || status === 'finishing' ? await progressOf(db, record) : { status, detail: null }),
    source: withoutPasswords(spec.repository.location),
    createdAt: record.createdAt.toISOString(),
    onto: spec.onto,
    tip: spec.tip,
    branch: hasBranch ? spec.branch : null,
    commit: hasBranch ? head : null,
    landed: idsOf(landed),
    left,
    repairs: landed.filter((one) => one.judgedBy !== one.id).map((one) => ({ id: one.id, by: one.judgedBy })),
    updated: spec.update && spec.entries.length > 0 ? record.movedTarget : null,
    results,
    target: null,
    gateRuns,
    warnings: [...warnings, ...results.flatMap(overriddenRepairIn)],
  };
}

/** Which repair stands for a result is settled only as it lands, and one may be shipped meanwhile. */
function overriddenRepairIn({ id, state, repair }: LandingEntry): string[] {
  if (state !== 'landed' || repair?.status !== 'overridden') return [];
  return [`Overridden, and not approved: ${repair.id}, the repair of ${id}. With that, the landing fails \`verify\`.`];
}

async function entriesOf(db: Db, { id, spec: { entries }, landed, left }: LandingRecord): Promise<LandingEntry[]> {
  const loops = await db
    .selectFrom('loops')
    .select(['id', 'title', 'status', 'reason', 'repairs', 'parent'])
    .where((eb) => eb('id', '=', anyOf(entries)).or('repairs', '=', anyOf(entries)))
    .orderBy('createdAt')
    .execute();
  // A repair may be that of an earlier landing, whose trial says what it was for.
  const failed = await db
    .selectFrom('trials')
    .select(['landingId', 'loops', 'why'])
    .where('landingId', '=', anyOf([id, ...loops.flatMap(({ parent }) => parent ?? [])]))
    .where('passed', '=', FALSE)
    .orderBy(sql`cardinality(loops)`)
    .execute();
  const [landedById, leftById, loopsById] = [byId(landed), byId(left), byId(loops)];
  const repairsOf = groupedBy(loops, ({ repairs }) => repairs ?? '');
  return entries.map((loop): LandingEntry => {
    const [taken, out] = [landedById.get(loop), leftById.get(loop)];
    const whyIn = (landing: string | null): string | null =>
      failed.find((trial) => trial.landingId === landing && trial.loops.includes(loop))?.why ?? null;
    const repairs = repairsOf.get(loop) ?? [];
    const repair = taken
      ? repairs.find((one) => one.id === taken.judgedBy)
      : repairs.findLast((one) =>
          out ? one.parent === id || out.reason.includes(one.id) : whyIn(id) && one.status !== 'cancelled',
        );
    return {
      id: loop,
      title: loopsById.get(loop)?.title ?? '',
      state: taken ? 'landed' : out ? 'left' : 'queued',
      landed: null,
      // The stored reason says how the repair stood then, which may no longer hold.
      reason:
        (repair && !out?.reason.startsWith('Its repair') ? (whyIn(repair.parent) ?? whyIn(id)) : null) ??
        out?.reason ??
        null,
      repair: repair ? { id: repair.id, status: repair.status, reason: repair.reason } : null,
    };
  });
}

function byId<T extends { id: string }>(all: T[]): Map<string, T> {
  return new Map(all.map((one) => [one.id, one]));
}

async function progressOf(db: Db, { id, queue }: LandingRecord): Promise<Pick<Landing, 'status' | 'detail'>> {
  const children = await openChildrenOf(db, id);
  const trial = await db
    .selectFrom('trials')
    .select(['loops', 'gates'])
    .where('landingId', '=', id)
    .where('passed', 'is', null)
    .executeTakeFirst();
  const stuck = children.find((child) => trial?.gates.includes(child.id) && needsPerson(child));
  if (stuck) return { status: 'waiting', detail: `Its gate ${standingOf(stuck)}` };
  if (trial) return { status: 'running', detail: `running the gate on ${some(trial.loops)}` };
  const [repair] = queue[0] ? await openRepairsOf(db, queue[0]) : [];
  if (repair?.reason === 'rubric') return { status: 'waiting', detail: `Its repair ${standingOf(repair)}` };
  return { status: 'running', detail: repair ? `repairing ${queue[0]} in the loop ${repair.id}` : null };
}
