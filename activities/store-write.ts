import { boundOf, saveWrite } from '../lib/ledger/drafts.js';
import { warn } from '../lib/ledger/events.js';
import { forgetCheckpoint } from '../lib/ledger/journal.js';
import type { Attempt } from './attempt.js';
import type { Made } from './run-writer.js';

/** `n` says which write of its round this is. */
export function storeWrite(current: Attempt, n: number, { changes, ...write }: Made): Promise<void> {
  const { loop, round } = current;
  const { ignored } = write;
  const bound = boundOf(write);
  const excluded = `The writer made files that the base's .gitignore excludes, and no draft holds them: ${ignored.join(', ')}.`;
  return current.save(async (db) => {
    await saveWrite(db, loop.id, round, changes, { ...write, n });
    await forgetCheckpoint(db, loop.id);
    if (ignored.length > 0) await warn(db, loop.id, excluded);
    if (bound) await warn(db, loop.id, `In round ${round} the writer reached ${bound}, so its work so far was judged.`);
  });
}
