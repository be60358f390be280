import { existsSync, statSync } from 'node:fs';
import { hostname } from 'node:os';
import { resolve } from 'node:path';
import type { Logger } from 'pino';
import type { Ledger } from '../lib/ledger/ledger.js';
import { watchedPaths } from '../lib/ledger/rubrics.js';
import { observe } from '../lib/rubric/observe.js';
import { isReadableHere, type Reading, readRubric } from '../lib/rubric/reading.js';
import { repeat } from './chore.js';

interface Seen {
  reading: Reading;
  stamp: string | null;
  /** The content and the standing that were last reported to the ledger. */
  reported: string | null;
}

/** Polls, since editors, `git switch` and network folders all defeat file events in their own ways. */
export function watchRubrics(ledger: Ledger, log: Logger): () => Promise<void> {
  let seen = new Map<string, Seen>();
  const chore = repeat('watch rubrics', 1000, log, async () => {
    const now = new Map<string, Seen>();
    for (const { path, standingKey, expected } of await watchedPaths(ledger, hostname())) {
      if (!isReadableHere(path, expected)) continue;
      const last = seen.get(path);
      const stamp = last ? stampOf(last.reading) : null;
      const reading = last && stamp !== null && stamp === last.stamp ? last.reading : await readRubric(path);
      // Content has to be seen twice running, so that a file caught in mid-save pauses nothing.
      const steady = reading.version === last?.reading.version;
      const report = `${reading.version} ${standingKey}`;
      if (steady && report !== last.reported) await ledger.transaction((db) => observe(db, reading));
      now.set(path, { reading, stamp, reported: steady ? report : null });
    }
    seen = now;
  });
  return () => chore.stop();
}

/** Changes when any of a rubric's files does. Null for a broken rubric, whose files are not known. */
function stampOf({ path, rubric }: Reading): string | null {
  if (!rubric) return null;
  const files = [path, ...Object.keys(rubric.files).map((name) => resolve(path, '..', name))];
  return files.map((file) => (existsSync(file) ? statSync(file, { throwIfNoEntry: false })?.ctimeMs : '')).join();
}
