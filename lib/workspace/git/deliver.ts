import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf, StepError } from '../../common/errors.js';
import { short } from '../../common/text.js';
import type { LoopSpec, RepoSource } from '../../spec/spec.js';
import type { Disk } from '../disk/disk.js';
import { IDENTITY } from './base.js';
import { git, gitBytes, gitScript, withoutPasswords } from './git.js';
import { tipOfRef, userGit } from './repository.js';
import { assertReachable, fetchFromAny, initRepository, type Store } from './store.js';

export interface Commit {
  tree: string;
  /** The base, or the last commit of a given draft. */
  parent: string;
  message: string;
  author: LoopSpec['author'];
  /** Fixed before the first attempt, so that every attempt makes the same commit. */
  atMs: number;
}

/** Makes the one commit, and a branch that must not exist yet unless it is already that commit. */
export async function deliverBranch(
  { disk, store, source }: { disk: Disk; store: Store; source: RepoSource },
  branch: string,
  commit: Commit,
): Promise<string> {
  assertReachable(source);
  if (source.host !== null) await assertHas(source, commit.parent);
  if (commit.parent === source.commit) return publish(store.dir, source, branch, commit);
  // Other loops share the store, and it holds no commit but their base.
  return disk.withScratch(async (dir) => {
    await initRepository(dir, store.format);
    await writeFile(join(dir, 'objects/info/alternates'), join(store.dir, 'objects'));
    await fetchFromAny({ store: dir }, [source.location], commit.parent);
    const parentsTree = await git(['rev-parse', `${commit.parent}^{tree}`], { cwd: dir });
    return publish(dir, source, branch, commit, parentsTree === commit.tree);
  });
}

async function publish(
  dir: string,
  source: RepoSource,
  branch: string,
  commit: Commit,
  isEmpty = false,
): Promise<string> {
  const hash = isEmpty ? commit.parent : await makeCommit(dir, commit);
  const ref = `refs/heads/${branch}`;
  try {
    await (source.host === null ? push(dir, source, ref, hash) : copyIn(dir, source, ref, hash, commit.parent));
  } catch (error) {
    const found = await tipOfRef(source.location, ref).catch(() => undefined);
    if (found === hash) return hash;
    const where = withoutPasswords(source.location);
    if (!found) throw new StepError({ kind: 'retry' }, `${branch} cannot be written to ${where}.`, messageOf(error));
    const advice = 'It was left alone. Rename or delete it, then retry.';
    throw new StepError({ kind: 'person' }, `Somebody else has made or moved ${branch} in ${where}. ${advice}`);
  }
  return hash;
}

function makeCommit(dir: string, { tree, parent, message, author, atMs }: Commit): Promise<string> {
  const date = `${Math.floor(atMs / 1000)} +0000`;
  const by = { GIT_AUTHOR_NAME: author.name, GIT_AUTHOR_EMAIL: author.email };
  const env = { ...IDENTITY, ...by, GIT_AUTHOR_DATE: date, GIT_COMMITTER_DATE: date };
  return git(['commit-tree', '-p', parent, tree], { cwd: dir, input: message, env });
}

async function assertHas({ location, commit: base }: RepoSource, commit: string): Promise<void> {
  const found = await userGit(location, ['rev-parse', '-q', '--verify', `${commit}^{commit}`], [1, 128]);
  if (found) return;
  const cause = `${location} no longer has the ${commit === base ? 'base' : 'commit'} ${short(commit)}, as after its history was rewritten, so no branch can be made.`;
  const advice =
    'The draft is kept. `countersign diff ID | git apply` brings its changes, and `countersign export` its files.';
  throw new StepError({ kind: 'person' }, `${cause} ${advice}`);
}

async function push(dir: string, { location }: RepoSource, ref: string, hash: string): Promise<void> {
  const options = ['-q', '--no-signed', '--no-follow-tags', '--recurse-submodules=no', `--force-with-lease=${ref}:`];
  const args = [`--git-dir=${dir}`, 'push', ...options, '--', location, `${hash}:${ref}`];
  await git(args, { cwd: dir, asUser: true });
}

const COPY_IN = `
git cat-file -e "$1^{commit}"
git unpack-objects -q
git -c core.hooksPath=/dev/null update-ref -m 'countersign: deliver' "$2" "$3" ''`;

/** Not a push, which would run the repository's hooks, and fail on a base that has since been amended. */
async function copyIn(dir: string, source: RepoSource, ref: string, hash: string, parent: string): Promise<void> {
  const range = `${hash}\n^${parent}\n`;
  const pack = await gitBytes(['pack-objects', '-q', '--revs', '--stdout'], { cwd: dir, input: range });
  // The ceiling keeps git from taking an enclosing repository for one whose .git has gone.
  const env = { ...IDENTITY, GIT_CEILING_DIRECTORIES: `${source.location}/..` };
  await gitScript(COPY_IN, [parent, ref, hash], { cwd: source.location, input: pack, asUser: true, env });
}
