import { once } from 'node:events';
import { chmodSync, existsSync, readdirSync, rmSync } from 'node:fs';
import { createServer, type Server } from 'node:http';
import { type AddressInfo, connect, createServer as createTcpServer } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { connect as connectLibrary } from '../../client/index.js';
import { inTurns, writeFiles } from '../../examples/model/replies.js';
import { type ModelServer, type Script, startModelServer } from '../../examples/model/server.js';
import { gone, kill, pidsOf, query, TestHome } from '../stack/support.js';
import { ANSWER_CHECK, answerRepository, folder, OWNER, SOLVE, writerOf } from '../support/files.js';
import { latch } from '../support/holds.js';
import { runCli, until } from '../support/stack.js';

const KEY = 'sk-ant-dummy-that-is-accepted';
const home = new TestHome();
let model: ModelServer;
let script: Script = (request) => writeFiles(request, { 'answer.txt': '42\n' });

beforeAll(async () => void (model = await startModelServer((request) => script(request), { key: KEY })));
afterAll(() => model.close().then(() => home.remove()));

const portOf = (server: Server) => (server.address() as AddressInfo).port;

function cli(key: string | undefined, ...args: string[]) {
  const { env } = home.settings({ ANTHROPIC_API_KEY: key, ANTHROPIC_BASE_URL: key && model.url });
  return runCli([...args, '--json'], { env });
}
const run = (key: string | undefined, ...args: string[]) =>
  cli(key, 'run', 'Make the answer 42', '--repo', answerRepository(), ...args);

/** Listens on the port of a server that is dead, until its clients have tried it so many times. */
async function turnAway(port: number, times: number): Promise<void> {
  let tries = 0;
  const server = createTcpServer((socket) => (tries++, socket.destroy()));
  await once(server.listen(port, '127.0.0.1'), 'listening');
  try {
    await until(() => tries >= times);
  } finally {
    await once(server.close(), 'close');
  }
}

test('a missing key is said before anything starts', async () => {
  const { code, stderr, stdout } = await run(undefined);
  expect([code, stdout + stderr]).toEqual([2, expect.stringContaining('ANTHROPIC_API_KEY is not set')]);
  expect(existsSync(join(home.home, 'stack.json'))).toBe(false);
});

test('a proxy, a variable and a PATH that were exported after `up` are used, and loopback is reached directly', async () => {
  const tunnels: string[] = [];
  const hooks = createServer((_request, response) => response.end()).listen(0, '127.0.0.1');
  const proxy = createServer().on('connect', ({ url = '' }, socket) => {
    tunnels.push(url);
    const port = url.startsWith('api.') ? Number(new URL(model.url).port) : portOf(hooks);
    const far = connect(port, '127.0.0.1', () => socket.write('HTTP/1.1 200 OK\r\n\r\n'));
    pipeline(socket, far, socket, () => undefined);
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => [proxy, hooks].forEach((server) => server.close()));
  const url = `http://127.0.0.1:${portOf(proxy)}`;
  const proxies = { http_proxy: url, https_proxy: url, no_proxy: undefined, NO_PROXY: undefined };
  const runWith = async (more: NodeJS.ProcessEnv, ...args: string[]) => {
    const late = { run: `test "$APP_TOKEN" = late && ${more.PATH ? 'late-tool' : 'true'}`, env: ['APP_TOKEN'] };
    const repo = answerRepository({ checks: [ANSWER_CHECK, late] });
    const { env } = home.settings({ ANTHROPIC_API_KEY: KEY, ANTHROPIC_BASE_URL: model.url, ...more });
    return (await runCli(['run', 'Make the answer 42', '--repo', repo, '--json', ...args], { env })).json.status;
  };

  expect(await runWith({ APP_TOKEN: 'late' })).toBe('approved');
  const tools = folder({ 'late-tool': '' });
  chmodSync(join(tools, 'late-tool'), 0o755);
  expect(await runWith({ APP_TOKEN: 'late', PATH: `${tools}:${process.env.PATH}` })).toBe('approved');
  const behindProxy = { ...proxies, APP_TOKEN: 'late', ANTHROPIC_BASE_URL: 'http://api.invalid' };
  expect(await runWith(behindProxy, '--notify', 'http://hooks.invalid/')).toBe('approved');
  await until(() => tunnels.includes('hooks.invalid:80'));
  expect(new Set(tunnels)).toEqual(new Set(['api.invalid:80', 'hooks.invalid:80']));
});

test('doctor says which server is frozen', async () => {
  const { postgres, temporal } = await home.recovered();
  const stackRow = async () => (await cli(KEY, 'doctor')).json.checks.find(({ name }: any) => name === 'stack');
  expect((await stackRow()).state).toBe('ok');
  for (const { pid } of [postgres, temporal]) process.kill(pid!, 'SIGSTOP');
  try {
    expect(await stackRow()).toMatchObject({
      state: 'missing',
      detail: expect.stringMatching(/Postgres cannot.*Temporal cannot/),
    });
  } finally {
    for (const { pid } of [postgres, temporal]) process.kill(pid!, 'SIGCONT');
  }
});

test('a loop goes on through kill -9 of each part and of everything', { timeout: 300_000 }, async () => {
  const files = ['a.txt', 'b.txt', 'c.txt', 'answer.txt'];
  const turns = files.map((path) => [{ name: 'write', input: { path, content: '42\n' } }]);
  const replies = files.map(latch);
  script = async (request) => (await replies[request.turn]?.opened, inTurns(request, turns));
  model.requests.length = 0;
  const asked = (turn: number) => model.requests.filter((request) => request.turn === turn).length;
  const { id } = (await run(KEY, '--detach')).json;

  // The supervisor is held, so that Postgres is still down when the reply comes.
  await until(() => asked(0));
  const { postgres } = await home.recovered();
  const backends = await query(postgres.url, 'SELECT pid FROM pg_stat_activity');
  process.kill(home.supervisorPid(), 'SIGSTOP');
  try {
    await kill(postgres.pid!);
    await gone(...backends.map(({ pid }) => pid));
    replies[0].open();
    await turnAway(Number(new URL(postgres.url).port), 5);
    expect(asked(1)).toBe(0);
  } finally {
    process.kill(home.supervisorPid(), 'SIGCONT');
  }

  await until(() => asked(1));
  // The model is asked again only once its last reply is safe in the ledger.
  expect(await query(postgres.url, `SELECT FROM turns WHERE loop_id = '${id}'`)).not.toEqual([]);
  await kill((await home.recovered()).temporal.pid!);
  replies[1].open();

  await until(() => asked(2));
  await kill((await home.recovered()).worker!.pid);
  replies[2].open();

  await until(() => asked(3));
  await kill(home.supervisorPid(), ...pidsOf(await home.recovered()));
  replies[3].open();
  expect((await cli(KEY, 'status', id)).json.status).toBe('running');

  const loop = (await cli(KEY, 'wait', id)).json;
  expect(loop).toMatchObject({ status: 'approved', rounds: [{ files: files.toSorted() }] });
  // A reply that met a dead Postgres was kept. One that met a dead worker was asked for again.
  expect([asked(0), asked(3), asked(4)]).toEqual([1, 2, 1]);
});

test('a loop that is cancelled while Temporal is away pays for no further call, and cannot be shipped', async () => {
  const reply = latch();
  script = async (request) => (await reply.opened, writeFiles(request, { 'answer.txt': '7\n' }));
  model.requests.length = 0;
  const { id } = (await run(KEY, '--detach')).json;
  await until(() => model.requests.length === 1);

  const client = await connectLibrary({ env: home.settings().env });
  onTestFinished(() => client.close());
  const handle = client.get(id);
  await handle.status();
  const { temporal } = await home.recovered();
  process.kill(home.supervisorPid(), 'SIGSTOP');
  try {
    await kill(temporal.pid!);
    await expect(handle.cancel()).rejects.toThrow();
    reply.open();
  } finally {
    process.kill(home.supervisorPid(), 'SIGCONT');
  }

  expect((await cli(KEY, 'ship', id, '--as', OWNER)).code).not.toBe(0);
  expect((await cli(KEY, 'wait', id)).json).toMatchObject({ status: 'cancelled', commit: null });
  expect(model.requests).toHaveLength(1);
});

test('another `temporal` on PATH never opens the data of this home', async () => {
  script = (request) => writeFiles(request, { 'answer.txt': '42\n' });
  const { id } = (await run(KEY, '--ship-it', 'required')).json;
  await cli(KEY, 'down');
  const started = join(folder(), 'started');
  const other = `#!/bin/sh\n[ "$1" = --version ] || touch ${started}\necho 'temporal version 9.0.0 (Server 9.9.9, UI 9)'`;
  const bin = folder({ temporal: other });
  chmodSync(join(bin, 'temporal'), 0o755);
  const { env } = home.settings({ PATH: `${bin}:${process.env.PATH}`, COUNTERSIGN_TEMPORAL_CLI: undefined });
  expect((await runCli(['ship', id, '--as', OWNER, '--json'], { env })).json.loop.status).toBe('approved');
  expect(existsSync(started)).toBe(false);
});

test("with Temporal's data deleted, a draft can still be read, and the way out is said", async () => {
  const { id } = (await run(KEY, '--writer', writerOf(SOLVE), '--ship-it', 'required')).json;
  await cli(KEY, 'down');
  for (const name of readdirSync(home.home).filter((one) => one.startsWith('temporal')))
    rmSync(join(home.home, name), { recursive: true });

  const exported = await cli(KEY, 'export', id, join(folder(), 'out'));
  expect(exported).toMatchObject({ code: 0, stderr: expect.stringContaining('COUNTERSIGN_REBIND=1') });
  expect(exported.stderr).not.toMatch(/^\s+at /m);
  await runCli(['up'], { env: home.settings({ COUNTERSIGN_REBIND: '1' }).env });
  await until(async () => (await cli(KEY, 'status', id)).json.status === 'failed');
});
