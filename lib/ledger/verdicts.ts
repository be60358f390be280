import { type RawBuilder, sql } from 'kysely';
import type { Judge } from '../../workflows/loop/state.js';
import { groupedBy } from '../common/lists.js';
import type { Baselines } from '../judging/verdicts/baseline.js';
import { withDismissals } from '../judging/verdicts/defects.js';
import { type EvidenceFile, type ReviewVerdict, type Verdicts, withStatus } from '../judging/verdicts/verdict.js';
import { oneOf } from '../workspace/draft.js';
import { dismissalsOf } from './dismissals.js';
import { draftOf } from './drafts.js';
import { anyOf, type Db, FALSE, json, NOW, TRUE } from './ledger.js';
import { allowedChangesOf } from './requests.js';

/** What a verdict is about. */
export interface Judged {
  loopId: string;
  draft: string;
  version: string;
}

/** The `retry` of the verdicts that count. A gate that has passed is not asked again with the other judges. */
function retryOf({ loopId, draft }: Omit<Judged, 'version'>, of: 'ofGate' | 'ofOthers'): RawBuilder<number> {
  return sql`coalesce((SELECT ${sql.ref(of)} FROM retries WHERE loop_id = ${loopId} AND draft = ${draft}), 0)`;
}

/** How often a draft's reviewers have been asked again. */
export async function retriesOf(db: Db, judged: Judged): Promise<number> {
  return (await db.selectNoFrom(retryOf(judged, 'ofOthers').as('count')).executeTakeFirstOrThrow()).count;
}

/** Sets a draft's verdicts aside, so that its judges are asked again. */
export async function judgeAgain(
  db: Db,
  loopId: string,
  draft: string,
  { withGate }: { withGate: boolean },
): Promise<void> {
  const ofGate = withGate ? 1 : 0;
  await db
    .insertInto('retries')
    .values({ loopId, draft, ofGate, ofOthers: 1 })
    .onConflict((conflict) =>
      conflict
        .columns(['loopId', 'draft'])
        .doUpdateSet((eb) => ({ ofGate: eb('retries.ofGate', '+', ofGate), ofOthers: eb('retries.ofOthers', '+', 1) })),
    )
    .execute();
}

export async function verdictsOf(db: Db, judged: Judged): Promise<Verdicts> {
  return (await verdictsOfEach(db, judged.loopId, [judged]))[0] ?? {};
}

type OfLoop = Omit<Judged, 'loopId'>;

/** Of several drafts of one loop, with what its owners have since dismissed or allowed. */
export async function verdictsOfEach(db: Db, loopId: string, drafts: OfLoop[]): Promise<Verdicts[]> {
  const all = await afterDismissals(db, loopId, await verdictsAsGiven(db, loopId, drafts));
  const isAllowed = oneOf(all.some(({ gate }) => gate?.guarded) ? await allowedChangesOf(db, loopId) : []);
  return all.map((verdicts) => {
    if (!verdicts.gate?.guarded) return verdicts;
    const { guarded, ...gate } = verdicts.gate;
    const changes = guarded.changes.filter((change) => !isAllowed(change));
    return { ...verdicts, gate: changes.length > 0 ? { ...gate, guarded: { ...guarded, changes } } : gate };
  });
}

export async function afterDismissals(db: Db, loopId: string, all: Verdicts[]): Promise<Verdicts[]> {
  const hasFailed = (review: ReviewVerdict | undefined): review is ReviewVerdict =>
    review !== undefined && withStatus(review, 'FAIL').length > 0;
  if (!all.some(({ review }) => hasFailed(review))) return all;
  const dismissed = new Map((await dismissalsOf(db, loopId)).map(({ id, by, note }) => [id, { by, note }]));
  return all.map((one) => (hasFailed(one.review) ? { ...one, review: withDismissals(one.review, dismissed) } : one));
}

export async function verdictsAsGiven(db: Db, loopId: string, drafts: OfLoop[]): Promise<Verdicts[]> {
  const rows = await db
    .selectFrom('verdicts as v')
    .leftJoin('retries as r', (join) => join.onRef('r.loopId', '=', 'v.loopId').onRef('r.draft', '=', 'v.draft'))
    .select(['v.draft', 'version', 'judge', 'verdict', 'isOutdated'])
    .where('v.loopId', '=', loopId)
    .where('v.draft', '=', anyOf(drafts.map(({ draft }) => draft)))
    .where('retry', '=', sql<number>`coalesce(CASE judge WHEN 'gate' THEN of_gate ELSE of_others END, 0)`)
    .execute();
  const byDraft = groupedBy(rows, ({ draft, version }) => `${draft} ${version}`);
  return drafts.map(({ draft, version }) =>
    Object.fromEntries(
      (byDraft.get(`${draft} ${version}`) ?? []).map(({ judge, verdict, isOutdated }) => [
        judge,
        isOutdated ? { ...verdict, isOutdated } : verdict,
      ]),
    ),
  );
}

/** The newest review of the last of these drafts that has one. */
export async function lastReviewOf(
  db: Db,
  loopId: string,
  drafts: string[],
): Promise<{ draft: string; review: ReviewVerdict } | undefined> {
  const rows = await db
    .selectFrom('verdicts')
    .select(['draft', 'verdict'])
    .where((eb) => eb.and({ loopId, judge: 'review' }))
    .orderBy('createdAt')
    .execute();
  const draft = drafts.findLast((one) => rows.some((row) => row.draft === one));
  const last = rows.findLast((row) => row.draft === draft);
  return last && { draft: last.draft, review: last.verdict as ReviewVerdict };
}

export async function verdictsOfRound(db: Db, loopId: string, round: number, version: string): Promise<Verdicts> {
  return verdictsOf(db, { loopId, ...(await draftOf(db, loopId, round, version)) });
}

/** False where a verdict was already stored, which then stands unless it is outdated. */
export async function saveVerdict<J extends Judge>(
  db: Db,
  judged: Judged,
  judge: J,
  verdict: NonNullable<Verdicts[J]>,
  base?: { baselines: Baselines; shareKey: string | null },
): Promise<boolean> {
  const { loopId, draft, version } = judged;
  const said = {
    verdict: json(verdict),
    testsRun: base ? json(base.baselines) : null,
    shareKey: base?.shareKey ?? null,
  };
  const saved = await db
    .insertInto('verdicts')
    .values({
      loopId,
      draft,
      version,
      judge,
      retry: retryOf(judged, judge === 'gate' ? 'ofGate' : 'ofOthers'),
      ...said,
    })
    .onConflict((conflict) =>
      conflict
        .columns(['loopId', 'draft', 'version', 'judge', 'retry'])
        .doUpdateSet({ ...said, isOutdated: false, createdAt: NOW })
        .where('verdicts.isOutdated', '=', TRUE),
    )
    .returning('judge')
    .executeTakeFirst();
  return saved !== undefined;
}

/** The drafts that a reviewer has spoken on. */
export function reviewedDrafts(db: Db, loopId: string): Promise<Judged[]> {
  return db
    .selectFrom('verdicts')
    .distinct()
    .select(['loopId', 'draft', 'version'])
    .where('loopId', '=', loopId)
    .where('judge', 'in', ['review', 'policy'])
    .execute();
}

export async function baselinesOf(db: Db, { loopId, draft, version }: Judged): Promise<Baselines> {
  const row = await db
    .selectFrom('verdicts')
    .select('testsRun')
    .where((eb) => eb.and({ loopId, draft, version, judge: 'gate', isOutdated: false }))
    .executeTakeFirst();
  if (!row?.testsRun) throw new Error('The ledger has no checks of the base under this rubric version.');
  return row.testsRun;
}

export async function saveEvidence(db: Db, judged: Judged, files: EvidenceFile[]): Promise<void> {
  const { loopId, draft, version } = judged;
  for (const { name, mediaType, content } of files) {
    await db
      .insertInto('evidence')
      .values({ loopId, draft, version, retry: retryOf(judged, 'ofOthers'), name, mediaType, content })
      .onConflict((conflict) => conflict.doNothing())
      .execute();
  }
}

/** All of a draft's evidence, or the file of one name. */
export async function evidenceOf(db: Db, judged: Judged, name: string | null = null): Promise<EvidenceFile[]> {
  const { loopId, draft, version } = judged;
  const files = await db
    .selectFrom('evidence')
    .select(['name', 'mediaType', 'content'])
    .where((eb) => eb.and({ loopId, draft, version, name: name ?? undefined }))
    .where('retry', '=', retryOf(judged, 'ofOthers'))
    .execute();
  return files.toSorted((a, b) => a.name.localeCompare(b.name, 'en', { numeric: true }));
}

export interface PastDraft {
  loopId: string;
  round: number;
  /** When a judge last spoke on it. */
  judgedAt: Date;
}

/** The rounds that a rubric has judged, latest first. A landing's are left out: they only put others together. */
export function pastDrafts(db: Db, rubric: { id: string | null; path: string }, limit: number): Promise<PastDraft[]> {
  // A review may have taken the file from a commit, and not from the checkout.
  const hadCommittedCopy = sql<boolean>`(l.rubric_id IS NULL AND l.spec->>'rubricLabel' <> 'code'
    AND l.source || '/' || (l.spec->'rubricLocation'->>'path') = ${rubric.path})`;
  return db
    .selectFrom('drafts as d')
    .innerJoin('verdicts as v', (join) =>
      join.onRef('v.loopId', '=', 'd.loopId').onRef('v.draft', '=', 'd.draft').onRef('v.version', '=', 'd.version'),
    )
    .innerJoin('loops as l', 'l.id', 'd.loopId')
    .select(({ fn }) => ['d.loopId', 'd.round', fn.max('v.createdAt').as('judgedAt')])
    .where((eb) => eb('l.rubricId', '=', rubric.id).or(hadCommittedCopy))
    .where('d.round', '>', 0)
    .where('pruned', '=', FALSE)
    .where('repairs', 'is', null)
    .where(sql`l.spec->'contract'->>'judges'`, '=', 'all')
    .groupBy(['d.loopId', 'd.round'])
    .orderBy('judgedAt', 'desc')
    .orderBy('d.round', 'desc')
    .limit(limit)
    .execute();
}
