import { firstLine } from '../common/text.js';
import type { StepName } from '../loop/decide.js';
import { CURRENT_RULES, hasMoved, type Hold, type RubricStanding, type Transition } from '../loop/state.js';
import { followsRubric, type LoopStatus, type Reason } from '../loop/status.js';
import { RELEASE } from '../package.js';
import type { LoopSpec, SandboxKind } from '../types/options.js';
import type { SplitTask } from '../views/loop.js';
import { type Db, json } from './ledger.js';

export interface NewLoop {
  id: string;
  inputHash: string;
  spec: LoopSpec;
  /** The repository or the document, as it is shown. */
  source: string;
  baseKey: string;
  taskQueue: string;
  schedule: string | null;
  rubricId: string | null;
  rubricVersion: string;
  /** The landing or the plan that starts it. */
  parent?: string | null;
  /** Set while a plan holds it back: the loops that it waits for. */
  waitsOn?: string[] | null;
  /** Set where somebody else is to start its workflow, until that has read it. */
  awaitsStart?: boolean;
}

export interface LoopRecord extends NewLoop, LoopStatus {
  /** The version of the rules, and the release, that it started under. */
  rules: number;
  release: string;
  sandbox: SandboxKind | 'none' | null;
  split: SplitTask[] | null;
  pruned: boolean;
  resultRound: number | null;
  branch: string | null;
  commit: string | null;
  cancelRequested: boolean;
  /** The digests of the variables that its step waits for. Empty once commands have brought them all. */
  lacks: string[] | null;
  /** The step that was last begun, until the loop waits or ends. */
  step: StepName | null;
  /** The rubric as it stands now, which `rubricVersion` follows at the loop's next step. */
  standing: RubricStanding;
  pendingVersion: string | null;
}

/** False where the id is taken. */
export async function insertLoop(db: Db, loop: NewLoop): Promise<boolean> {
  const { spec } = loop;
  const rows = await db.query(
    `INSERT INTO loops (id, input_hash, spec, title, source, base_key, max_rounds, task_queue, schedule, rubric_id,
                        rubric_version, rubric_path, rubric_host, notify, rules, release, continues, parent, waits_on,
                        repairs, batch, task, comes_after, awaits_start, root)
     VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $21,
             $22, $23, $24, (SELECT coalesce(root, id) FROM loops WHERE id = $17))
     ON CONFLICT DO NOTHING RETURNING id`,
    [
      loop.id,
      loop.inputHash,
      json(spec),
      firstLine(spec.task),
      loop.source,
      loop.baseKey,
      spec.maxRounds,
      loop.taskQueue,
      loop.schedule,
      loop.rubricId,
      loop.rubricVersion,
      spec.rubricFile?.path,
      spec.rubricFile?.host,
      spec.notify,
      CURRENT_RULES,
      RELEASE,
      spec.continues,
      loop.parent,
      loop.waitsOn,
      spec.merge?.kind === 'repair' ? spec.merge.of : null,
      spec.batch?.id,
      spec.task,
      spec.after,
      loop.awaitsStart ?? false,
    ],
  );
  return rows.length > 0;
}

export async function findLoop(db: Db, id: string): Promise<LoopRecord | null> {
  const [row] = await db.query<LoopRecord>(
    `SELECT l.id, input_hash AS "inputHash", spec, source, base_key AS "baseKey", task_queue AS "taskQueue", schedule,
            l.rubric_id AS "rubricId", rubric_version AS "rubricVersion", status, reason, open, sandbox, split,
            pruned, step, lacks, rules, release, cancel_requested AS "cancelRequested", parent, waits_on AS "waitsOn",
            awaits_start AS "awaitsStart", result_round AS "resultRound", branch, commit,
            json_build_object('version', coalesce(r.version, rubric_version), 'pending', p.id IS NOT NULL) AS standing,
            p.version AS "pendingVersion"
     FROM loops l LEFT JOIN rubrics r ON r.id = l.rubric_id
     LEFT JOIN proposals p ON p.rubric_id = l.rubric_id AND p.state = 'pending' WHERE l.id = $1`,
    [id],
  );
  return row ?? null;
}

export async function loopOf(db: Db, id: string): Promise<LoopRecord> {
  const loop = await findLoop(db, id);
  if (!loop) throw new Error(`The ledger has no loop ${id}.`);
  return loop;
}

/** What a loop has to take up, where its rubric no longer stands as the loop knows it. */
export function rubricMoveOf(loop: LoopRecord, known: RubricStanding): Transition | null {
  const { standing } = loop;
  return followsRubric(loop) && hasMoved(known, standing) ? { kind: 'rubric', standing } : null;
}

/** Ends the wait of a loop that lacked variables, once it has them. */
export function resumptionOf({ lacks }: LoopRecord, hold: Hold | null): Transition | null {
  return hold?.reason === 'error' && lacks?.length === 0 ? { kind: 'retried' } : null;
}

export async function idsAtRest(db: Db, among: string[]): Promise<string[]> {
  const sql = 'SELECT id FROM loops WHERE id = ANY($1) AND (needs_person OR NOT open)';
  return (await db.query<{ id: string }>(sql, [among])).map(({ id }) => id);
}

/** Open loops, but for those whose workflow has yet to be started. Those that are named are known to have had one. */
export async function openLoopIds(db: Db, among: string[] | null): Promise<string[]> {
  const sql = `SELECT id FROM loops WHERE open AND waits_on IS NULL AND (id = ANY($1) OR ($1 IS NULL AND NOT awaits_start))
               AND id NOT IN (SELECT starts_loop FROM outbox WHERE starts_loop IS NOT NULL)`;
  return (await db.query<{ id: string }>(sql, [among])).map(({ id }) => id);
}

export interface WatchedLoop {
  id: string;
  reason: Reason | null;
  /** Since its last step, status or undecided act. */
  quietMs: number;
  cancelRequested: boolean;
}

/** A loop is parked while it waits for a person, and none has acted. */
export function loopsToWatch(db: Db, { parked }: { parked: boolean }): Promise<WatchedLoop[]> {
  return db.query<WatchedLoop>(
    `SELECT id, reason, cancel_requested AS "cancelRequested",
            (extract(epoch FROM now() - greatest(updated_at, acted_at)) * 1000)::float AS "quietMs"
     FROM loops LEFT JOIN (SELECT loop_id AS id, max(created_at) AS acted_at FROM acts WHERE accepted IS NULL GROUP BY 1) a
          USING (id)
     WHERE open AND waits_on IS NULL AND NOT awaits_start
       AND (needs_person AND reason IS DISTINCT FROM 'broken' AND acted_at IS NULL AND NOT cancel_requested) = $1`,
    [parked],
  );
}

export async function idsAwaitingStart(db: Db, among: string[]): Promise<string[]> {
  const sql = 'SELECT id FROM loops WHERE id = ANY($1) AND open AND awaits_start';
  return (await db.query<{ id: string }>(sql, [among])).map(({ id }) => id);
}

export async function noteStart(db: Db, loopId: string, spec: LoopSpec): Promise<void> {
  const sql = 'UPDATE loops SET awaits_start = false, spec = $2, max_rounds = $3, updated_at = now() WHERE id = $1';
  await db.query(sql, [loopId, json(spec), spec.maxRounds]);
}

export async function saveSplit(db: Db, loopId: string, split: SplitTask[]): Promise<void> {
  await db.query('UPDATE loops SET split = coalesce(split, $2) WHERE id = $1', [loopId, json(split)]);
}

export async function forgetSplit(db: Db, loopId: string): Promise<void> {
  await db.query('UPDATE loops SET split = NULL WHERE id = $1', [loopId]);
}

export async function saveSandbox(db: Db, loopId: string, sandbox: SandboxKind | 'none'): Promise<void> {
  // Once any step has run without one, the loop cannot claim a sandbox.
  const sql = `UPDATE loops SET sandbox = $2 WHERE id = $1 AND sandbox IS DISTINCT FROM 'none'`;
  await db.query(sql, [loopId, sandbox]);
}
