import { once } from 'node:events';
import { chmodSync, readdirSync, readFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { ANSWER_CHECK, answerRepository, commit, folder, rubric, SOLVE, writerOf } from '../support/files.js';
import { need } from '../support/needs.js';
import { type TestStack, useStack } from '../support/stack.js';

const NVM_BIN = '.nvm/versions/node/v1/bin';
const home = folder({
  '.ssh/id_ed25519': 'private',
  '.codex/auth.json': 'login',
  '.npmrc': 'token',
  '.cargo/config.toml': '[build]\njobs = 3\n[registries.ours]\ntoken = "cargo-secret"\n',
  'notes.txt': 'mine',
  [`${NVM_BIN}/tool`]: '#!/bin/sh\ncat "$(dirname "$0")/../lib/data"\n',
  [`${NVM_BIN}/../lib/data`]: '',
});
chmodSync(join(home, NVM_BIN, 'tool'), 0o755);
const shared = folder({ 'data.txt': '' });
const socket = join(shared, 'agent.sock');
const VARIABLES = {
  HOME: home,
  PATH: `${process.env.PATH}:${join(home, NVM_BIN)}`,
  SSH_AUTH_SOCK: socket,
  MY_TOKEN: 'a-secret-value',
};
const stack = useStack(VARIABLES);

const [listener, sshAgent] = [0, 1].map(() => createServer((client) => client.on('error', () => {}).end()));
beforeEach(() => void need('bubblewrap'));
beforeAll(async () => {
  await Promise.all([once(listener.listen(0, '127.0.0.1'), 'listening'), once(sshAgent.listen(socket), 'listening')]);
});
afterAll(() => [listener, sshAgent].forEach((server) => server.close()));

/** Each is a shell line that succeeds where the command can do what its name says. */
const probes = (repo: string, outside: string, stack: TestStack) => ({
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
  'read-cargo-settings': 'grep "jobs = 3" ~/.cargo/config.toml',
  'read-cargo-token': 'grep cargo-secret ~/.cargo/config.toml',
  'read-mount': `cat ${shared}/data.txt`,
  'write-mount': `touch ${shared}/data.txt`,
  'run-toolchain': 'tool',
  'reach-network': `: < /dev/tcp/127.0.0.1/${(listener.address() as AddressInfo).port}`,
  'see-token': 'test -n "$MY_TOKEN"',
  'see-stack-variables': 'test -n "$COUNTERSIGN_DATABASE_URL$SSH_AUTH_SOCK"',
});

/** What each kind of command of one loop can do. */
async function abilities(sandbox: 'auto' | 'required' | 'off', mount = [shared], on = stack) {
  const repo = answerRepository();
  const all = Object.entries(probes(repo, folder(), on));
  const probe = all.map(([name, shell]) => `if (${shell}) >/dev/null 2>&1; then echo CAN ${name}; fi`).join('; ');
  const checks = [
    ANSWER_CHECK,
    { name: 'plain', run: probe },
    { name: 'trusted', run: probe, network: true, env: ['MY_TOKEN'] },
  ];
  commit(repo, { 'rubrics/default.md': rubric({ setup: probe, checks, mount }) });
  const loop = await on.run({ repo, sandbox, writer: writerOf(`${probe}; ${SOLVE}`) });
  expect(loop).toMatchObject({ status: 'approved', sandbox: sandbox === 'off' ? 'none' : 'bubblewrap' });
  const can = async (log: string) =>
    [...new Set([...(await on.logged(loop.id, log)).matchAll(/^CAN (.*)$/gm)].map(([, name]) => name))].toSorted();
  const [setup, plain, trusted, writer] = await Promise.all(
    ['setup', 'check:plain', 'check:trusted', 'writer'].map(can),
  );
  return { setup, plain, trusted, writer, all: all.map(([name]) => name).toSorted() };
}

const and = (...more: string[]) =>
  ['read-cargo-settings', 'read-mount', 'run-toolchain', 'write-temp', 'write-workspace', ...more].toSorted();
const ABILITIES = {
  plain: and(),
  trusted: and('reach-network', 'see-token'),
  setup: and('reach-network', 'read-npmrc', 'read-cargo-token'),
  writer: and('reach-network', 'see-token', 'read-login'),
};

describe.concurrent('the sandbox', () => {
  test('gives each kind of command what it needs and no more', async () => {
    expect(await abilities('required')).toMatchObject(ABILITIES);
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
});

describe("the adapter for macOS, on its library's Linux back end,", () => {
  const other = useStack({ ...VARIABLES, COUNTERSIGN_SANDBOX_RUNTIME: '1' });

  test('gives each kind of command what it needs and no more', async () => {
    expect(await abilities('auto', [shared], other)).toMatchObject(ABILITIES);
  });

  test('hides keys, the repository and the stack even under a mounted folder', async () => {
    const { plain } = await abilities('auto', ['~', join(home, '..')], other);
    expect(plain).toContain('read-home');
    expect(plain.filter((name) => /ssh|repository|rubric|stack|outside/.test(name))).toEqual([]);
  });

  test('keeps a test read-only, has what setup made, and ends a command that hangs', async () => {
    const mark = `sleep 601.${process.pid}`;
    const checks = [
      ANSWER_CHECK,
      // A file that a check rewrites on the base is not read-only, so there this one leaves it alone.
      { name: 'locked', run: 'grep -qx 42 answer.txt && test -f deps/made && ! echo > a.test.js' },
      { name: 'slow', run: `setsid ${mark} & ${mark}`, timeout: '1s', weight: 0 },
    ];
    const files = { 'a.test.js': 'kept\n', '.gitignore': 'deps\n' };
    const repo = answerRepository({ setup: 'mkdir deps; pwd > deps/made', checks, threshold: 99 }, [], files);
    const loop = await other.run({ repo, writer: writerOf(SOLVE), maxRounds: 1 });
    expect(loop.rounds[0].checks.map(({ problem }) => problem)).toEqual([null, null, 'timed out after 1s']);
    expect(commandLines().filter((line) => line.startsWith(mark))).toEqual([]);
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
