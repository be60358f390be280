import { sql, type UpdateObject } from 'kysely';
import type { StepName } from '../../workflows/loop/decide.js';
import { hasMoved, type Hold, type RubricStanding, type Transition } from '../../workflows/loop/state.js';
import { followsRubric, type LoopStatus } from '../../workflows/loop/status.js';
import { RELEASE } from '../common/package.js';
import { firstLine } from '../common/text.js';
import type { PullRequest } from '../shipping/forges/types.js';
import { replacedBy } from '../spec/contract.js';
import type { LoopSpec, SandboxKind } from '../spec/spec.js';
import type { SplitTask } from '../views/loop.js';
import { addEvent } from './events.js';
import { anyOf, type Db, json, NOW } from './ledger.js';
import type { Tables } from './tables.js';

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
  /** Set where a caller or a parent is to start its workflow, until that has read it. */
  awaitsStart?: boolean;
  pullRequest?: PullRequest | null;
}

export interface LoopRecord extends NewLoop, LoopStatus {
  pullRequest: PullRequest | null;
  /** Whether its pull request has been given its result. */
  isPublished: boolean;
  /** Whether a person has kept its work off its pull request. */
  isWithheld: boolean;
  createdAt: Date;
  prProblem: string | null;
  /** The release whose workflow runs it. */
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
  /** Why its latest attempt failed, unless that died without a word. */
  failure: { message: string; detail: string } | null;
  /** When its status changed, or its last step began. */
  updatedAt: Date;
}

/** False where the id is taken. */
export async function insertLoop(db: Db, loop: NewLoop): Promise<boolean> {
  const { id, inputHash, spec, source, baseKey, taskQueue, schedule, rubricId, rubricVersion } = loop;
  const root = db
    .selectFrom('loops')
    .select(({ fn }) => fn.coalesce('root', 'id').as('root'))
    .where('id', '=', spec.continues ?? null);
  const added = await db
    .insertInto('loops')
    .values({
      id,
      inputHash,
      source,
      baseKey,
      taskQueue,
      schedule,
      rubricId,
      rubricVersion,
      release: RELEASE,
      parent: loop.parent,
      waitsOn: loop.waitsOn,
      awaitsStart: loop.awaitsStart,
      root,
      pullRequest: loop.pullRequest ? json(loop.pullRequest) : null,
      prUrl: loop.pullRequest?.url,
      isWithheld: Boolean(loop.pullRequest && spec.continues && !spec.pr),
      spec: json(spec),
      // Copies of what queries look for in the spec.
      task: spec.task,
      title: firstLine(spec.task),
      maxRounds: spec.maxRounds,
      rubricPath: spec.rubricFile?.path,
      rubricHost: spec.rubricFile?.host,
      notify: spec.notify,
      continues: spec.continues,
      repairs: replacedBy(spec.contract)?.loop,
      batch: spec.batch?.id,
      comesAfter: spec.after,
    })
    .onConflict((conflict) => conflict.doNothing())
    .returning('id')
    .executeTakeFirst();
  if (added) await addEvent(db, id, { kind: 'started' });
  return added !== undefined;
}

export async function findLoop(db: Db, id: string): Promise<LoopRecord | null> {
  return (await findLoops(db, id))[0] ?? null;
}

/** In the order of `ids`, with one query. */
export async function loopsOf(db: Db, ids: string[]): Promise<LoopRecord[]> {
  const found = new Map((ids.length > 0 ? await findLoops(db, ids) : []).map((loop) => [loop.id, loop]));
  return ids.map((id) => found.get(id) ?? noSuchLoop(id));
}

async function findLoops(db: Db, ids: string | string[]): Promise<LoopRecord[]> {
  const rows = await db
    .selectFrom('loops as l')
    .leftJoin('rubrics as r', 'r.id', 'l.rubricId')
    .leftJoin('proposals as p', (join) =>
      join.onRef('p.rubricId', '=', 'l.rubricId').on('p.state', '=', sql.lit('pending')),
    )
    .select(['l.id', 'inputHash', 'spec', 'source', 'baseKey', 'taskQueue', 'schedule', 'release', 'l.rubricId'])
    .select(['status', 'reason', 'open', 'step', 'failure', 'lacks', 'cancelRequested', 'updatedAt', 'pruned'])
    .select(['parent', 'waitsOn', 'awaitsStart', 'sandbox', 'split', 'resultRound', 'branch', 'commit'])
    .select(['pullRequest', 'isPublished', 'isWithheld', 'prProblem', 'l.createdAt'])
    .select(['rubricVersion', 'r.version as approvedVersion', 'p.version as pendingVersion'])
    .where('l.id', '=', Array.isArray(ids) ? anyOf(ids) : ids)
    .execute();
  return rows.map(({ approvedVersion, ...loop }) => ({
    ...loop,
    standing: { version: approvedVersion ?? loop.rubricVersion, pending: loop.pendingVersion !== null },
  }));
}

export async function loopOf(db: Db, id: string): Promise<LoopRecord> {
  return (await findLoop(db, id)) ?? noSuchLoop(id);
}

export function noSuchLoop(id: string): never {
  throw new Error(`The ledger has no loop ${id}.`);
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

/** Takes the locks in the order in which every writer takes them: the rubric, then the loop. */
export async function lockLoop(db: Db, loopId: string, rubricLock: 'shared' | 'exclusive' = 'shared'): Promise<void> {
  const loop = db.selectFrom('loops').select('rubricId').where('id', '=', loopId);
  const rubric = db.selectFrom('rubrics').select('id').where('id', '=', loop);
  await (rubricLock === 'shared' ? rubric.forShare() : rubric.forNoKeyUpdate()).execute();
  await loop.forNoKeyUpdate().execute();
}

export async function updateLoop(db: Db, loopId: string, change: UpdateObject<Tables, 'loops'>): Promise<void> {
  await db.updateTable('loops').set(change).where('id', '=', loopId).execute();
}

/** Its workflow has read it, and runs it on these terms. */
export function noteStart(db: Db, loopId: string, spec: LoopSpec): Promise<void> {
  return updateLoop(db, loopId, {
    awaitsStart: false,
    spec: json(spec),
    maxRounds: spec.maxRounds,
    release: RELEASE,
    updatedAt: NOW,
  });
}

export async function saveSplit(db: Db, loopId: string, split: SplitTask[]): Promise<void> {
  await db
    .updateTable('loops')
    .set({ split: json(split) })
    .where('id', '=', loopId)
    .where('split', 'is', null)
    .execute();
}

export async function saveSandbox(db: Db, loopId: string, sandbox: SandboxKind | 'none'): Promise<void> {
  // Once any step has run without one, the loop cannot claim a sandbox.
  await db
    .updateTable('loops')
    .set({ sandbox })
    .where('id', '=', loopId)
    .where('sandbox', 'is distinct from', 'none')
    .execute();
}

/** Has these loops, and the rest of their batch, share a budget from now on. */
export async function joinBatch(db: Db, ids: string[], batch: NonNullable<LoopSpec['batch']>): Promise<void> {
  const loops = await db
    .selectFrom('loops')
    .select(['id', 'spec'])
    .where((eb) => eb('id', '=', anyOf(ids)).or('batch', '=', batch.id))
    .orderBy('id')
    .forNoKeyUpdate()
    .execute();
  for (const { id, spec } of loops) {
    if (spec.batch?.id === batch.id && spec.batch.budgetUsd === batch.budgetUsd) continue;
    await updateLoop(db, id, { batch: batch.id, spec: json({ ...spec, batch }) });
  }
}

/** The budget that any of these loops shares already. */
export async function batchOf(db: Db, ids: string[]): Promise<LoopSpec['batch']> {
  const first = await db
    .selectFrom('loops')
    .select('spec')
    .where('id', '=', anyOf(ids))
    .where('batch', 'is not', null)
    .orderBy('createdAt')
    .limit(1)
    .executeTakeFirst();
  return first?.spec.batch;
}
