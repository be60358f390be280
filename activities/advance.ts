import { activityInfo, ApplicationFailure, Context } from '@temporalio/activity';
import { messageOf, ServiceError } from '../lib/common/errors.js';
import type { Repository } from '../lib/git/repository.js';
import { baseKey } from '../lib/git/store.js';
import { alsoWaitOn, heldBy, latestOf, release } from '../lib/ledger/children.js';
import { findLoop, type LoopRecord } from '../lib/ledger/loops.js';
import {
  closeParent,
  findLanding,
  findOpenParent,
  type LandingRecord,
  type Parent,
  saveProgress,
} from '../lib/ledger/parents.js';
import { lockLoop, recordStatus } from '../lib/ledger/status.js';
import { startChild } from '../lib/merging/children.js';
import { finish } from '../lib/merging/finish.js';
import { isStuck, join, type Joined } from '../lib/merging/join.js';
import { nextMove } from '../lib/merging/land.js';
import type { MergeContext } from '../lib/merging/stack.js';
import { stopLanding } from '../lib/merging/stop.js';
import { currentLoopId, type Services } from './services.js';
import { withOwnVariables } from './variables.js';

/** What a landing or a plan does next, and how it stands in the Temporal UI. */
export interface Advance {
  next: 'go-on' | 'wait' | 'end';
  story: string;
}

const ATTEMPTS = 3;

function contextOf({ ledger, disk }: Services, repository: Repository, target: string | undefined): MergeContext {
  return { db: ledger, disk, repository, target, signal: Context.current().cancellationSignal };
}

/** Git may fail for a moment. The ledger may be away for any time. */
function throwIfWorthRetrying(error: unknown): void {
  Context.current().cancellationSignal.throwIfAborted();
  // What git said stays out of the history.
  if (error instanceof ServiceError || activityInfo().attempt < ATTEMPTS)
    throw ApplicationFailure.retryable('The step failed.');
}

/** One move of a landing. Its state is in the ledger, so that no forged result can land what failed. */
export async function advanceLanding(services: Services): Promise<Advance> {
  const { ledger } = services;
  const landing = await findLanding(ledger, currentLoopId());
  if (!landing?.open) return { next: 'end', story: landing ? storyOf(landing) : 'The ledger has no such landing.' };
  try {
    const next = await withOwnVariables(services, landing.spec, (own) => move(own, landing));
    return { next, story: storyOf(landing) };
  } catch (error) {
    throwIfWorthRetrying(error);
    await ledger.transaction((db) => stopLanding(db, landing, 'failed', messageOf(error)));
    return { next: 'go-on', story: storyOf(landing) };
  }
}

async function move(services: Services, landing: LandingRecord): Promise<Advance['next']> {
  const { ledger, env } = services;
  const context = contextOf(services, landing.spec.repository, landing.spec.onto);
  const isFinishing = landing.progress.step?.kind === 'finishing';
  const next = isFinishing ? { progress: await finish(context, env, landing) } : await nextMove(context, landing);
  if (!next) return 'wait';
  await ledger.transaction(async (db) => {
    if (!(await saveProgress(db, landing, next.progress))) return;
    for (const child of next.children ?? []) await startChild(db, landing, child);
    if (isFinishing) await closeParent(db, landing.id);
  });
  return 'go-on';
}

function storyOf({ spec, progress: { landed, left, gateRuns } }: LandingRecord): string {
  return `Of ${spec.entries.length}: ${landed.length} landed, ${left.length} left out. Gate runs: ${gateRuns}.`;
}

/** Starts each step of a plan whose predecessors are done, and says of the others what they wait for. */
export async function advancePlan(services: Services): Promise<Advance> {
  const { ledger } = services;
  const plan = await findOpenParent(ledger, currentLoopId());
  if (!plan) return { next: 'end', story: 'The plan has ended.' };
  for (const step of await heldBy(ledger, plan.id))
    await settle(services, plan, step, await joinOrSayWhy(services, plan, step));

  const held = await heldBy(ledger, plan.id);
  if (held.length > 0) return { next: 'wait', story: `Steps that have yet to begin: ${held.length}.` };
  await closeParent(ledger, plan.id);
  return { next: 'end', story: 'Every step has begun, or was cancelled.' };
}

async function joinOrSayWhy(services: Services, plan: Parent, step: LoopRecord): Promise<Joined> {
  const { source, target } = step.spec;
  try {
    if (source.kind !== 'repo') throw new Error('A document has no branches.');
    return await withOwnVariables(services, step.spec, (own) =>
      join(contextOf(own, source, target), plan.id, { ...step.spec, source }),
    );
  } catch (error) {
    throwIfWorthRetrying(error);
    const advice = `Mend that, then use \`countersign retry ${step.id}\`.`;
    return { kind: 'waits', whyStuck: `The results before it cannot be merged: ${messageOf(error)}\n${advice}` };
  }
}

function settle({ ledger }: Services, plan: Parent, { id }: LoopRecord, joined: Joined): Promise<void> {
  return ledger.transaction(async (db) => {
    await lockLoop(db, id, 'NO KEY UPDATE');
    const step = await findLoop(db, id);
    if (!step?.open || !step.waitsOn) return;
    if (joined.kind === 'ready') await release(db, id, joined.spec, baseKey(joined.spec.source));
    if (joined.kind === 'repair') await startChild(db, plan, joined.child);
    const waiting = joined.kind === 'waits' ? joined : null;
    const repair = joined.kind === 'repair' ? joined.child.id : waiting?.repair;
    if (repair) await alsoWaitOn(db, id, repair);
    // A person may have acted since `join` looked. That has woken the plan, which then looks again.
    for (const before of waiting?.stuckOn ?? []) if (!isStuck(await latestOf(db, before))) return;
    const detail = waiting?.whyStuck ?? null;
    await recordStatus(db, id, { kind: detail === null ? 'working' : 'held' }, { detail });
  });
}
