import { messageOf, StepError } from '../common/errors.js';
import { short } from '../common/text.js';
import type { LoopSpec, RepoSource } from '../types/options.js';
import { type Base, IDENTITY } from './base.js';
import { git, gitBytes, gitScript, withoutPasswords } from './git.js';
import { listRemote, userGit } from './repository.js';
import { assertReachable } from './store.js';

export interface Commit {
  tree: string;
  message: string;
  author: LoopSpec['author'];
  /** Fixed before the first attempt, so that every attempt makes the same commit. */
  atMs: number;
}

/** Makes the one commit, and a branch that must not exist yet unless it is already that commit. */
export async function deliverBranch(base: Base, source: RepoSource, branch: string, commit: Commit): Promise<string> {
  assertReachable(source);
  if (source.host !== null) await assertHasBase(source);
  const date = `${Math.floor(commit.atMs / 1000)} +0000`;
  const author = { GIT_AUTHOR_NAME: commit.author.name, GIT_AUTHOR_EMAIL: commit.author.email };
  const hash = await git(['commit-tree', '-p', source.commit, commit.tree], {
    cwd: base.store.dir,
    input: commit.message,
    env: { ...IDENTITY, ...author, GIT_AUTHOR_DATE: date, GIT_COMMITTER_DATE: date },
  });
  const ref = `refs/heads/${branch}`;
  try {
    await (source.host === null ? push : copyIn)(base, source, ref, hash);
  } catch (error) {
    const found = (await listRemote(source.location, [ref]).catch(() => null))?.get(ref);
    if (found === hash) return hash;
    const where = withoutPasswords(source.location);
    if (!found) throw new StepError({ kind: 'retry' }, `${branch} cannot be written to ${where}.`, messageOf(error));
    const advice = 'It was left alone. Rename or delete it, then retry.';
    throw new StepError({ kind: 'person' }, `Somebody else has made or moved ${branch} in ${where}. ${advice}`);
  }
  return hash;
}

async function assertHasBase({ location, commit }: RepoSource): Promise<void> {
  const found = await userGit(location, ['rev-parse', '-q', '--verify', `${commit}^{commit}`], [1, 128]);
  if (found) return;
  const cause = `${location} no longer has the base ${short(commit)}, as after its history was rewritten, so no branch can be made.`;
  const advice =
    'The draft is kept. `countersign diff ID | git apply` brings its changes, and `countersign export` its files.';
  throw new StepError({ kind: 'person' }, `${cause} ${advice}`);
}

async function push({ store }: Base, { location }: RepoSource, ref: string, hash: string): Promise<void> {
  const options = ['-q', '--no-signed', '--no-follow-tags', '--recurse-submodules=no', `--force-with-lease=${ref}:`];
  const args = [`--git-dir=${store.dir}`, 'push', ...options, '--', location, `${hash}:${ref}`];
  await git(args, { cwd: store.dir, asUser: true });
}

const COPY_IN = `
git cat-file -e "$1^{commit}"
git unpack-objects -q
git -c core.hooksPath=/dev/null update-ref -m 'countersign: deliver' "$2" "$3" ''`;

/** Not a push, which would run the repository's hooks, and fail on a base that has since been amended. */
async function copyIn({ store }: Base, source: RepoSource, ref: string, hash: string): Promise<void> {
  const range = `${hash}\n^${source.commit}\n`;
  const pack = await gitBytes(['pack-objects', '-q', '--revs', '--stdout'], { cwd: store.dir, input: range });
  // The ceiling keeps git from taking an enclosing repository for one whose .git has gone.
  const env = { ...IDENTITY, GIT_CEILING_DIRECTORIES: `${source.location}/..` };
  await gitScript(COPY_IN, [source.commit, ref, hash], { cwd: source.location, input: pack, asUser: true, env });
}
