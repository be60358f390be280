// A loop knows its variables by their digests. The values stay in the supervisor's memory, to which every command adds
// those of its shell. So no loop can get another's, and after a restart any command with the same values will do.
import { createHmac, randomBytes } from 'node:crypto';
import { existsSync, linkSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { codeOf } from '../common/errors.js';
import type { Variables } from '../types/options.js';
import { askForValues } from './control-client.js';
import { withAbsolutePaths } from './environment.js';
import { lockFolder, prepareHome, readJson, writeJson } from './files.js';
import { holderOf } from './lock.js';

/** Looks values up by digest. The map lacks those that are unknown, and may hold more than was asked for. */
export type Keyring = (digests: string[]) => Promise<ReadonlyMap<string, string>>;

/** The digests of a shell's variables. An empty one counts as unset. */
export function digestsOf(home: string, env: NodeJS.ProcessEnv): Variables {
  const salt = saltOf(home);
  const digest = (name: string, value: string): string =>
    createHmac('sha256', salt).update(`${name}=${value}`).digest('base64url').slice(0, 16);
  const entries = Object.entries(withAbsolutePaths(env));
  return Object.fromEntries(entries.flatMap(([name, value]) => (value ? [[name, digest(name, value)]] : [])));
}

/** Keeps whoever has only the ledger from guessing a value. */
function saltOf(home: string): string {
  const path = join(home, 'salt');
  const known = readJson<string>(path);
  if (known) return known;
  prepareHome(home);
  try {
    // A link fails if another process has made the salt first, so that salt stays.
    // A damaged file is replaced by a rename.
    writeJson(path, randomBytes(32).toString('hex'), existsSync(path) && !readJson(path) ? renameSync : linkSync);
  } catch (error) {
    if (codeOf(error) !== 'EEXIST') throw error;
  }
  return saltOf(home);
}

/** A worker's keyring. It keeps every value that it has fetched, so its loops go on if the supervisor dies. */
export function keyringOf(home: string): Keyring {
  const values = new Map<string, string>();
  return async (digests) => {
    const unknown = digests.filter((digest) => !values.has(digest));
    const found = unknown.length > 0 ? await askForValues(holderOf(lockFolder(home)), unknown) : {};
    for (const [digest, value] of Object.entries(found)) values.set(digest, value);
    return values;
  };
}
