import { setTimeout as sleep } from 'node:timers/promises';
import type { Journal } from './agent.js';

const MIN_PAUSE_MS = 250;
/** A checkpoint looks at every file. On a large tree the pause grows, so that this takes a tenth of the time. */
const PAUSE_FACTOR = 9;

/** For a writer that is a program of its own: takes checkpoints while it works, and a last one where it fails. */
export async function keepingEdits<T>(journal: Journal, work: () => Promise<T>): Promise<T> {
  const done = new AbortController();
  const saving = saveUntil(journal, done.signal);
  try {
    return await work();
  } catch (error) {
    await checkpoint(journal);
    throw error;
  } finally {
    done.abort();
    await saving;
  }
}

async function saveUntil(journal: Journal, signal: AbortSignal): Promise<void> {
  let pauseMs = MIN_PAUSE_MS;
  while (await sleep(pauseMs, true, { signal }).catch(() => false)) {
    const startedMs = Date.now();
    await checkpoint(journal);
    pauseMs = Math.max(MIN_PAUSE_MS, (Date.now() - startedMs) * PAUSE_FACTOR);
  }
}

/** A checkpoint can fail if files vanish while they are read. The next one saves what it missed. */
function checkpoint(journal: Journal): Promise<void> {
  return journal.save({ checkpoint: true }).catch(() => undefined);
}
