import { readFile } from 'node:fs/promises';
import { StepError } from '../../common/errors.js';
import { hasUnreadableName } from '../../common/paths.js';
import type { Source } from '../../spec/spec.js';
import type { Disk } from '../disk/disk.js';
import { type Changes, contentOf, type FileChange, only } from '../draft.js';
import type { Base } from './base.js';
import { Converter, type ConverterContext, type Convertible, isAttributesFile, mayConvert } from './converter.js';
import { blobHash, type Store, storeBlobs, storeObject } from './store.js';

// A base and its drafts are kept as a checkout shows them. Only the delivered commit is in the form that git stores.

export interface Converting {
  disk: Disk;
  base: Base;
  source: Source;
  /** Blobs that a commit already has. */
  committed?: string[];
  signal: AbortSignal;
}

type Written = FileChange & { file: NonNullable<FileChange['file']> };

/** Null where git converts nothing. */
export function convertibleOf({ base, source }: Converting, changes: Changes): Convertible | null {
  if (source.kind !== 'repo' || !source.conversions || changes.files.length === 0) return null;
  const { conversions } = source;
  const paths = [...base.files.keys(), ...changes.files.map(({ path }) => path)];
  return mayConvert(conversions, paths) ? { ...source, conversions } : null;
}

/**
 * The changes as they would come back from `git add` and a checkout. A change that this undoes is dropped.
 * A changed `.gitattributes` takes effect only if it is in `rules`.
 */
export async function afterRoundTrip(job: Converting, changes: Changes, rules: Changes): Promise<Changes> {
  const from = convertibleOf(job, changes);
  if (!from) return changes;
  const { disk, base, signal } = job;
  const converted = only(changes, (change) => !isAttributesFile(change.path) || rules.files.includes(change));
  const { files, blobs } = await Converter.use({ disk, store: base.store, signal }, from, async (converter) => {
    await stageAsStored(converter, job, from, converted);
    return checkedOut(converter, base.store, changes, converted.files);
  });
  const differs = ({ path, file }: FileChange): boolean =>
    !file || file.blob !== base.files.get(path)?.blob || file.mode !== base.files.get(path)?.mode;
  return { files: files.filter(differs), blobs };
}

/** Changes that are in the form that git stores, as a checkout would show them. */
export function fromStoredForm(context: ConverterContext, from: Convertible, changes: Changes): Promise<Changes> {
  const { store } = context;
  return Converter.use(context, from, async (converter) => {
    for (const content of changes.blobs.values()) storeObject(store, 'blob', content);
    await converter.provideScripts();
    const readable = changes.files.filter(({ path }) => !hasUnreadableName(path));
    await converter.stage(readable);
    return checkedOut(converter, store, changes, readable);
  });
}

/** The changes, with those that are `staged` as they come out of the converter's index. */
async function checkedOut(
  converter: Converter,
  store: Store,
  changes: Changes,
  staged: FileChange[],
): Promise<Changes> {
  const written = staged.filter(isWritten);
  const places = await converter.checkOut(written.map(({ path }) => path));
  const blobs = new Map(changes.blobs);
  const comesBackAs = new Map<FileChange, FileChange>();
  for (const [i, change] of written.entries()) {
    const content = await readFile(places[i] ?? '');
    const blob = blobHash(store, content);
    blobs.set(blob, content);
    comesBackAs.set(change, { ...change, file: { ...change.file, blob } });
  }
  return { files: changes.files.map((change) => comesBackAs.get(change) ?? change), blobs };
}

/** The tree that `git add` would make of a draft, or null where that is the draft's own. */
export async function storedTree(job: Converting, changes: Changes): Promise<string | null> {
  const from = convertibleOf(job, changes);
  if (!from) return null;
  const { disk, base, signal } = job;
  return Converter.use({ disk, store: base.store, signal }, from, async (converter) => {
    const lfsPointers = await stageAsStored(converter, job, from, changes);
    if (from.host === null && lfsPointers.length > 0) await converter.pushLfsContent(lfsPointers);
    return converter.writeTree();
  });
}

/** Stages the changes in the form that git stores. Gives the blobs that point to LFS content. */
async function stageAsStored(
  converter: Converter,
  job: Converting,
  from: Convertible,
  changes: Changes,
): Promise<string[]> {
  const { store } = job.base;
  await storeBlobs(store, changes);
  await converter.stage(changes.files.filter(({ path }) => isAttributesFile(path)));
  const written = changes.files.filter(isWritten);
  const attributes = await converter.attributesOf(written.map(({ path }) => path));

  const blobs = new Map<string, string>();
  const lfsPointers: string[] = [];
  const unfiltered: { path: string; content: Uint8Array }[] = [];
  for (const { path, file } of written) {
    const content = contentOf(changes, file.blob);
    const filter = converter.filterOf(attributes.get(path));
    const named = attributes.get(path)?.get('filter');
    const wasMissing = named !== undefined && named !== 'set' && !from.conversions.filters.includes(named);
    if (wasMissing && isAsStored(job, path, file.blob)) continue;
    if (wasMissing) assertCanBeFiltered(job.base, { path, file }, named, filter !== null);
    if (filter === null) {
      unfiltered.push({ path, content });
      continue;
    }
    await converter.provideScripts();
    const blob = await converter.clean(path, content, filter);
    blobs.set(path, blob);
    if (filter === 'lfs') lfsPointers.push(blob);
  }
  const added = await converter.add(unfiltered);
  for (const { path } of unfiltered) blobs.set(path, added.get(path)?.blob ?? '');

  const asStored = ({ path, file }: FileChange): FileChange => ({
    path,
    file: file && { mode: file.mode, blob: blobs.get(path) ?? file.blob },
  });
  await converter.stage(changes.files.map(asStored));
  return lfsPointers;
}

function isAsStored({ base, committed = [] }: Converting, path: string, blob: string): boolean {
  return base.files.get(path)?.blob === blob || committed.includes(blob);
}

/** For a filter that git had no command for when the loop began. It may encrypt, so no file is stored without it. */
function assertCanBeFiltered(base: Base, { path, file }: Written, filter: string, isSetUp: boolean): void {
  // The writer saw the base's files as they are stored, so one that it has changed or moved would be filtered twice.
  const isFromBase = base.files.has(path) || [...base.files.values()].some(({ blob }) => blob === file.blob);
  if (isSetUp && !isFromBase) return;
  const setUp = 'Set the filter up, as `git lfs install` or `git-crypt unlock` does';
  throw new StepError(
    { kind: 'person' },
    'The draft has a file that needs a git filter, which had no command here. Nothing is committed unfiltered.',
    `${path} needs the filter "${filter}". ${setUp}, and then ${isFromBase ? 'start a new loop, whose writer sees that file as you do' : 'retry'}.`,
  );
}

/** Git converts no link. */
function isWritten(change: FileChange): change is Written {
  return change.file !== null && change.file.mode !== '120000';
}
