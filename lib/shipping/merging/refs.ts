import { messageOf } from '../../common/errors.js';
import { short } from '../../common/text.js';
import { IDENTITY } from '../../workspace/git/base.js';
import { git, type GitOptions, gitScript, SAFE_FLAGS } from '../../workspace/git/git.js';
import { type Repository, tipOfRef, userGit, worktreesOf } from '../../workspace/git/repository.js';

export const PUSH_OPTIONS = ['-q', '--no-signed', '--no-follow-tags', '--recurse-submodules=no'];

function push(
  history: GitOptions,
  { location }: Repository,
  ref: string,
  commit: string,
  expected: string,
): Promise<string> {
  const lease = `--force-with-lease=${ref}:${expected}`;
  return git(['push', ...PUSH_OPTIONS, lease, '--', location, `${commit}:${ref}`], history);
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
  return createRef(history, repository, keptRefOf(commit), commit);
}

export function keptRefOf(commit: string): string {
  return `refs/countersign/${commit}`;
}

/** Fast-forwards a branch that is still at `from`, or at `behindAt` below it. Gives the reason why it did not, or null. */
export async function moveTarget(
  history: GitOptions,
  repository: Repository,
  { branch, from, behindAt, to }: { branch: string; from: string; behindAt?: string; to: string },
): Promise<string | null> {
  const ref = `refs/heads/${branch}`;
  const now = await tipOfRef(repository.location, ref);
  if (now === to) return null;
  if (!now || (now !== from && now !== behindAt))
    return `It has moved on from ${short(from)}, which the gate had. Land again.`;
  try {
    if (repository.host !== null) return await moveHere(repository.location, { ref, from: now, to });
    await push(history, repository, ref, to, from);
    return null;
  } catch (error) {
    return `Git refused: ${messageOf(error)}`;
  }
}

async function moveHere(
  location: string,
  { ref, from, to }: Record<'ref' | 'from' | 'to', string>,
): Promise<string | null> {
  const checkout = await checkoutWith(location, ref);
  if (checkout === null) {
    // Unlike update-ref, a fetch refuses a branch that is being rebased or bisected.
    await userGit(location, ['fetch', '-q', '--no-write-fetch-head', '--no-recurse-submodules', '.', `${to}:${ref}`]);
    return null;
  }
  // With a signal it runs detached. This one never fires, so that the update outlasts the worker.
  const detached = { cwd: checkout, asUser: true, signal: new AbortController().signal };
  const said = (await gitScript(UPDATE_CHECKOUT, [ref, from, to, ...SAFE_FLAGS], detached)).toString().trim();
  return said === '' ? null : `It is checked out in ${checkout}, ${said}.`;
}

/**
 * Fast-forwards a checkout, or prints why not. It holds the index's lock from its first look to its last, so that nobody
 * switches branch or commits in between. The lock has its process id, so that a second attempt waits for the first.
 */
const UPDATE_CHECKOUT = String.raw`
ref=$1 from=$2 to=$3; shift 3
index=$(git rev-parse --path-format=absolute --git-path index)
tries=0
until (set -C; echo "$$" > "$index.lock") 2>/dev/null; do
  holder=$(head -c 10 "$index.lock" 2>/dev/null | tr -d '\0' || true)
  if ! [[ $holder =~ ^[0-9]+$ ]] || ! kill -0 "$holder" 2>/dev/null; then tries=$((tries + 1)); fi
  if [ "$tries" -gt 20 ]; then echo "where another git holds $index.lock"; exit; fi
  sleep 0.1
done
export GIT_INDEX_FILE=$index.countersign
trap 'rm -f "$GIT_INDEX_FILE" "$index.lock"' EXIT
isAt() { [ "$(git rev-parse "$ref")" = "$1" ]; }
if isAt "$to"; then exit; fi
cp -p "$index" "$GIT_INDEX_FILE"
# A merge touches nothing inside a submodule, so one that lacks an update is not in its way.
changes=$(git "$@" status --porcelain --untracked-files=no --ignore-submodules=all)
if [ -n "$changes" ]; then echo 'which has uncommitted changes'; exit; fi
if [ "$(git symbolic-ref -q HEAD)" != "$ref" ] || ! isAt "$from"; then echo 'whose branch has just changed'; exit; fi
# A write to the pipe of a dead worker would kill git, so its words are kept until it has ended.
said=$(git "$@" merge -q --ff-only --no-overwrite-ignore --no-autostash "$to" 2>&1) || { echo "$said" >&2; exit 1; }
mv "$GIT_INDEX_FILE" "$index"
isAt "$to" || echo 'where a new branch was begun at that moment, and has got the result instead'
`;

/** The worktree in which a branch is checked out. */
export async function checkoutWith(location: string, ref: string): Promise<string | null> {
  return (await worktreesOf(location)).find((one) => one.ref === ref)?.path ?? null;
}
