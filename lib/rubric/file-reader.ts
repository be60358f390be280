import { existsSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { type Reading, readRubric } from './reading.js';

/** For polling: it parses a rubric again only when one of its files has changed. */
export class RubricFileReader {
  private readonly seen = new Map<string, { reading: Reading; stamp: string | null }>();

  async read(path: string): Promise<Reading> {
    const last = this.seen.get(path);
    // Taken before the file is read, so that a change in between is seen next time.
    const stamp = last ? stampOf(last.reading) : null;
    const reading = last && stamp !== null && stamp === last.stamp ? last.reading : await readRubric(path);
    this.seen.set(path, { reading, stamp });
    return reading;
  }

  keepOnly(paths: Set<string>): void {
    for (const path of this.seen.keys()) if (!paths.has(path)) this.seen.delete(path);
  }
}

/** Changes when any of a rubric's files does. Null for a broken rubric, whose files are not known. */
function stampOf({ path, rubric }: Reading): string | null {
  if (!rubric) return null;
  const files = [path, ...Object.keys(rubric.files).map((name) => resolve(path, '..', name))];
  return files.map((file) => (existsSync(file) ? statSync(file, { throwIfNoEntry: false })?.ctimeMs : '')).join();
}
