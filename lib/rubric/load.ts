import { readFile, realpath, stat } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { InputError } from '../common/errors.js';
import { LIMITS, MIB } from '../common/limits.js';
import { whyUnreadable } from '../formats/rubric-files.js';
import { parseRubric } from '../formats/rubric.js';
import type { Rubric } from '../types/rubric.js';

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
