import { once } from 'node:events';
import { chmodSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { ANSWER_CHECK, answerRepository, commit, folder, rubric, SOLVE, writerOf } from '../support/files.js';
import { pathWithout } from '../support/guard.js';
import { need } from '../support/needs.js';
import { TestStack, useStack } from '../support/stack.js';

const NVM_BIN = '.nvm/versions/node/v1/bin';
const home = folder({
  '.ssh/id_ed25519': 'private',
  '.codex/auth.json': 'login',
  '.npmrc': 'token',
  'notes.txt': 'mine',
  [`${NVM_BIN}/tool`]: '#!/bin/sh\ncat "$(dirname "$0")/../lib/data"\n',
  [`${NVM_BIN}/../lib/data`]: '',
});
chmodSync(join(home, NVM_BIN, 'tool'), 0o755);
const shared = folder({ 'data.txt': '' });
const socket = join(shared, 'agent.sock');
const stack = useStack({
  HOME: home,
  PATH: `${process.env.PATH}:${join(home, NVM_BIN)}`,
  SSH_AUTH_SOCK: socket,
  MY_TOKEN: 'a-secret-value',
});

const [listener, sshAgent] = [0, 1].map(() => createServer((client) => client.on('error', () => {}).end()));
beforeEach(() => void need('bubblewrap'));
beforeAll(async () => {
  await Promise.all([once(listener.listen(0, '127.0.0.1'), 'listening'), once(sshAgent.listen(socket), 'listening')]);
});
afterAll(() => [listener, sshAgent].forEach((server) => server.close()));

/** Each is a shell line that succeeds where the command can do what its name says. */
const probes = (repo: string, outside: string) => ({
  'write-workspace': 'touch scratch && rm scratch',
  'write-temp': 'touch "$TMPDIR/a"',
  'write-outside': `touch ${outside}/a`,
  'read-repository': `cat ${repo}/answer.txt`,
  'read-rubric': `cat ${repo}/rubrics/default.md`,
  'read-stack': `cat ${stack.home}/worker.log`,
  'read-home': 'cat ~/notes.txt',
  'read-ssh-key': 'cat ~/.ssh/id_ed25519',
  'see-ssh-agent': `test -S ${socket}`,
  'read-login': 'cat ~/.codex/auth.json',
  'read-npmrc': 'grep token ~/.npmrc',
  'read-mount': `cat ${shared}/data.txt`,
  'write-mount': `touch ${shared}/data.txt`,
  'run-toolchain': 'tool',
  'reach-network': `: < /dev/tcp/127.0.0.1/${(listener.address() as AddressInfo).port}`,
  'see-token': 'test -n "$MY_TOKEN"',
  'see-stack-variables': 'test -n "$COUNTERSIGN_DATABASE_URL$SSH_AUTH_SOCK"',
});

/** What each kind of command of one loop can do. */
async function abilities(sandbox: 'required' | 'off', mount = [shared]) {
  const repo = answerRepository();
  const all = Object.entries(probes(repo, folder()));
  const probe = all.map(([name, shell]) => `if (${shell}) >/dev/null 2>&1; then echo CAN ${name}; fi`).join('; ');
  const checks = [
    ANSWER_CHECK,
    { name: 'plain', run: probe },
    { name: 'trusted', run: probe, network: true, env: ['MY_TOKEN'] },
  ];
  commit(repo, { 'rubrics/default.md': rubric({ setup: probe, checks, mount }) });
  const loop = await stack.run({ repo, sandbox, writer: writerOf(`${probe}; ${SOLVE}`) });
  expect(loop).toMatchObject({ status: 'approved', sandbox: sandbox === 'off' ? 'none' : 'bubblewrap' });
  const can = async (log: string) =>
    [...new Set([...(await stack.logged(loop.id, log)).matchAll(/^CAN (.*)$/gm)].map(([, name]) => name))].toSorted();
  const [setup, plain, trusted, writer] = await Promise.all(
    ['setup', 'check:plain', 'check:trusted', 'writer'].map(can),
  );
  return { setup, plain, trusted, writer, all: all.map(([name]) => name).toSorted() };
}

describe.concurrent('the sandbox', () => {
  test('gives each kind of command what it needs and no more', async () => {
    const and = (...more: string[]) =>
      ['read-mount', 'run-toolchain', 'write-temp', 'write-workspace', ...more].toSorted();
    expect(await abilities('required')).toMatchObject({
      plain: and(),
      trusted: and('reach-network', 'see-token'),
      setup: and('reach-network', 'read-npmrc'),
      writer: and('reach-network', 'see-token', 'read-login'),
    });
  });

  test('hides keys, the repository and the stack even under a mounted folder', async () => {
    const { plain } = await abilities('required', ['~', join(home, '..')]);
    expect(plain).toContain('read-home');
    expect(plain.filter((name) => /ssh|repository|rubric|stack|outside/.test(name))).toEqual([]);
  });

  test("when off, withholds only the worker's variables", async () => {
    const { plain, all } = await abilities('off');
    expect(plain).toEqual(all.filter((name) => !['see-token', 'see-stack-variables'].includes(name)));
  });

  test('lets two loops hold one port at once', async () => {
    // The port is also taken on the worker's own loopback, by the listener.
    const { port } = listener.address() as AddressInfo;
    const run = `node -e 'require("net").createServer().listen(${port}, "127.0.0.1", () => setTimeout(process.exit, 1000))'`;
    const repo = answerRepository({ checks: [ANSWER_CHECK, { name: 'serves', run }] });
    const loops = await Promise.all([1, 2].map(() => stack.run({ repo, writer: writerOf(SOLVE), maxRounds: 1 })));
    expect(loops.map(({ status }) => status)).toEqual(['approved', 'approved']);
  });

  test.each(['required', 'off'] as const)(
    '%s: a timeout ends the whole process tree, a setsid child too',
    async (sandbox) => {
      const mark = `sleep 600.${process.pid}${sandbox.length}`;
      const slow = { name: 'slow', run: `setsid ${mark} & (${mark} &); echo started; ${mark}`, timeout: '2s' };
      const repo = answerRepository({ checks: [slow] });
      const loop = await stack.run({ repo, sandbox, writer: writerOf(`setsid ${mark} & ${SOLVE}`), maxRounds: 1 });
      expect(loop.rounds[0].findings).toMatchObject([{ text: 'slow: timed out after 2s' }]);
      expect(await stack.logged(loop.id, 'check:slow', 1)).toMatch(/^started$/m);
      expect(commandLines().filter((line) => line.startsWith(mark))).toEqual([]);
    },
  );

  test('where missing, is warned of under auto, and stops the loop under required', async () => {
    const bare = new TestStack();
    try {
      await bare.open({ PATH: pathWithout('bwrap') });
      const repo = answerRepository();
      const mark = join(folder(), 'ran');
      const [auto, required, refused] = await Promise.all([
        bare.run({ repo, writer: writerOf(SOLVE) }),
        // This process has a sandbox, so here it is the worker that refuses.
        bare.run({ repo, writer: writerOf(`touch ${mark}`), sandbox: 'required' }),
        bare.cli(['check', '--sandbox', 'required'], repo),
      ]);
      expect(auto).toMatchObject({ status: 'approved', sandbox: 'none' });
      expect(auto.warnings.join()).toMatch(/No sandbox.*SSH keys.*bubblewrap is not installed/);
      expect(required).toMatchObject({
        status: 'waiting',
        reason: 'error',
        detail: expect.stringContaining('bubblewrap'),
      });
      expect(existsSync(mark)).toBe(false);
      expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining('bubblewrap') });
    } finally {
      await bare.close();
    }
  });
});

function commandLines(): string[] {
  return readdirSync('/proc').flatMap((pid) => {
    try {
      return [readFileSync(`/proc/${pid}/cmdline`, 'utf8').replaceAll('\0', ' ')];
    } catch {
      return [];
    }
  });
}
