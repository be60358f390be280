import { messageOf, ServiceError } from '../../common/errors.js';
import { inertOnGitLab } from '../../views/markdown.js';
import { git, type GitOptions, gitScript, withoutPasswords } from '../../workspace/git/git.js';
import { listRemote } from '../../workspace/git/repository.js';
import { addressOf } from './forge.js';
import type { Remote } from './remotes.js';
import type { NewPullRequest } from './types.js';

// Pushes a result. On GitLab and Gitea, the push also opens its pull request.

/** A repository that has the commit, and the remote that is to get it. */
export interface Pushing {
  from: GitOptions;
  remote: Remote;
}

/** The branch has commits that the result lacks, or has lost some that it has. */
export class BranchHasMoved extends ServiceError {}

/** A result, and the commits that its branch is known to have had. */
export interface Outgoing {
  commit: string;
  base: string;
  seen: string[];
}

/** Whether a push would undo somebody's taking a commit off the branch, which git accepts as a fast-forward. */
export async function bringsBack(history: GitOptions, tip: string, { commit, base, seen }: Outgoing): Promise<boolean> {
  const added = await git(['rev-list', commit, `^${tip}`, `^${base}`], history);
  return seen.some((one) => added.includes(one));
}

/** Git leaves this to a hook, and hooks are off. A repository at a URL got the content with the result's branch. */
export async function pushLfsContent({ from, remote }: Pushing, commit: string): Promise<void> {
  const attributes = ['grep', '-lF', 'filter=lfs', commit, '--', ':(top,glob)**/.gitattributes'];
  if (!(await git(attributes, { ...from, allow: [1] }))) return;
  // Where git has no such filter, no draft with new content was delivered.
  if (!(await git(['config', '--get-regexp', String.raw`^filter\.lfs\.`], { ...from, allow: [1] }))) return;
  await git(['lfs', 'push', '--', remote.to, commit], from).catch((error: unknown) => {
    throw new ServiceError(`The content of its LFS files was not pushed: ${messageOf(error)}`);
  });
}

/** Git's limit on one push option, less room for its name. */
const OPTION_BYTES = 65_000;
const CUT = '\n\n… The rest is left out for length.\n';
const ADDRESS = /https?:\/\/\S+\/(pulls|merge_requests)\/\d+/;
// A forge answers on standard error, and it may do so while it refuses the push.
const PUSH =
  'git -c core.hooksPath=/dev/null push --no-signed --no-follow-tags --recurse-submodules=no "$@" 2>&1 || echo FAILED';

/** Never forced, so that nothing which people have added to the branch is lost. Resolves to what the remote said. */
async function push({ from, remote }: Pushing, refspec: string, options: string[] = []): Promise<string> {
  const args = [...options.map((option) => `--push-option=${option}`), '--', remote.to, refspec];
  const said = await gitScript(PUSH, args, from).catch((error: unknown) => {
    throw new ServiceError(`The push failed: ${messageOf(error)}`);
  });
  return withoutPasswords(said.toString());
}

function assertPushed(said: string, { head }: NewPullRequest): string {
  if (!said.endsWith('FAILED\n')) return said;
  if (/\((fetch first|non-fast-forward)\)|cannot lock ref .* but expected/.test(said))
    throw new BranchHasMoved(`${head} has commits on the remote that the result lacks, so nothing was pushed.`);
  throw new ServiceError(`The push failed.\n${said.replace(/FAILED\n$/, '').trim()}`);
}

export async function pushBranch(pushing: Pushing, request: NewPullRequest): Promise<void> {
  assertPushed(await push(pushing, `${request.commit}:refs/heads/${request.head}`), request);
}

/** `known` is the address of the request that the branch has already. Null where there is none to be found. */
export async function openOnGitLab(pushing: Pushing, request: NewPullRequest, known?: string): Promise<string | null> {
  const { commit, head, onto, title, body } = request;
  const options = [
    'create',
    `target=${onto}`,
    ...(known ? [] : [`title=${inertOnGitLab(title)}`]),
    `description=${fitted(inertOnGitLab(body))}`,
  ];
  const said = await push(
    pushing,
    `${commit}:refs/heads/${head}`,
    options.map((option) => `merge_request.${option}`),
  );
  return ADDRESS.exec(assertPushed(said, request))?.[0] ?? known ?? findByRef(pushing.remote, 'merge-requests', commit);
}

/** Leaves out whole paragraphs from the end, until the text fits. A push option has no line breaks of its own. */
function fitted(body: string): string {
  const paragraphs = body.split('\n\n');
  let encoded = body.replaceAll('\n', '\\n');
  while (Buffer.byteLength(encoded) > OPTION_BYTES) {
    paragraphs.pop();
    encoded = (paragraphs.join('\n\n') + CUT).replaceAll('\n', '\\n');
  }
  return encoded;
}

/** No push can change a description there, and older versions take only one line. So this says nothing of any commit. */
const LASTING_BODY =
  "Opened with Countersign. Each of its commits' messages says what changed and how it was judged, and `countersign verify` tells whether the head is approved.";

/** Gitea and Forgejo open a pull request for a push to `refs/for/`, and update the one of the same topic. */
export async function openOnGitea(pushing: Pushing, request: NewPullRequest, known?: string): Promise<string | null> {
  const { commit, head, onto, title } = request;
  await pushBranch(pushing, request);
  // They count only for a new pull request, which is also what follows one that was closed.
  const first = [`title=${title.replace(/^\{base64\}/, ' $&')}`, `description=${LASTING_BODY}`];
  const said = await push(pushing, `${commit}:refs/for/${onto}`, [`topic=${head}`, ...first]);
  const isThereAlready = /new commit is (the )?same (with|as)/i.test(said);
  const printed = ADDRESS.exec(isThereAlready ? said : assertPushed(said, request))?.[0];
  return printed ?? known ?? findByRef(pushing.remote, 'pull', commit);
}

/** A forge prints no address where a setting says so, or where an attempt that died has pushed already. It has a ref. */
async function findByRef(
  { url, address }: Remote,
  kind: 'merge-requests' | 'pull',
  commit: string,
): Promise<string | null> {
  const refs = [...(await listRemote(url, [`refs/${kind}/*/head`]))].filter(([, tip]) => tip === commit);
  const number = Math.max(...refs.map(([ref]) => Number(ref.split('/')[2])));
  const at = addressOf(address);
  if (!at || refs.length === 0) return null;
  return `${at.origin ?? `https://${at.host}`}/${at.path}/${kind === 'pull' ? 'pulls' : '-/merge_requests'}/${number}`;
}
