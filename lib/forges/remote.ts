import { InputError } from '../common/errors.js';
import { some } from '../common/text.js';
import { gitConfig, type Repository, userGit } from '../git/repository.js';

export interface Remote {
  /** What git is told to push to. */
  to: string;
  /** As the user wrote it, which shows the forge even where git rewrites it. */
  address: string;
  /** As git pushes to it. */
  url: string;
}

export async function remoteOf({ location, host }: Repository, asked?: string): Promise<Remote> {
  if (host === null) return { to: location, address: location, url: location };
  const names = (await userGit(location, ['remote'])).split('\n').filter(Boolean);
  const usual = names.length === 1 ? names[0] : 'origin';
  const name = asked ?? (await gitConfig(location, 'remote.pushDefault')) ?? usual;
  if (names.length === 0)
    throw new InputError(`${location} has no remote to push to. Add one with \`git remote add\`.`);
  if (name === undefined || !names.includes(name))
    throw new InputError(`${location} has no remote "${name}". Name one with --remote: ${some(names)}.`);
  const url = await userGit(location, ['remote', 'get-url', '--push', '--', name]);
  return { to: name, address: (await gitConfig(location, `remote.${name}.url`)) ?? url, url };
}

/** As a remote knows it: `origin/main` is `main`. */
export async function nameOnRemote({ location, host }: Repository, branch: string): Promise<string> {
  if (host === null) return branch;
  const args = ['rev-parse', '--verify', '-q', '--symbolic-full-name', '--end-of-options', branch];
  return /^refs\/remotes\/[^/]+\/(.+)/.exec(await userGit(location, args, [1, 128]))?.[1] ?? branch;
}
