import { existsSync, readdirSync, type Stats, statSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { LRUCache } from 'lru-cache';
import { InputError, messageOf, StepError } from '../../common/errors.js';
import { LIMITS, MIB } from '../../common/limits.js';
import { isWithin } from '../../common/paths.js';
import type { Source } from '../../spec/spec.js';
import { isEnvFile, secretsInData, secretsInFile } from '../../workspace/commands/secrets.js';
import { isCheckout } from '../../workspace/git/store.js';

/** A file that the rubric's `copy` takes from the user's checkout. */
export interface Copy {
  /** Relative to the repository's root. */
  path: string;
  from: string;
  size: number;
  isExecutable: boolean;
  /** Changes with the file. */
  stamp: number;
}

/** A larger file is taken for data, in which only unmistakable secrets count, unless it is named like `.env`. */
const SETTINGS_BYTES = 64 * 1024;

/** Every step opens the copies, so a large file is searched only once for each change to it. */
const secretsOfLargeFiles = new LRUCache<string, string[]>({
  maxSize: LIMITS.draftBytes,
  sizeCalculation: (secrets) => secrets.reduce((sum, secret) => sum + secret.length, 1024),
});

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

/** Finds the copies for a step of a loop, and the secrets in them, which no output may show. */
export async function openCopies(
  source: Source,
  entries: string[],
  tracked: Iterable<string>,
): Promise<{ copies: Copy[]; secrets: string[] }> {
  try {
    const copies = findCopies(source, entries, tracked);
    const secrets: string[][] = [];
    for (const copy of copies) secrets.push(await secretsOf(copy));
    return { copies, secrets: secrets.flat() };
  } catch (error) {
    throw new StepError({ kind: 'person' }, messageOf(error));
  }
}

async function secretsOf({ path, from, size, stamp }: Copy): Promise<string[]> {
  if (size <= SETTINGS_BYTES) return secretsInFile(path, await readFile(from, 'utf8'));
  const key = `${from} ${size} ${stamp}`;
  const known = secretsOfLargeFiles.get(key);
  if (known) return known;
  const text = await readFile(from, 'utf8');
  const found = isEnvFile(path) ? secretsInFile(path, text) : secretsInData(text);
  // Cloned, because a slice of a string would keep the whole file in memory.
  const secrets = structuredClone([...new Set(found)]);
  secretsOfLargeFiles.set(key, secrets);
  return secrets;
}
