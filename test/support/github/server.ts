import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { afterAll, beforeAll, expect, vi } from 'vitest';
import { folder, writeFiles } from '../files.js';
import { pathOf } from '../needs.js';
import { operation } from './openapi.js';
import { FakeRepository, ME } from './repository.js';
import { type Answer, ROUTES } from './routes.js';

// A GitHub for the real `gh`, whose settings send every request to this socket. Git is sent to bare repositories here.

export class FakeGitHub {
  readonly root = folder();
  readonly repositories = new Map<string, FakeRepository>();
  /** Each way in which a request or a reply has differed from GitHub's description. */
  readonly faults: string[] = [];
  readonly server = createServer((request, response) => {
    void this.answer(request)
      .catch((error): Answer => {
        this.faults.push(`${request.method} ${request.url}: ${error.stack}`);
        return { status: 500, body: {} };
      })
      .then(({ status = 200, headers, body }) => {
        const type = typeof body === 'string' ? 'text/plain' : 'application/json; charset=utf-8';
        response.writeHead(status, { 'content-type': type, ...headers });
        response.end(typeof body === 'string' ? body : JSON.stringify(body));
      });
  });

  /** For a command, a library or a worker. */
  env(gh: 'gh' | 'debian-gh' = 'gh') {
    return {
      PATH: `${dirname(pathOf(gh) ?? '/none/gh')}:${process.env.PATH}`,
      GH_CONFIG_DIR: this.root,
      GH_TOKEN: ME,
      GH_TELEMETRY: '0',
      DO_NOT_TRACK: '1',
      COUNTERSIGN_POLL: '1s',
    };
  }

  /** Publishes a checkout, and makes that its `origin`. */
  create(checkout: string, owner = 'acme') {
    return new FakeRepository(this, `${owner}/shop-${this.repositories.size}`, checkout);
  }

  private async answer(request: IncomingMessage): Promise<Answer> {
    const url = new URL(request.url!, 'https://api.github.com');
    if (url.pathname.startsWith('/stored-log/'))
      return { body: Buffer.from(url.pathname.slice(12), 'base64url').toString() };
    const sent = await text(request);
    const body = sent ? JSON.parse(sent) : undefined;
    const { name, handle, params } = routeFor(`${request.method} ${url.pathname}`);
    const described = operation(name);
    const note = (faults: string[]) => this.faults.push(...faults.map((fault) => `${name}: ${fault}`));
    note(described.faultsOfRequest(url.searchParams, body));

    const repo = this.repositories.get(`${params.owner}/${params.repo}`)!;
    const login = request.headers.authorization?.split(' ').at(-1) ?? '';
    // Limits and outages may meet any request, and so stand in no operation's description.
    const mishap =
      name.includes('/repos/') && !repo ? { status: 404, body: { message: 'Not Found' } } : await repo?.mishap?.(name);
    const answer = mishap ?? handle({ repo, params, body, login, query: url.searchParams });
    const sentBack =
      mishap || answer.isUndescribed ? answer : conditional(request, paged(url, answer, described, note));
    repo?.requests.push({ name, status: sentBack.status ?? 200, at: Date.now() });
    await repo?.afterRequest?.(name);
    return sentBack;
  }
}

function routeFor(asked: string) {
  for (const [name, handle] of Object.entries(ROUTES)) {
    const found = new RegExp(`^${name.replace(/\{(\w+)\}/g, '(?<$1>[^/]+)')}$`).exec(asked);
    if (found) return { name, handle, params: found.groups ?? {} };
  }
  throw new Error('The fake has no such route.');
}

function paged(
  url: URL,
  answer: Answer,
  described: ReturnType<typeof operation>,
  note: (faults: string[]) => void,
): Answer {
  const { status = 200, list, wrap = (entries) => entries } = answer;
  const size = Math.min(100, Number(url.searchParams.get('per_page') ?? 30));
  const page = Number(url.searchParams.get('page') ?? 1);
  const { body, faults } = described.reply(
    status,
    list ? wrap(list.slice((page - 1) * size, page * size)) : answer.body,
  );
  note(faults);
  url.searchParams.set('page', String(page + 1));
  const link = list && list.length > page * size ? { link: `<${url.href}>; rel="next"` } : null;
  return { status, body, headers: { ...answer.headers, ...link } };
}

/** As on GitHub, the tag is of the body alone, and an answer that has not changed has no other header. */
function conditional({ method, headers }: IncomingMessage, answer: Answer): Answer {
  if (method !== 'GET' || answer.status !== 200) return answer;
  const etag = `W/"${createHash('sha256').update(JSON.stringify(answer.body)).digest('hex')}"`;
  return headers['if-none-match'] === etag
    ? { status: 304, headers: { etag } }
    : { ...answer, headers: { ...answer.headers, etag } };
}

/** One for the tests of a file, made before their stack. It fails if anything that was said differs from GitHub's description. */
export function useGitHub(): FakeGitHub {
  const github = new FakeGitHub();
  const socket = join(github.root, 's');
  writeFiles(github.root, {
    'config.yml': `version: 1\nhttp_unix_socket: ${socket}\n`,
    gitconfig: `[url "${github.root}/"]\ninsteadOf = https://github.com/\n[protocol "https"]\nallow = never\n[protocol "ssh"]\nallow = never\n`,
  });
  beforeAll(async () => {
    // The library's git has this process's own variables, and the stack's are made from those.
    vi.stubEnv('GIT_CONFIG_GLOBAL', join(github.root, 'gitconfig'));
    await once(github.server.listen(socket), 'listening');
  });
  afterAll(() => {
    vi.unstubAllEnvs();
    github.server.close().closeAllConnections();
    expect(github.faults).toEqual([]);
  });
  return github;
}
