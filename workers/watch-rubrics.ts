import { hostname } from 'node:os';
import type { Logger } from 'pino';
import type { Ledger } from '../lib/ledger/ledger.js';
import { watchedPaths } from '../lib/ledger/rubrics.js';
import { RubricFileReader } from '../lib/rubric/file-reader.js';
import { isCheckoutGone } from '../lib/rubric/identity.js';
import { observe } from '../lib/rubric/observe.js';
import { isReadableHere } from '../lib/rubric/reading.js';
import { poll } from './chore.js';

interface Seen {
  version: string;
  /** The content and the standing that were last reported to the ledger. */
  reported: string | null;
}

/** Polls, since editors, `git switch` and network folders all defeat file events in their own ways. */
export function watchRubrics(ledger: Ledger, log: Logger): () => Promise<void> {
  const files = new RubricFileReader();
  let seen = new Map<string, Seen>();
  const poller = poll('watch rubrics', 1000, log, async () => {
    const now = new Map<string, Seen>();
    for (const { path, standingKey, expected } of await watchedPaths(ledger, hostname())) {
      // A checkout that is gone is reported too, so that its edit is withdrawn.
      if (!isReadableHere(path, expected) && !(expected && (await isCheckoutGone(ledger, path)))) continue;
      const last = seen.get(path);
      const reading = await files.read(path);
      // Content has to be seen twice running, so that a file caught in mid-save pauses nothing.
      const steady = reading.version === last?.version;
      const report = `${reading.version} ${standingKey}`;
      if (steady && report !== last.reported) await ledger.transaction((db) => observe(db, reading));
      now.set(path, { version: reading.version, reported: steady ? report : null });
    }
    seen = now;
    files.keepOnly(new Set(now.keys()));
  });
  return () => poller.stop();
}
