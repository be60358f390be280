import type { Judge } from '../loop/summary.js';
import { type Baseline, type Baselines, fromFirstRelease } from '../verdicts/baseline.js';
import type { EvidenceFile, GateVerdict, Verdicts } from '../verdicts/verdict.js';
import { draftOf } from './drafts.js';
import { type Db, json } from './ledger.js';

/** What a verdict is about. */
export interface Judged {
  loopId: string;
  draft: string;
  version: string;
}

const RETRIES = `FROM acts WHERE loop_id = $1 AND kind = 'retry' AND accepted AND target = $2`;
/** How often a person has had this draft judged again. */
const RETRY = `(SELECT count(*) ${RETRIES})`;
/** A gate that has passed is never repeated, so it counts only the retries that were its own. */
const GATE_RETRY = `(SELECT count(*) ${RETRIES} AND change->>'kind' = 'gate-retried')`;

const keyOf = ({ loopId, draft, version }: Judged): string[] => [loopId, draft, version];

export async function verdictsOf(db: Db, judged: Judged): Promise<Verdicts> {
  const rows = await db.query<{ judge: Judge; verdict: unknown }>(
    `SELECT judge, verdict FROM verdicts
     WHERE loop_id = $1 AND draft = $2 AND version = $3 AND retry = CASE judge WHEN 'gate' THEN ${GATE_RETRY} ELSE ${RETRY} END`,
    keyOf(judged),
  );
  return Object.fromEntries(rows.map(({ judge, verdict }) => [judge, verdict]));
}

export async function retriesOf(db: Db, { loopId, draft }: Judged): Promise<number> {
  return (await db.query<{ n: number }>(`SELECT ${RETRY}::int AS n`, [loopId, draft]))[0]?.n ?? 0;
}

/** False where a verdict was already stored, which then stands. */
export async function saveVerdict<J extends Judge>(
  db: Db,
  judged: Judged,
  judge: J,
  verdict: NonNullable<Verdicts[J]>,
  base?: { baselines: Baselines; shareKey: string | null },
): Promise<boolean> {
  const rows = await db.query(
    `INSERT INTO verdicts (loop_id, draft, version, judge, retry, verdict, tests_run, share_key)
     VALUES ($1, $2, $3, $4::text, CASE WHEN $4::text = 'gate' THEN ${GATE_RETRY} ELSE ${RETRY} END, $5, $6, $7)
     ON CONFLICT DO NOTHING RETURNING judge`,
    [...keyOf(judged), judge, json(verdict), base && json(base.baselines), base?.shareKey],
  );
  return rows.length > 0;
}

export async function baselinesOf(db: Db, base: Judged): Promise<Baselines> {
  const [row] = await db.query<{ tests_run: StoredBaselines }>(
    `SELECT tests_run FROM verdicts WHERE loop_id = $1 AND draft = $2 AND version = $3 AND judge = 'gate'`,
    keyOf(base),
  );
  if (!row) throw new Error('The ledger has no checks of the base under this rubric version.');
  return readBaselines(row.tests_run);
}

type StoredBaselines = Record<string, Baseline | string[]>;

function readBaselines(stored: StoredBaselines): Baselines {
  const entries = Object.entries(stored).map(([name, one]) => [name, Array.isArray(one) ? fromFirstRelease(one) : one]);
  return Object.fromEntries(entries) as Baselines;
}

export interface SharedGate {
  loopId: string;
  verdict: GateVerdict;
  baselines: Baselines;
}

/**
 * Another loop's checks of the same base, where the two loops run side by side. An older result is not taken:
 * a check may depend on the world outside, so a loop that may end on it takes none from before its own start.
 * The loops of one landing count as begun with it.
 */
export async function sharedBaseGate(
  db: Db,
  loopId: string,
  shareKey: string,
  mustBeFresh: boolean,
): Promise<SharedGate | null> {
  const [row] = await db.query<SharedGate>(
    `SELECT loop_id AS "loopId", verdict, tests_run AS baselines FROM verdicts v JOIN loops l ON l.id = v.loop_id
     JOIN loops own ON own.id = $1 LEFT JOIN parents p ON p.id = own.parent AND p.kind = 'landing'
     WHERE share_key = $2 AND v.created_at > coalesce(p.created_at, own.created_at)
           - CASE WHEN l.status = 'running' AND NOT $3 THEN interval '10 minutes' ELSE interval '0' END
     ORDER BY v.created_at DESC LIMIT 1`,
    [loopId, shareKey, mustBeFresh],
  );
  return row ?? null;
}

export async function saveEvidence(db: Db, judged: Judged, files: EvidenceFile[]): Promise<void> {
  for (const { name, mediaType, content } of files) {
    const sql = `INSERT INTO evidence (loop_id, draft, version, retry, name, media_type, content)
                 VALUES ($1, $2, $3, ${RETRY}, $4, $5, $6) ON CONFLICT DO NOTHING`;
    await db.query(sql, [...keyOf(judged), name, mediaType, content]);
  }
}

/** All of a draft's evidence, or the file of one name. */
export async function evidenceOf(db: Db, judged: Judged, name: string | null = null): Promise<EvidenceFile[]> {
  const files = await db.query<EvidenceFile>(
    `SELECT name, media_type AS "mediaType", content FROM evidence
     WHERE loop_id = $1 AND draft = $2 AND version = $3 AND retry = ${RETRY} AND ($4::text IS NULL OR name = $4)`,
    [...keyOf(judged), name],
  );
  return files.toSorted((a, b) => a.name.localeCompare(b.name, 'en', { numeric: true }));
}

export async function verdictsOfRound(db: Db, loopId: string, round: number, version: string): Promise<Verdicts> {
  return verdictsOf(db, { loopId, ...(await draftOf(db, loopId, round, version)) });
}
