import { homedir } from 'node:os';
import { isAbsolute, join } from 'node:path';

/** Where installed programs are kept, for every home of this user. */
export function cacheFolder(env: NodeJS.ProcessEnv): string {
  return userFolder(env, 'XDG_CACHE_HOME', '.cache', 'Caches');
}

export function userFolder(env: NodeJS.ProcessEnv, variable: string, onLinux: string, onMac: string): string {
  const chosen = env[variable];
  if (chosen && isAbsolute(chosen)) return join(chosen, 'countersign');
  return join(env.HOME || homedir(), process.platform === 'darwin' ? join('Library', onMac) : onLinux, 'countersign');
}
