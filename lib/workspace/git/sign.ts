import picomatch from 'picomatch';
import { messageOf } from '../../common/errors.js';
import { formatDuration } from '../../common/text.js';
import type { LoopSpec } from '../../spec/spec.js';
import { git, type GitOptions, splitNul } from './git.js';
import { type Repository, userGit } from './repository.js';

// Who commits, and with which signature. Both are as the user's own `git commit` would have them.

export type Person = LoopSpec['author'];

/** Null where git has not been told, and would make an address up from the machine's name. */
export async function identityOf(options: GitOptions, role: 'AUTHOR' | 'COMMITTER'): Promise<Person | null> {
  const command = ['-c', 'user.useConfigOnly=true', 'var', `GIT_${role}_IDENT`];
  const [, name, email] = /^(.+) <(.+)> /.exec(await git(command, { ...options, allow: [128] })) ?? [];
  return name && email ? { name, email } : null;
}

export interface Committer extends Person {
  /** Git's settings for signing. Null where it signs no commit. */
  signing: string[] | null;
}

/** `fallback` commits where git knows nobody, as on a cluster's worker. */
export async function committerOf(options: GitOptions, fallback: Person): Promise<Committer> {
  const config = (...args: string[]): Promise<string> => git(['config', ...args], { ...options, allow: [1] });
  const [person, signs] = await Promise.all([
    identityOf(options, 'COMMITTER'),
    config('--type=bool', 'commit.gpgsign'),
  ]);
  const settings = signs === 'true' ? await config('-z', '--get-regexp', String.raw`^(gpg\.|user\.signingkey$)`) : null;
  return { ...(person ?? fallback), signing: settings === null ? null : splitNul(settings) };
}

/** Where git has the user's settings for a repository. For a URL those are the global ones. */
export function settingsOf({ location, host }: Repository): GitOptions {
  return { cwd: host === null ? '/' : location, asUser: true };
}

/** Whether git has settings for a branch that hold only while it is checked out, and it is not. They may say how to sign. */
export async function hasDormantSettings(location: string, branch: string): Promise<boolean> {
  const keys = await userGit(location, ['config', '-z', '--name-only', '--get-regexp', '^includeif\\.onbranch:'], [1]);
  const globs = splitNul(keys).map((key) => key.replace(/^includeif\.onbranch:|\.path$/g, '').replace(/\/$/, '/**'));
  const own = globs.filter((glob) => picomatch.isMatch(branch, glob));
  if (own.length === 0) return false;
  const current = await userGit(location, ['branch', '--show-current']);
  return own.some((glob) => !picomatch.isMatch(current, glob));
}

export interface Commit {
  tree: string;
  parents: string[];
  message: string;
  author: Person;
  /** As in `1700000000 +0100`. The committer gets it too, so that the same input gives the same unsigned commit. */
  date: string;
}

export const CANNOT_SIGN =
  'commit.gpgsign is on, and git could not sign. A worker has no terminal to ask for a passphrase, so have the key unlocked in gpg-agent or ssh-agent.';

export class SigningError extends Error {
  override readonly name = 'SigningError';

  constructor(readonly detail: string) {
    super(`${CANNOT_SIGN} ${detail}`);
  }
}

/** Long enough to touch a key, or to answer a dialog. */
const SIGNER_MS = 60_000;

export async function makeCommit(options: GitOptions, commit: Commit, committer: Committer): Promise<string> {
  const { tree, parents, message, author, date } = commit;
  const env = {
    ...options.env,
    GIT_AUTHOR_NAME: author.name,
    GIT_AUTHOR_EMAIL: author.email,
    GIT_AUTHOR_DATE: date,
    GIT_COMMITTER_NAME: committer.name,
    GIT_COMMITTER_EMAIL: committer.email,
    GIT_COMMITTER_DATE: date,
  };
  const command = ['-c', 'i18n.commitEncoding=UTF-8', 'commit-tree', ...parents.flatMap((one) => ['-p', one]), tree];
  if (!committer.signing) return git([...command, '--no-gpg-sign'], { ...options, env, input: message });

  // With a signal git has no terminal. GPG_TTY would lead a prompt to one that is in other use by now.
  const timeout = AbortSignal.timeout(SIGNER_MS);
  const signal = AbortSignal.any(options.signal ? [options.signal, timeout] : [timeout]);
  try {
    return await git([...command, '-S'], { ...options, env: { ...env, GPG_TTY: '' }, input: message, signal });
  } catch (error) {
    options.signal?.throwIfAborted();
    throw new SigningError(
      timeout.aborted ? `The signer gave no answer in ${formatDuration(SIGNER_MS)}.` : messageOf(error),
    );
  }
}
