import { messageOf } from '../../common/errors.js';
import { short } from '../../common/text.js';
import { IDENTITY } from '../../workspace/git/base.js';
import { git, type GitOptions, splitNul } from '../../workspace/git/git.js';
import { type Repository, tipOfRef, userGit } from '../../workspace/git/repository.js';

function push(
  history: GitOptions,
  { location }: Repository,
  ref: string,
  commit: string,
  expected: string,
): Promise<string> {
  const options = [
    '-q',
    '--no-signed',
    '--no-follow-tags',
    '--recurse-submodules=no',
    `--force-with-lease=${ref}:${expected}`,
  ];
  return git(['push', ...options, '--', location, `${commit}:${ref}`], history);
}

/** Makes a ref that must not exist yet, unless it is already that commit. */
export async function createRef(
  history: GitOptions,
  repository: Repository,
  ref: string,
  commit: string,
): Promise<void> {
  const found = await tipOfRef(repository.location, ref);
  if (found === commit) return;
  if (found) throw new Error(`Somebody else has made ${ref}. It was left alone.`);
  if (repository.host === null) await push(history, repository, ref, commit, '');
  else await git(['update-ref', '-m', 'countersign: land', ref, commit, ''], { ...history, env: IDENTITY });
}

/** Keeps a commit that no branch has where a loop can start from it. */
export function keepAsBase(history: GitOptions, repository: Repository, commit: string): Promise<void> {
  return createRef(history, repository, `refs/countersign/${commit}`, commit);
}

/** Fast-forwards a branch that is still at `from`. Gives the reason why it did not, or null. */
export async function moveTarget(
  history: GitOptions,
  repository: Repository,
  { branch, from, to }: { branch: string; from: string; to: string },
): Promise<string | null> {
  const ref = `refs/heads/${branch}`;
  const now = await tipOfRef(repository.location, ref);
  if (now === to) return null;
  if (now !== from) return `It has moved on from ${short(from)}, which the gate had. Land again.`;
  try {
    if (repository.host !== null) return await moveHere(repository.location, ref, to);
    await push(history, repository, ref, to, from);
    return null;
  } catch (error) {
    return `Git refused: ${messageOf(error)}`;
  }
}

async function moveHere(location: string, ref: string, to: string): Promise<string | null> {
  const checkout = await checkoutWith(location, ref);
  // Unlike update-ref, a fetch refuses a branch that is being rebased or bisected.
  if (checkout === null)
    await userGit(location, ['fetch', '-q', '--no-write-fetch-head', '--no-recurse-submodules', '.', `${to}:${ref}`]);
  else if (await userGit(checkout, ['status', '--porcelain', '--untracked-files=no']))
    return `It is checked out in ${checkout}, which has uncommitted changes.`;
  else await userGit(checkout, ['merge', '-q', '--ff-only', '--no-overwrite-ignore', '--no-autostash', to]);
  return null;
}

async function checkoutWith(location: string, ref: string): Promise<string | null> {
  const lines = splitNul(await userGit(location, ['worktree', 'list', '--porcelain', '-z']));
  const at = lines.indexOf(`branch ${ref}`);
  const named = at === -1 ? undefined : lines.slice(0, at).findLast((line) => line.startsWith('worktree '));
  return named?.slice('worktree '.length) ?? null;
}
