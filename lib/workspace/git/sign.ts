import picomatch from 'picomatch';
import { messageOf } from '../../common/errors.js';
import { formatDuration } from '../../common/text.js';
import type { Committing, LoopSpec } from '../../spec/spec.js';
import { git, type GitOptions, splitNul, withSettings } from './git.js';
import { type Repository, userGit } from './repository.js';

// Who commits, and with which signature. Both are as the user's own `git commit` would have them.

export type Person = LoopSpec['author'];

/** Null where git has not been told, and would make an address up from the machine's name. */
export async function identityOf(options: GitOptions, role: 'AUTHOR' | 'COMMITTER'): Promise<Person | null> {
  const command = ['-c', 'user.useConfigOnly=true', 'var', `GIT_${role}_IDENT`];
  const [, name, email] = /^(.+) <(.+)> /.exec(await git(command, { ...options, allow: [128] })) ?? [];
  return name && email ? { name, email } : null;
}

export async function committingOf(options: GitOptions): Promise<Committing> {
  const [person, answer] = await Promise.all([
    identityOf(options, 'COMMITTER'),
    git(['config', '--show-scope', '--type=bool', 'commit.gpgsign'], { ...options, allow: [1] }),
  ]);
  const [scope, value] = answer.split('\t');
  const sign = scope ? { isOn: value === 'true', scope } : null;
  return { person, sign, settings: sign?.isOn ? await signingSettingsOf(options) : [] };
}

async function signingSettingsOf(options: GitOptions): Promise<string[]> {
  const command = ['config', '-z', '--get-regexp', String.raw`^(gpg\.|user\.signingkey$)`];
  return splitNul(await git(command, { ...options, allow: [1] }));
}

export interface Committer extends Person {
  /** Git's settings for signing. Null where it signs no commit. */
  signing: string[] | null;
  /** Set where it signs only because the user's git did at the start. */
  isOnlyRecorded?: boolean;
}

/**
 * A worker's git may lack what the user's had. So what that said at the start stands in where this one names nobody,
 * and work that began with signing is signed.
 */
export async function committerOf(
  options: GitOptions,
  { author, committing: atStart }: Pick<LoopSpec, 'author' | 'committing'>,
): Promise<Committer> {
  const now = await committingOf(options);
  const person = now.person ?? atStart?.person ?? author;
  if (now.sign?.isOn) return { ...person, signing: now.settings };
  if (!atStart?.sign?.isOn || outranks(now.sign?.scope, atStart.sign.scope)) return { ...person, signing: null };
  return { ...person, signing: await signingSettingsOf(options), isOnlyRecorded: true };
}

/** The scopes that are the same for the user and the worker, weakest first. */
const SHARED_SCOPES = ['local', 'worktree', 'command'];

/** Whether a setting would have won at the start. Then it is new, and the user has turned signing off since. */
function outranks(scope: string | undefined, atStart: string): boolean {
  return SHARED_SCOPES.indexOf(scope ?? '') >= Math.max(0, SHARED_SCOPES.indexOf(atStart));
}

const SETTING_VARIABLE = /^GIT_CONFIG_(COUNT$|KEY_|VALUE_)/;
const LEADS_TO_SETTINGS = /^(GIT_CONFIG|GIT_COMMITTER_|(EMAIL|HOME|XDG_CONFIG_HOME)$)/;

/** Where a restart has `lost` variables that may have told git how to commit, what it said then takes their place. */
export function withRecordedSettings(
  env: NodeJS.ProcessEnv,
  lost: string[],
  atStart: Committing | undefined,
): NodeJS.ProcessEnv {
  if (!lost.some((name) => LEADS_TO_SETTINGS.test(name))) return env;
  // Git refuses to run with only some of these.
  const isBroken = lost.some((name) => SETTING_VARIABLE.test(name));
  const kept = Object.fromEntries(Object.entries(env).filter(([name]) => !isBroken || !SETTING_VARIABLE.test(name)));
  const { person, sign, settings = [] } = atStart ?? {};
  const signing = sign ? [`commit.gpgsign\n${sign.isOn}`, 'gpg.format\nopenpgp', ...settings] : [];
  return {
    ...withSettings(
      kept,
      signing.map((setting) => setting.split(/\n(.*)/s)),
    ),
    ...(person && { GIT_COMMITTER_NAME: person.name, GIT_COMMITTER_EMAIL: person.email }),
  };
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

const ONLY_RECORDED =
  "It was on at the start, and is not for the worker's git, which may lack the key too. Retry from a shell that has those settings, or give them to a cluster's worker.";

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
    const said = timeout.aborted ? `The signer gave no answer in ${formatDuration(SIGNER_MS)}.` : messageOf(error);
    throw new SigningError(committer.isOnlyRecorded ? `${ONLY_RECORDED} ${said}` : said);
  }
}
