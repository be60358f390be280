import { messageOf, ServiceError } from '../common/errors.js';
import { type GitOptions, gitScript, withoutPasswords } from '../git/git.js';
import type { NewPullRequest } from '../types/pull-request.js';

/** A repository that has the commit, and the remote's name or address. */
export interface Pushing {
  from: GitOptions;
  to: string;
}

/** Git's limit on one push option, less room for its name. */
const OPTION_BYTES = 65_000;
const CUT = '\n\n… The rest is left out for length.\n';
const ADDRESS = /https?:\/\/\S+\/(pulls|merge_requests)\/\d+/;
// A forge answers on standard error, and it may do so while it refuses the push.
const PUSH =
  'git -c core.hooksPath=/dev/null push --no-signed --no-follow-tags --recurse-submodules=no "$@" 2>&1 || echo FAILED';

/** Never forced, so that nothing which people have added to the branch is lost. Resolves to what the remote said. */
async function push({ from, to }: Pushing, refspec: string, options: string[] = []): Promise<string> {
  const args = [...options.map((option) => `--push-option=${option}`), '--', to, refspec];
  const said = await gitScript(PUSH, args, from).catch((error: unknown) => {
    throw new ServiceError(`The push failed: ${messageOf(error)}`);
  });
  return withoutPasswords(said.toString());
}

function assertPushed(said: string): string {
  if (!said.endsWith('FAILED\n')) return said;
  throw new ServiceError(`The push failed.\n${said.replace(/FAILED\n$/, '').trim()}`);
}

export async function pushBranch(pushing: Pushing, { commit, head }: NewPullRequest): Promise<void> {
  assertPushed(await push(pushing, `${commit}:refs/heads/${head}`));
}

/** Null where nothing had to be pushed, so that GitLab never saw the options. */
export async function openOnGitLab(pushing: Pushing, request: NewPullRequest): Promise<string | null> {
  const { commit, head, onto, title, body } = request;
  const description = fitted(body, (text) => text.replaceAll('\n', '\\n'));
  const options = ['create', `target=${onto}`, `title=${title}`, `description=${description}`];
  const said = await push(
    pushing,
    `${commit}:refs/heads/${head}`,
    options.map((option) => `merge_request.${option}`),
  );
  return ADDRESS.exec(assertPushed(said))?.[0] ?? null;
}

/** Gitea and Forgejo open a pull request for a push to `refs/for/`, and update the one of the same topic. */
export async function openOnGitea(pushing: Pushing, request: NewPullRequest): Promise<string | null> {
  const { commit, head, onto, title, body } = request;
  const description = fitted(body, (text) => `{base64}${Buffer.from(text).toString('base64')}`);
  const options = [`topic=${head}`, `title=${title}`, `description=${description}`];
  const said = await push(pushing, `${commit}:refs/for/${onto}`, options);
  const isThereAlready = /new commit is (the )?same (with|as)/i.test(said);
  return ADDRESS.exec(isThereAlready ? said : assertPushed(said))?.[0] ?? null;
}

/** Leaves out whole paragraphs from the end, until the encoded text fits. */
function fitted(body: string, encode: (text: string) => string): string {
  const paragraphs = body.split('\n\n');
  let encoded = encode(body);
  while (Buffer.byteLength(encoded) > OPTION_BYTES) {
    paragraphs.pop();
    encoded = encode(paragraphs.join('\n\n') + CUT);
  }
  return encoded;
}
