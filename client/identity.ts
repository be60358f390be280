import { homedir, userInfo } from 'node:os';
import { resolve } from 'node:path';
import { expandHome } from '../lib/common/paths.js';
import { literalKey } from '../lib/rubric/acts/signature.js';
import { gitConfig } from '../lib/workspace/git/repository.js';

export interface Actor {
  by: string;
  /** Whether they have named a key. */
  canSign: boolean;
}

const reads = new Map<string, Promise<string | null>>();

/** An act on a thousand loops asks once for each. Those that ask at the same time share one git process. */
function settingOf(cwd: string, key: string): Promise<string | null> {
  const name = `${key} ${cwd}`;
  const read = reads.get(name) ?? gitConfig(cwd, key).finally(() => reads.delete(name));
  reads.set(name, read);
  return read;
}

export async function whoAmI(cwd: string, as?: string): Promise<string> {
  return as ?? (await settingOf(cwd, 'user.email')) ?? userInfo().username;
}

export async function signingKey(cwd: string, given?: string): Promise<string | null> {
  const key = given ?? (await settingOf(cwd, 'user.signingkey'));
  return key === null || literalKey(key) ? key : resolve(cwd, expandHome(key, homedir()));
}
