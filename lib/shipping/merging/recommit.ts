import { LRUCache } from 'lru-cache';
import { hashOf } from '../../common/hash.js';
import { LIMITS } from '../../common/limits.js';
import { draftsNamedIn } from '../../views/commit.js';
import { IDENTITY } from '../../workspace/git/base.js';
import { git, type GitOptions } from '../../workspace/git/git.js';
import { type Commit, type Committer, makeCommit } from '../../workspace/git/sign.js';
import { log } from './commits.js';

/** Commits that need no remaking. Each step of a plan has all those before it stacked again, and would ask git of each. */
const kept = new LRUCache<string, true>({ max: LIMITS.batchLoops });

/**
 * Gives the commits that were made here the user's own name and signature, and returns the new `to`. A merge is tried
 * under our name and unsigned, since most tries are thrown away. People's commits stay as they are, where their parents do.
 */
export async function recommit(
  history: GitOptions,
  { from, to }: { from: string; to: string },
  committer: Committer,
): Promise<string> {
  const key = hashOf(from, to, committer);
  if (kept.get(key)) return to;
  const remade = new Map<string, string>();
  for (const one of await log(history, [to, `^${from}`])) {
    const parents = one.parents.map((parent) => remade.get(parent) ?? parent);
    const isOurs = one.committer === IDENTITY.GIT_COMMITTER_EMAIL;
    const lacksSignature =
      committer.signing && draftsNamedIn(one.message).length > 0 && !(await isSigned(history, one.hash));
    if (isOurs || lacksSignature || parents.join() !== one.parents.join())
      remade.set(one.hash, await commitOnce(history, { ...one, parents, tree: `${one.hash}^{tree}` }, committer));
  }
  const top = remade.get(to) ?? to;
  if (top === to) kept.set(key, true);
  return top;
}

async function isSigned(history: GitOptions, commit: string): Promise<boolean> {
  const [headers = ''] = (await git(['cat-file', 'commit', commit], history)).split('\n\n', 1);
  return /^gpgsig/m.test(headers);
}

/** Most signatures differ each time. A ref remembers the first, so that a retry and a later landing get the same commit. */
async function commitOnce(history: GitOptions, commit: Commit, committer: Committer): Promise<string> {
  const unsigned = await makeCommit(history, commit, { ...committer, signing: null });
  if (!committer.signing) return unsigned;
  const ref = `refs/countersign/signed/${hashOf(unsigned, committer.signing)}`;
  const remembered = (): Promise<string> => git(['rev-parse', '-q', '--verify', ref], { ...history, allow: [1] });
  const earlier = await remembered();
  if (earlier) return earlier;
  const signed = await makeCommit(history, commit, committer);
  // Another step may have been quicker.
  await git(['update-ref', ref, signed, ''], { ...history, allow: [128] });
  return (await remembered()) || signed;
}
