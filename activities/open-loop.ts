import { ApplicationFailure } from '@temporalio/activity';
import { warn } from '../lib/ledger/events.js';
import type { Db } from '../lib/ledger/ledger.js';
import { lockLoop, type LoopRecord, noteStart } from '../lib/ledger/loops.js';
import { rubricAt } from '../lib/ledger/rubric-versions.js';
import { loopStateOf } from '../lib/ledger/state.js';
import { type Wait, waitOf } from '../lib/loop/decide.js';
import type { LoopState } from '../lib/loop/state.js';
import { stricterTerms, type Terms } from '../lib/loop/terms.js';
import { RELEASE } from '../lib/package.js';
import { currentLoop, currentWorkflowId, type Services } from './services.js';

export interface Opened {
  state: LoopState;
  /** The wait that it is in already, where its workflow is started anew. */
  wait: { reason: Wait['reason']; sinceMs: number } | null;
}

/** A loop's state comes from the ledger. Its starter can only make its terms stricter. */
export async function openLoop({ ledger, heartbeatMs }: Services, asked: Partial<Terms>): Promise<Opened> {
  const known = await currentLoop(ledger);
  const isNoted = !known.awaitsStart && known.release === RELEASE;
  const loop = isNoted ? known : await ledger.transaction((db) => begin(db, asked));
  if (!loop.open) throw ApplicationFailure.nonRetryable('This loop has already ended.');

  const state = await ledger.snapshot((db) => loopStateOf(db, loop));
  const reason = loop.status === 'running' ? null : waitOf(state);
  return {
    state: { ...state, settings: { ...state.settings, heartbeatMs } },
    wait: reason && { reason, sinceMs: loop.updatedAt.getTime() },
  };
}

/** The terms are stored, since delivery takes nothing from the workflow on trust. */
async function begin(db: Db, asked: Partial<Terms>): Promise<LoopRecord> {
  await lockLoop(db, currentWorkflowId());
  const loop = await currentLoop(db);
  if (!loop.open) return loop;
  const { policy } = await rubricAt(db, loop.standing.version);
  const { terms, ignored } = stricterTerms(loop.spec, asked, { needsPerson: policy !== null });
  for (const key of ignored)
    await warn(db, loop.id, `Its workflow was started with a ${key} that it cannot have, so that stays ${terms[key]}.`);
  await noteStart(db, loop.id, { ...loop.spec, ...terms });
  return currentLoop(db);
}
