import { once } from 'node:events';
import { createServer } from 'node:http';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { folder, writeFiles } from './files.js';
import { need } from './needs.js';

const OWNER = { id: 'U1', login: 'acme' };
const REPOSITORY = {
  id: 'R1',
  name: 'shop',
  owner: OWNER,
  viewerPermission: 'WRITE',
  defaultBranchRef: { name: 'main' },
};

/** As much of GitHub's API as the real `gh` asks for. Its settings send every request to this socket. */
export async function startGitHub() {
  const pulls: any[] = [];
  const answer = ({ query, variables }) => {
    if (query.includes('createPullRequest')) {
      const url = `https://github.com/acme/shop/pull/${pulls.length + 1}`;
      const head = variables.input.headRefName.replace('acme:', '');
      pulls.push({ ...variables.input, id: 'P1', number: pulls.length + 1, url, state: 'OPEN', headRefName: head });
      return { createPullRequest: { pullRequest: { id: 'P1', url } } };
    }
    if (query.includes('updatePullRequest')) {
      pulls[0].body = variables.input.body;
      return { updatePullRequest: { __typename: 'UpdatePullRequestPayload' } };
    }
    const shown = pulls.map(({ id, number, url, state, headRefName }) => ({
      id,
      number,
      url,
      state,
      headRefName,
      headRepositoryOwner: OWNER,
    }));
    const nodes = shown.filter(({ headRefName }) => Object.values(variables ?? {}).includes(headRefName));
    if (query.includes('pullRequests(')) return { repository: { pullRequests: { nodes, pageInfo: {} } } };
    if (query.includes('PullRequestByNumber')) return { repository: { pullRequest: shown[0] } };
    return /query Repository(Info|Network)/.test(query)
      ? { repository: REPOSITORY, repo_000: REPOSITORY, viewer: OWNER }
      : {};
  };
  const server = createServer((request, response) => {
    void text(request).then((body) => {
      const data = answer(JSON.parse(body || '{"query":""}'));
      response.setHeader('content-type', 'application/json').end(JSON.stringify({ data }));
    });
  });
  const dir = folder();
  await once(server.listen(join(dir, 's')), 'listening');
  writeFiles(dir, { 'config.yml': `version: 1\nhttp_unix_socket: ${join(dir, 's')}\n` });
  const env = {
    PATH: `${dirname(need('gh'))}:${process.env.PATH}`,
    GH_CONFIG_DIR: dir,
    GH_TOKEN: 'dummy',
    GH_TELEMETRY: '0',
    DO_NOT_TRACK: '1',
  };
  return { pulls, env, stop: () => void server.close() };
}
