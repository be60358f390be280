import { createHash } from 'node:crypto';
import { lstatSync, readdirSync } from 'node:fs';
import { type Entry, entryOf } from './scan.js';

/** A hash of the name, kind and stamp of each entry of one folder. It does not cover the contents of subfolders. */
export function fingerprintOf(entries: [name: string, entry: Entry][]): string {
  let names = '';
  const stamps: number[] = [];
  for (const [name, { kind, stamp }] of entries.toSorted(([a], [b]) => (a < b ? -1 : 1))) {
    names += `${name}/${kind}/`;
    stamps.push(...stamp);
  }
  return createHash('sha256').update(`${names}\0`).update(new Float64Array(stamps)).digest('base64');
}

/** The job of a scanning thread. Null for a folder that cannot be read whole. */
export default function readFingerprints(folders: string[]): (string | null)[] {
  return folders.map((folder) => {
    try {
      return fingerprintOf(readdirSync(folder).map((name) => [name, entryOf(lstatSync(folder + name))]));
    } catch {
      return null;
    }
  });
}
