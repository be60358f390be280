import { existsSync, realpathSync } from 'node:fs';
import { hostname } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import { InputError } from '../common/errors.js';
import { hashOf } from '../disk/disk.js';
import type { LoopSpec } from '../types/options.js';
import type { Rubric } from '../types/rubric.js';
import { loadRubric } from './load.js';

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
