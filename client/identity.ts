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

export async function whoAmI(cwd: string, as?: string): Promise<string> {
  return as ?? (await gitConfig(cwd, 'user.email')) ?? userInfo().username;
}

export async function signingKey(cwd: string, given?: string): Promise<string | null> {
  const key = given ?? (await gitConfig(cwd, 'user.signingkey'));
  return key === null || literalKey(key) ? key : resolve(cwd, expandHome(key, homedir()));
}
