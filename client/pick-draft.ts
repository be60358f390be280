import { messageOf, ServiceError, StepError } from '../lib/common/errors.js';
import { type Draft, draftsOf, findWrite, patchOf, withContent, type Write } from '../lib/ledger/drafts.js';
import type { LoopRecord } from '../lib/ledger/loops.js';
import { isDelivered } from '../lib/loop/status.js';
import { unfinishedOf } from '../lib/sessions/unfinished.js';
import type { Changes } from '../lib/types/draft.js';
import type { Connection } from './connection.js';

/** One round of a loop, whether or not its writer had finished. */
export interface PickedDraft {
  draft: Draft;
  write: Omit<Write, 'changes' | 'answer'>;
  /** All that the writer changed, with what the draft leaves out. */
  written(): Promise<Changes>;
  content(): Promise<Changes>;
  patch(): Promise<Buffer>;
}

/**
 * The round that was `asked` for. By default the delivered one, or else work that was left unfinished, or else the best
 * draft or the latest. While a loop can still be shipped, a draft comes before unfinished work, unless it `goesOn`.
 */
export async function pickDraft(
  connection: Connection,
  loop: LoopRecord,
  { asked, goesOn = false }: { asked?: number; goesOn?: boolean },
): Promise<PickedDraft | null> {
  const db = await connection.ledger();
  const drafts = (await draftsOf(db, loop.id)).filter(({ round }) => round > 0);
  const latest = drafts.at(-1)?.round ?? 0;
  const prefersUnfinished = asked === undefined && !isDelivered(loop) && (goesOn || !loop.open || latest === 0);

  const mayBeUnfinished = prefersUnfinished || (asked ?? 0) > latest;
  const unfinished = mayBeUnfinished ? await unfinishedOf(db, connection.disk, loop).catch(baseIsAway) : null;
  if (unfinished && unfinished.draft.round === (asked ?? unfinished.draft.round)) {
    const { draft, write, changes, patch } = unfinished;
    const content = { ...changes, files: draft.changes };
    return { draft, write, written: async () => changes, content: async () => content, patch: async () => patch };
  }

  const wasStopped = prefersUnfinished && (await findWrite(db, loop.id, latest))?.ending === 'stopped';
  const wanted = asked ?? (wasStopped ? latest : (loop.resultRound ?? latest));
  const draft = drafts.find(({ round }) => round === wanted);
  const write = await findWrite(db, loop.id, wanted);
  if (!draft || !write) return null;
  return {
    draft,
    write,
    written: () => withContent(db, loop.id, write.changes),
    content: () => withContent(db, loop.id, draft.changes),
    patch: () => patchOf(db, loop.id, draft),
  };
}

export function baseIsAway(error: unknown): never {
  const detail = error instanceof StepError ? ` ${error.detail}` : '';
  throw new ServiceError(
    `The commit that the loop began at cannot be fetched here. \`countersign diff --round N\` gives a finished draft without it. ${messageOf(error)}${detail}`,
  );
}
