import { groupedBy } from '../common/lists.js';

export type FileMode = '100644' | '100755' | '120000';

/** One path that differs from the base. A rename is a deletion and an addition, as in git. */
export interface FileChange {
  path: string;
  /** Null for a deletion. `blob` is git's hash of the content. */
  file: { mode: FileMode; blob: string } | null;
  /** Set on a lockfile that `setup` wrote, which is no change of the writer's. */
  fromSetup?: true;
}

/** Changes together with their content: with the base, all that it takes to rebuild a tree. */
export interface Changes {
  files: FileChange[];
  blobs: Map<string, Uint8Array>;
}

export interface Dropped {
  path: string;
  reason: string;
  /** Whether `--unprotect` would have let it through. */
  canBeOpened?: boolean;
  /** Set on a guarded change that nobody could be asked about. The draft may need it, so it does not pass. */
  blocking?: true;
  /** Set where the writer did nothing wrong in changing it. Then other changes do not show that it is done without. */
  isLost?: true;
  /** Set in a review, where the reviewer reads the rest of the change all the same. */
  isInReview?: true;
}

/** A new file that the ignore rules keep out of a draft, although the draft needs it. */
export interface IgnoredWork {
  path: string;
  /** How that is known. `other` is the file that imports it, or the one that it was moved from. */
  sign: 'imported' | 'moved' | 'test';
  other: string;
}

export const NO_CHANGES: Changes = { files: [], blobs: new Map() };

export function contentOf(changes: Changes, blob: string): Uint8Array {
  const content = changes.blobs.get(blob);
  if (!content) throw new Error(`The content of blob ${blob} is missing.`);
  return content;
}

export function blobsOf(files: FileChange[]): string[] {
  return files.flatMap(({ file }) => (file ? [file.blob] : []));
}

export function isSameChange(a: FileChange, b: FileChange): boolean {
  return a.path === b.path && a.file?.blob === b.file?.blob && a.file?.mode === b.file?.mode;
}

/** Tells whether a change is one of these, to the byte. */
export function oneOf(changes: FileChange[]): (change: FileChange) => boolean {
  const byPath = groupedBy(changes, ({ path }) => path);
  return (change) => byPath.get(change.path)?.some((one) => isSameChange(one, change)) ?? false;
}

export function pathsThatDiffer(a: FileChange[], b: FileChange[]): string[] {
  const [inA, inB] = [oneOf(a), oneOf(b)];
  return [...new Set([...a, ...b].filter((change) => !inA(change) || !inB(change)).map(({ path }) => path))];
}

export function areSameChanges(a: FileChange[], b: FileChange[]): boolean {
  return pathsThatDiffer(a, b).length === 0;
}

export function only(changes: Changes, keep: (change: FileChange) => boolean): Changes {
  return { ...changes, files: changes.files.filter(keep) };
}

/** `over` wins where both change a path. */
export function merge(under: Changes, over: Changes): Changes {
  const byPath = new Map([...under.files, ...over.files].map((change) => [change.path, change]));
  return { files: [...byPath.values()], blobs: new Map([...under.blobs, ...over.blobs]) };
}

/** What may become of guarded changes. */
export interface Permissions {
  /** The changes that a person has allowed, to the byte. */
  allowed: FileChange[];
  /** Why no person can be asked about another, or null if one can. */
  whyNotAsk: string | null;
}
