import { statfs } from 'node:fs/promises';
import { StepError } from '../../common/errors.js';
import { MIB } from '../../common/limits.js';

// Tells a full disk from a failure of the draft.

const FULL_BYTES = 16 * MIB;
/**
 * A program that fills the disk often cleans up before it exits.
 * So "no space" is believed while less than this is free.
 */
const LOW_BYTES = 2048 * MIB;
const NO_SPACE = /ENOSPC|No space left on device|database or disk is full/i;

export function saysDiskIsFull(text: string): boolean {
  return NO_SPACE.test(text);
}

export function diskFull(detail: string): StepError {
  const message = "The worker's disk is full. Free some space, perhaps with `countersign prune`, then retry.";
  return new StepError({ kind: 'person' }, message, detail);
}

/** What shows that the disk of a folder is full, or null. `output` is that of a command which has just failed there. */
export async function lackOfRoom(folder: string, output = ''): Promise<string | null> {
  const disk = await statfs(folder).catch(() => null);
  const freeBytes = disk ? disk.bavail * disk.bsize : Infinity;
  const free = `${Math.floor(freeBytes / MIB)} MiB are free in ${folder}.`;
  // A file system that sets no limit on the number of files reports none.
  if (disk && disk.files > 0 && disk.ffree < 100) return `The disk of ${folder} can hold no more files.`;
  if (freeBytes < FULL_BYTES) return free;
  const complaint = freeBytes < LOW_BYTES && output.split('\n').find(saysDiskIsFull);
  return complaint ? `${free} A command said: ${complaint.trim()}` : null;
}

/** On a full disk a command fails for no fault of the draft's, which must not become a verdict. */
export async function assertRoom(folder: string, output = ''): Promise<void> {
  const lack = await lackOfRoom(folder, output);
  if (lack) throw diskFull(lack);
}
