import { sql } from 'kysely';
import { isDelivered } from '../../workflows/loop/status.js';
import type { PullRequest } from '../shipping/forges/types.js';
import { anyOf, type Db, FALSE, idsOf, json, TRUE } from './ledger.js';
import { loopOf, type LoopRecord, updateLoop } from './loops.js';
import { chainOf } from './relatives.js';

// A pull request, and the loops that work on it.

export async function savePullRequestOfLanding(db: Db, id: string, pullRequest: PullRequest): Promise<void> {
  await db
    .updateTable('landings')
    .set({ pullRequest: json(pullRequest) })
    .where('id', '=', id)
    .execute();
}

/** Records that a pull request has a loop's result. The loops before it, that had none, are part of its story. */
export async function savePublished(db: Db, loopId: string, pullRequest: PullRequest): Promise<void> {
  const link = { pullRequest: json(pullRequest), prUrl: pullRequest.url };
  await db
    .updateTable('loops')
    .set({ ...link, isPublished: true, isWithheld: false, prProblem: null })
    .where('id', '=', loopId)
    .execute();
  const chain = await chainOf(db, loopId);
  await db.updateTable('loops').set(link).where('id', '=', anyOf(chain)).where('prUrl', 'is', null).execute();
}

/** The ids of the loops that have worked on a pull request, oldest first. */
export async function loopsOnPullRequest(db: Db, url: string): Promise<string[]> {
  const loops = db.selectFrom('loops').select('id').where('prUrl', '=', url).where('isWithheld', '=', FALSE);
  return idsOf(await loops.orderBy('createdAt').execute());
}

/**
 * The loop that a pull request goes on from: the latest of this one's family, unless a person has cancelled that or
 * withheld its work. A review that was started apart from it has another bar, and so does not count.
 */
export async function latestOnPullRequest(db: Db, loop: LoopRecord): Promise<LoopRecord> {
  if (!loop.pullRequest) return loop;
  const family = sql<string>`coalesce(root, id)`;
  const latest = await db
    .selectFrom('loops')
    .select('id')
    .where('prUrl', '=', loop.pullRequest.url)
    .where(family, '=', db.selectFrom('loops').select(family.as('root')).where('id', '=', loop.id))
    .where('status', '<>', 'cancelled')
    .where((eb) => eb('isWithheld', '=', FALSE).or('id', '=', loop.id))
    .where((eb) => eb('cancelRequested', '=', FALSE).or('open', '=', FALSE))
    .orderBy('createdAt', 'desc')
    .limit(1)
    .executeTakeFirst();
  return latest ? loopOf(db, latest.id) : loop;
}

/** The latest loop on a pull request that goes on from this one, or else this one. */
export async function successorOnPullRequest(db: Db, loop: LoopRecord): Promise<LoopRecord> {
  const latest = await latestOnPullRequest(db, loop);
  return latest.id !== loop.id && (await chainOf(db, latest.id)).includes(loop.id) ? latest : loop;
}

/** The loop itself or, where it has delivered no commit, the last before it that has. */
export async function lastResultOf(db: Db, loop: LoopRecord): Promise<LoopRecord | null> {
  for (const id of (await chainOf(db, loop.id)).toReversed()) {
    const one = await loopOf(db, id);
    if (isDelivered(one) && one.commit) return one;
  }
  return null;
}

/** The commits that a loop, or one that it continues, has found on its pull request's branch or has put there. */
export async function commitsSeenBy(db: Db, { id, pullRequest }: LoopRecord): Promise<string[]> {
  if (!pullRequest) return [];
  const rows = await db
    .selectFrom('loops')
    .select(['commit', 'isPublished', sql<string | null>`spec->'contract'->'given'->>'head'`.as('head')])
    .where('id', '=', anyOf(await chainOf(db, id)))
    .where('prUrl', '=', pullRequest.url)
    .execute();
  return rows.flatMap(({ commit, isPublished, head }) => [head ?? [], (isPublished && commit) || []].flat());
}

/** Whether a loop has delivered a result that is meant for its pull request, and has not reached it. */
export function awaitsPush(loop: LoopRecord): boolean {
  return isDelivered(loop) && loop.spec.pr === true && !loop.isPublished && !loop.isWithheld;
}

/** Takes a loop off its pull request, with those before it back to the last that was pushed, since it has their work. */
export async function withhold(db: Db, { id }: LoopRecord): Promise<void> {
  for (const one of (await chainOf(db, id)).toReversed()) {
    const { isPublished, spec } = await loopOf(db, one);
    if (isPublished || !spec.pr) return;
    await updateLoop(db, one, { isWithheld: true });
  }
}

/** Whether this loop, or one that it continues, has pushed to its pull request. */
export async function hasPublished(db: Db, { id }: LoopRecord): Promise<boolean> {
  const chain = await chainOf(db, id);
  const found = await db
    .selectFrom('loops')
    .select('id')
    .where('id', '=', anyOf(chain))
    .where('isPublished', '=', TRUE)
    .executeTakeFirst();
  return found !== undefined;
}

export const POST_PREFIX = 'post:';

/** Whether what a loop has found is still on its way to its pull request. */
export async function isBeingPosted(db: Db, loopId: string): Promise<boolean> {
  const open = await db
    .selectFrom('workflows')
    .select('id')
    .where('open', '=', TRUE)
    .where(sql<boolean>`starts_with(id, ${`${POST_PREFIX}${loopId}:`})`)
    .limit(1)
    .executeTakeFirst();
  return open !== undefined;
}
