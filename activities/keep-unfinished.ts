import { messageOf, ServiceError } from '../lib/common/errors.js';
import { saveDraft, saveWrite } from '../lib/ledger/drafts.js';
import { warn } from '../lib/ledger/events.js';
import { forgetCheckpoint } from '../lib/ledger/journal.js';
import type { LoopRecord } from '../lib/ledger/loops.js';
import { unfinishedOf } from '../lib/sessions/unfinished.js';
import type { Services } from './services.js';

/** For a loop that is about to close: makes its last round of what the writer had done so far. */
export async function keepUnfinished({ ledger, disk }: Services, loop: LoopRecord): Promise<void> {
  const { id } = loop;
  const advice = `\`countersign diff ${id}\` shows it, and \`countersign continue ${id}\` goes on from it.`;
  try {
    const unfinished = loop.open ? await unfinishedOf(ledger, disk, loop) : null;
    if (!unfinished) return;
    const { changes, write, draft, patch } = unfinished;
    await ledger.transaction(async (db) => {
      await saveWrite(db, id, draft.round, changes, write);
      await saveDraft(db, id, draft, changes, patch);
      await forgetCheckpoint(db, id);
      await warn(db, id, `The work of round ${draft.round} so far is kept, and no judge has seen it. ${advice}`);
    });
  } catch (error) {
    if (error instanceof ServiceError) throw error;
    // The ledger still has the files, so any command that can read the base makes the same draft of them.
    await warn(ledger, id, `The writer's last work is kept, but its base cannot be read now: ${messageOf(error)}`);
  }
}
