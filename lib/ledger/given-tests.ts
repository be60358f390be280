import { type Changes, NO_CHANGES } from '../types/draft.js';
import { findWrite, withContent } from './drafts.js';
import type { Db } from './ledger.js';
import { findLoop, type LoopRecord } from './loops.js';

/** The change whose tests a loop has to keep: a person's, or a delivered one. A writer's own attempt holds no bar. */
export async function changeToKeep(db: Db, { id, spec: { given, merge } }: LoopRecord): Promise<Changes> {
  if (!given?.isForeign && !given?.onTopOf) return NO_CHANGES;
  const earlier = given.keepsTestsOf === undefined ? null : await findLoop(db, given.keepsTestsOf);
  const holderId = earlier && !earlier.pruned ? earlier.id : id;
  const changes = (await findWrite(db, holderId, 1))?.changes ?? [];
  const conflicts = merge?.kind === 'repair' ? merge.conflicts.map(({ path }) => path) : [];
  const clean = changes.filter(({ path }) => !conflicts.includes(path));
  return withContent(db, holderId, clean);
}
