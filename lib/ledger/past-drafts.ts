import type { Db } from './ledger.js';

export interface PastDraft {
  loopId: string;
  round: number;
  /** When a judge last spoke on it. */
  judgedAt: Date;
}

/** A review may have taken the file from a commit, and not from the checkout. */
const JUDGED_BY_COMMITTED_COPY = `l.rubric_id IS NULL AND l.spec->>'rubricLabel' <> 'code'
  AND l.source || '/' || (l.spec->'rubricLocation'->>'path') = $3`;

/** The rounds that a rubric has judged, latest first. A landing's are left out: they only put others together. */
export function pastDrafts(db: Db, rubric: { id: string | null; path: string }, limit: number): Promise<PastDraft[]> {
  const sql = `SELECT l.id AS "loopId", d.round, max(v.created_at) AS "judgedAt"
               FROM drafts d JOIN verdicts v USING (loop_id, draft, version) JOIN loops l ON l.id = d.loop_id
               WHERE (l.rubric_id = $1 OR (${JUDGED_BY_COMMITTED_COPY})) AND d.round > 0 AND NOT l.pruned AND l.spec->'merge' IS NULL
               GROUP BY l.id, d.round ORDER BY "judgedAt" DESC, d.round DESC LIMIT $2`;
  return db.query<PastDraft>(sql, [rubric.id, limit, rubric.path]);
}
