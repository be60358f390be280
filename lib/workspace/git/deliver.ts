import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf, StepError } from '../../common/errors.js';
import { short } from '../../common/text.js';
import type { RepoSource } from '../../spec/spec.js';
import type { Disk } from '../disk/disk.js';
import { historyOf } from './compare.js';
import { git, gitBytes, type GitOptions, gitScript, withoutPasswords } from './git.js';
import { tipOfRef, userGit } from './repository.js';
import { CANNOT_SIGN, type Commit, type Committer, makeCommit, SigningError } from './sign.js';
import { assertReachable, fetchFromAny, initRepository, type Store } from './store.js';

export interface Delivered extends Pick<Commit, 'tree' | 'message' | 'author'> {
  /** The base, or the last commit of a given draft. */
  parent: string;
  /** Its second parent, where it is a merge. */
  merged?: string;
  committer: Committer;
  /** Fixed before the first attempt, so that every attempt makes the same commit, but for its signature. */
  atMs: number;
}

/** Makes the one commit, and a branch that must not exist yet unless it is already that commit. */
export async function deliverBranch(
  { disk, store, source }: { disk: Disk; store: Store; source: RepoSource },
  branch: string,
  commit: Delivered,
): Promise<string> {
  assertReachable(source);
  const parents = parentsOf(commit);
  if (source.host !== null) for (const parent of parents) await assertHas(source, parent);
  if (parents.join() === source.commit) return publish(disk, store.dir, source, branch, commit);
  // Other loops share the store, and it holds no commit but their base.
  return disk.withScratch(async (dir) => {
    await initRepository(dir, store.format);
    await writeFile(join(dir, 'objects/info/alternates'), join(store.dir, 'objects'));
    for (const parent of parents) await fetchFromAny({ store: dir }, [source.location], parent);
    const parentsTree = await git(['rev-parse', `${commit.parent}^{tree}`], { cwd: dir });
    return publish(disk, dir, source, branch, commit, parentsTree === commit.tree && !commit.merged);
  });
}

function parentsOf({ parent, merged }: Delivered): string[] {
  return merged ? [parent, merged] : [parent];
}

async function publish(
  disk: Disk,
  dir: string,
  source: RepoSource,
  branch: string,
  delivered: Delivered,
  isEmpty = false,
): Promise<string> {
  const { parent, committer, atMs } = delivered;
  const commit = { ...delivered, parents: parentsOf(delivered), date: `${Math.floor(atMs / 1000)} +0000` };
  const unsigned = isEmpty ? parent : await makeCommit({ cwd: dir }, commit, { ...committer, signing: null });
  const signedIn = async (options: GitOptions): Promise<string> =>
    committer.signing && !isEmpty ? makeCommit(options, commit, committer) : unsigned;
  const ref = `refs/heads/${branch}`;
  try {
    if (source.host === null) return await push(dir, source, ref, await signedIn({ cwd: dir, asUser: true }));
    // The ceiling keeps git from taking an enclosing repository for one whose .git has gone.
    const theirs = { cwd: source.location, asUser: true, env: { GIT_CEILING_DIRECTORIES: `${source.location}/..` } };
    await copyIn(dir, theirs, unsigned, commit.parents);
    const hash = await signedIn(theirs);
    const env = { ...theirs.env, GIT_COMMITTER_NAME: committer.name, GIT_COMMITTER_EMAIL: committer.email };
    await git(['update-ref', '-m', 'countersign: deliver', ref, hash, ''], { ...theirs, env });
    return hash;
  } catch (error) {
    const found = await tipOfRef(source.location, ref).catch(() => undefined);
    if (found === unsigned) return found;
    // An earlier attempt has made it, with a signature of its own.
    if (
      found &&
      (await contentOf(await historyOf(disk, source, [found]), found)) === (await contentOf({ cwd: dir }, unsigned))
    )
      return found;
    if (error instanceof SigningError)
      throw new StepError({ kind: 'person' }, `${CANNOT_SIGN} Then retry.`, error.detail);
    const where = withoutPasswords(source.location);
    if (!found) throw new StepError({ kind: 'retry' }, `${branch} cannot be written to ${where}.`, messageOf(error));
    const advice = 'It was left alone. Rename or delete it, then retry.';
    throw new StepError({ kind: 'person' }, `Somebody else has made or moved ${branch} in ${where}. ${advice}`);
  }
}

/** All of a commit but its committer and its signature. */
async function contentOf(options: GitOptions, commit: string): Promise<string> {
  const text = await git(['cat-file', 'commit', commit], options);
  return text.replace(/\ncommitter [^]*?\n\n/, '\n\n');
}

async function assertHas({ location, commit: base }: RepoSource, commit: string): Promise<void> {
  const found = await userGit(location, ['rev-parse', '-q', '--verify', `${commit}^{commit}`], [1, 128]);
  if (found) return;
  const cause = `${location} no longer has the ${commit === base ? 'base' : 'commit'} ${short(commit)}, as after its history was rewritten, so no branch can be made.`;
  const advice =
    'The draft is kept. `countersign diff ID | git apply` brings its changes, and `countersign export` its files.';
  throw new StepError({ kind: 'person' }, `${cause} ${advice}`);
}

async function push(dir: string, { location }: RepoSource, ref: string, hash: string): Promise<string> {
  const options = ['-q', '--no-signed', '--no-follow-tags', '--recurse-submodules=no', `--force-with-lease=${ref}:`];
  await git(['push', ...options, '--', location, `${hash}:${ref}`], { cwd: dir, asUser: true });
  return hash;
}

const COPY_IN = `
git cat-file -e "$1^{commit}"
git unpack-objects -q`;

/** Not a push, which would run the repository's hooks, and fail on a base that has since been amended. */
async function copyIn(dir: string, theirs: GitOptions, hash: string, parents: string[]): Promise<void> {
  const range = `${[hash, ...parents].join('\n^')}\n`;
  const pack = await gitBytes(['pack-objects', '-q', '--revs', '--stdout'], { cwd: dir, input: range });
  await gitScript(COPY_IN, parents, { ...theirs, input: pack });
}
