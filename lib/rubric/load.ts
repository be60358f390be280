import { existsSync, realpathSync, statSync } from 'node:fs';
import { readFile, realpath, stat } from 'node:fs/promises';
import { hostname } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import { InputError } from '../common/errors.js';
import { hashOf } from '../common/hash.js';
import { LIMITS, MIB } from '../common/limits.js';
import { RELEASE } from '../common/package.js';
import type { Db } from '../ledger/ledger.js';
import type { LoopRecord } from '../ledger/loops.js';
import { parsedBy, rubricAt, rubricOfLoop, saveParse } from '../ledger/rubric-versions.js';
import type { LoopSpec } from '../spec/spec.js';
import { whyUnreadable } from './parser/files.js';
import { parseRubric } from './parser/parse.js';
import type { Rubric } from './rubric.js';

// Reads a rubric from its file, or again from its stored source.

/** `label` names the file in messages. */
export async function loadRubric(path: string, label = path): Promise<Rubric> {
  const refuse = (error: unknown): never => {
    throw new InputError(`${label}: cannot read the rubric: ${whyUnreadable(error)}.`);
  };
  // A rubric is known by its real path, so every link to it must find the same files.
  const real = await realpath(path).catch(refuse);
  const bytes = await readPlainFile(real).catch(refuse);
  return parseRubric(label, bytes, (file) => readPlainFile(resolve(dirname(real), file)));
}

/** Looks first, since a pipe would never end and a huge file would fill the memory. */
async function readPlainFile(path: string): Promise<Uint8Array> {
  const stats = await stat(path);
  if (!stats.isFile()) throw new Error(stats.isDirectory() ? 'it is a folder, not a file' : 'it is not a plain file');
  if (stats.size > LIMITS.rubricFilesBytes) throw new Error(`it is over ${LIMITS.rubricFilesBytes / MIB} MiB`);
  return readFile(path);
}

/** What a rubric's file holds at one moment. A broken or missing file has a version too, so that it can be rejected. */
export type Reading = { path: string; host: string; version: string } & (
  { rubric: Rubric; problem: null } | { rubric: null; problem: string }
);

export async function readRubric(path: string): Promise<Reading> {
  try {
    return readingOf(path, await loadRubric(path));
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return { path, host: hostname(), version: hashOf(error.message), rubric: null, problem: error.message };
  }
}

export function readingOf(path: string, rubric: Rubric): Reading {
  return { path, host: hostname(), version: rubric.version, rubric, problem: null };
}

/** The real path, also of a file that has been deleted. */
export function realPathOf(path: string): string {
  const absolute = resolve(path);
  return existsSync(absolute) ? realpathSync(absolute) : join(realPathOf(dirname(absolute)), basename(absolute));
}

/**
 * Whether this machine can say what a rubric's file holds. A missing file is an edit only where it `belongsHere`,
 * and not when the whole repository around it is away.
 */
export function isReadableHere(path: string, belongsHere: boolean): boolean {
  return existsSync(path) || (belongsHere && existsSync(dirname(dirname(path))));
}

/** The present content of a loop's rubric, where this machine can tell. */
export async function readAgain(file: LoopSpec['rubricFile']): Promise<Reading | null> {
  return file && isReadableHere(file.path, file.host === hostname()) ? readRubric(file.path) : null;
}

/** For polling: it parses a rubric again only when one of its files has changed. */
export class RubricFileReader {
  private readonly seen = new Map<string, { reading: Reading; stamp: string | null; keptUntilMs: number }>();

  async read(path: string): Promise<Reading> {
    const last = this.seen.get(path);
    // Taken before the file is read, so that a change in between is seen next time.
    const stamp = last ? stampOf(last.reading) : null;
    if (last && stamp === last.stamp && Date.now() < last.keptUntilMs) return last.reading;
    const startedMs = Date.now();
    const reading = await readRubric(path);
    // Which other files a broken rubric has is not known. So it is read again, though seldom if that is slow.
    const keptUntilMs = reading.rubric ? Infinity : Date.now() + 20 * (Date.now() - startedMs);
    this.seen.set(path, { reading, stamp, keptUntilMs });
    return reading;
  }

  keepOnly(paths: Set<string>): void {
    for (const path of this.seen.keys()) if (!paths.has(path)) this.seen.delete(path);
  }
}

/** Changes when any of a rubric's known files does. */
function stampOf({ path, rubric }: Reading): string {
  const files = [path, ...Object.keys(rubric?.files ?? {}).map((name) => resolve(path, '..', name))];
  return files.map((file) => (existsSync(file) ? statSync(file, { throwIfNoEntry: false })?.ctimeMs : '')).join();
}

/**
 * The rubric that a loop's step works under. A version that an earlier release stored is parsed again from its source,
 * so that a mend of the parser reaches it.
 */
export async function rubricForStep(db: Db, loop: LoopRecord, version: string): Promise<Rubric> {
  if (loop.release === RELEASE && !(await parsedBy(db, version, RELEASE))) {
    await saveParse(db, await parseAgain(await rubricAt(db, version)));
  }
  return rubricOfLoop(db, loop, version);
}

async function parseAgain(stored: Rubric): Promise<Rubric> {
  const readFile = async (name: string): Promise<Buffer> => {
    const content = stored.files[name];
    if (content === undefined) throw new Error('it was not stored with this version');
    return Buffer.from(content, 'base64');
  };
  try {
    return {
      ...(await parseRubric('the stored rubric', Buffer.from(stored.source), readFile)),
      version: stored.version,
    };
  } catch (error) {
    // What an owner has approved stays usable, even where today's parser would refuse it.
    if (error instanceof InputError) return stored;
    throw error;
  }
}
