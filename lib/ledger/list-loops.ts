import type { Delay } from '../common/delay.js';
import type { StepName } from '../loop/decide.js';
import type { Status } from '../loop/status.js';
import type { LoopSummary } from '../views/loop.js';
import type { Db } from './ledger.js';

export interface LoopFilter {
  ids?: string[];
  status?: Status;
  /** Only loops that wait for a person. */
  needsPerson?: boolean;
  /** Only the open loops of one rubric. */
  rubricId?: string;
  /** Only delivered commits, and none that a landing or a plan made for itself. */
  isLandable?: boolean;
  /** Words that must each be found in the id, the task or the repository. */
  search?: string;
  /** Those that need a person come first. Within that, and otherwise, the newest do. */
  inboxOrder?: boolean;
  limit?: number;
  offset?: number;
}

type SummaryRow = Omit<LoopSummary, 'step' | 'waitingFor' | 'createdAt' | 'updatedAt'> & {
  step: StepName | null;
  stepRound: number;
  stepSince: Date;
  stepAction: string | null;
  delay: Delay | null;
  delaySince: Date;
  createdAt: Date;
  updatedAt: Date;
};

const SEARCHED = `concat_ws(' ', id, title, task, source)`;

export async function listLoops(db: Db, filter: LoopFilter): Promise<LoopSummary[]> {
  const order = `ORDER BY ${filter.inboxOrder ? 'needs_person DESC,' : ''} created_at DESC, id`;
  const rows = await db.query<SummaryRow>(
    `SELECT id, title, status, reason, open, detail, step, step_round AS "stepRound", step_since AS "stepSince", round,
            step_action AS "stepAction", max_rounds AS "maxRounds", source, result_round AS "resultRound", branch, commit,
            continues,
            (SELECT id FROM loops WHERE continues = page.id ORDER BY created_at DESC LIMIT 1) AS "continuedBy",
            created_at AS "createdAt", updated_at AS "updatedAt",
            CASE WHEN status <> 'running' THEN NULL WHEN waits_on IS NOT NULL THEN 'after' WHEN awaits_start THEN 'start'
                 WHEN step IS NULL THEN 'worker' ELSE waiting_for END AS delay,
            CASE WHEN step IS NULL THEN updated_at ELSE waiting_since END AS "delaySince",
            (SELECT CASE WHEN count(*) = count(cost_usd) THEN coalesce(sum(cost_usd), 0)::float END
             FROM calls WHERE loop_id = page.id) AS "costUsd"
     FROM (SELECT * FROM loops
           WHERE ($1::text[] IS NULL OR id = ANY($1)) AND ($2::text IS NULL OR status = $2) AND (NOT $3 OR needs_person)
             AND ($4::uuid IS NULL OR (rubric_id = $4 AND open))
             AND ($5::text[] IS NULL OR ${SEARCHED} ILIKE ALL($5))
             AND (NOT $8 OR (commit IS NOT NULL AND repairs IS NULL))
           ${order} LIMIT $6 OFFSET $7) page
     ${order}`,
    [
      filter.ids,
      filter.status,
      filter.needsPerson ?? false,
      filter.rubricId,
      patternsOf(filter.search),
      filter.limit,
      filter.offset,
      filter.isLandable ?? false,
    ],
  );
  return rows.map(({ step, stepRound, stepSince, stepAction, delay, delaySince, createdAt, updatedAt, ...rest }) => ({
    ...rest,
    step:
      step && delay !== 'worker'
        ? { name: step, round: stepRound, since: stepSince.toISOString(), action: stepAction }
        : null,
    waitingFor: delay && { what: delay, since: delaySince.toISOString() },
    createdAt: createdAt.toISOString(),
    updatedAt: updatedAt.toISOString(),
  }));
}

export function countLoops(
  db: Db,
  search?: string,
): Promise<{ status: Status; needsPerson: boolean; count: number }[]> {
  const sql = `SELECT status, needs_person AS "needsPerson", count(*)::int AS count FROM loops
               WHERE $1::text[] IS NULL OR ${SEARCHED} ILIKE ALL($1) GROUP BY 1, 2`;
  return db.query(sql, [patternsOf(search)]);
}

function patternsOf(search = ''): string[] | null {
  const words = search.match(/[^\s\0]+/g);
  return words && words.map((word) => `%${word.replace(/[\\%_]/g, '\\$&')}%`);
}
