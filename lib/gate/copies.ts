import { existsSync, readdirSync, type Stats, statSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { secretsInFile } from '../commands/secrets.js';
import { InputError, messageOf, StepError } from '../common/errors.js';
import { LIMITS, MIB } from '../common/limits.js';
import { isWithin } from '../common/paths.js';
import { isCheckout } from '../git/fetch.js';
import type { Source } from '../types/options.js';

/** A file that the rubric's `copy` takes from the user's checkout. */
export interface Copy {
  /** From the root. */
  path: string;
  from: string;
  size: number;
  isExecutable: boolean;
  /** Changes with the file. */
  stamp: number;
}

/** A larger file is data, and no list of settings. */
const SETTINGS_BYTES = 64 * 1024;

/** Each entry is looked for in the folder of the work, and then at the root. */
export function findCopies(source: Source, entries: string[], tracked: Iterable<string>): Copy[] {
  if (entries.length === 0) return [];
  if (source.kind !== 'repo' || !isCheckout(source.location))
    throw new InputError(
      "The rubric has `copy`, which needs a checkout on the worker's machine. Give --repo its path.",
    );
  const { location, dir } = source;
  const inBase = [...tracked];
  const copies = entries.flatMap((entry) => {
    const path = [posix.join(dir, entry), entry].find((one) => existsSync(join(location, one)));
    if (path === undefined)
      throw new InputError(`The rubric copies ${entry}, but ${join(location, dir)} has no such file.`);
    const committed = inBase.find((one) => isWithin(one, path));
    if (committed)
      throw new InputError(`The rubric copies ${entry}, but ${committed} is committed. Copy only what is not.`);
    return filesAt(location, path);
  });
  const bytes = copies.reduce((sum, { size }) => sum + size, 0);
  if (bytes <= LIMITS.draftBytes && copies.length <= LIMITS.draftFiles) return copies;
  const limit = `${LIMITS.draftBytes / MIB} MiB or ${LIMITS.draftFiles} files`;
  throw new InputError(
    `The rubric copies over ${limit}. Have its \`setup\` make them, or \`mount\` them from outside the checkout.`,
  );
}

/** Follows links, as the user's own tests do. */
function filesAt(root: string, path: string): Copy[] {
  const from = join(root, path);
  const stats: Stats | undefined = statSync(from, { throwIfNoEntry: false });
  if (stats?.isDirectory()) return readdirSync(from).flatMap((name) => filesAt(root, posix.join(path, name)));
  if (!stats?.isFile()) return [];
  return [{ path, from, size: stats.size, isExecutable: (stats.mode & 0o100) !== 0, stamp: stats.ctimeMs }];
}

/** For a step of a loop, with the values that no output may show. */
export async function openCopies(
  source: Source,
  entries: string[],
  tracked: Iterable<string>,
): Promise<{ copies: Copy[]; secrets: string[] }> {
  try {
    const copies = findCopies(source, entries, tracked);
    const secrets: string[] = [];
    for (const { path, from } of copies.filter(({ size }) => size <= SETTINGS_BYTES))
      secrets.push(...secretsInFile(path, await readFile(from, 'utf8')));
    return { copies, secrets };
  } catch (error) {
    throw new StepError({ kind: 'person' }, messageOf(error));
  }
}
