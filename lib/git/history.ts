import { InputError, messageOf } from '../common/errors.js';
import { type Disk, hashOf } from '../disk/disk.js';
import { git, type GitOptions, withoutPasswords } from './git.js';
import type { Repository } from './repository.js';
import { formatOf, initRepository } from './store.js';

/**
 * How to run git where these commits have their history, which a loop's own store lacks. That is the user's repository
 * or, for a URL, a cached copy.
 */
export async function historyOf(disk: Disk, { location, host }: Repository, commits: string[]): Promise<GitOptions> {
  if (host !== null) return { cwd: location, asUser: true };
  const format = formatOf(commits[0]);
  const dir = await disk.cached(`${hashOf(location)}-history`, (fresh) => initRepository(fresh, format));
  const options = { cwd: dir, asUser: true, env: { GIT_DIR: dir } };
  // With a ref to each, a later fetch brings only what is new.
  const wanted = [...new Set(commits)].map((commit) => `${commit}:refs/fetched/${commit}\n`).join('');
  const fetch = ['-c', 'protocol.version=2', 'fetch', '-q', '--no-tags', '--stdin', '--', location];
  await disk
    .inTurn(dir, () => git(fetch, { ...options, input: wanted }))
    .catch((error: unknown) => {
      throw new InputError(`${withoutPasswords(location)} cannot be read: ${messageOf(error)}`);
    });
  return options;
}
