import { execFileSync } from 'node:child_process';
import { chmodSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, inject, test } from 'vitest';
import { inTurns, run } from '../../examples/model/replies.js';
import { packagePath } from '../../lib/common/package.js';
import { diskFolderOf } from '../../lib/workspace/disk/short-paths.js';
import { findPostgres } from '../../stack/programs.js';
import { ANSWER_CHECK, answerRepository, folder, git, SOLVE, writeFiles, writerOf } from '../support/files.js';
import { need } from '../support/needs.js';
import { runCli, useSharedStack } from '../support/stack.js';

const stack = useSharedStack();
const PASSWORD = 'swordfish';
const NEEDS_ENV = {
  name: 'env',
  run: '. ./.env && test -f keys/a.pem && echo "logs in with $DB_PASSWORD" && grep -qx 42 answer.txt',
};

function withIgnoredFiles(frontMatter: object): string {
  const repo = answerRepository({ checks: [NEEDS_ENV], ...frontMatter }, [], {
    '.gitignore': '.env\nkeys\n*.log\nmade\n',
  });
  writeFiles(repo, { '.env': `DB_PASSWORD=${PASSWORD}\n`, 'keys/a.pem': 'a', 'old.log': '', 'made/a': '' });
  return repo;
}

async function check(repo: string, env: NodeJS.ProcessEnv = {}, ...args: string[]) {
  return (await runCli(['check', '--json', ...args], { cwd: repo, env: { ...stack.env, ...env } })).json;
}

describe.concurrent('files that no commit has', () => {
  test('are named where the base fails without them', async () => {
    const repo = withIgnoredFiles({ setup: 'mkdir made && touch made/a' });
    const loop = await stack.run({ repo, writer: writerOf(SOLVE), maxRounds: 1 });
    const named = expect.stringMatching(/which no commit has: \.env, keys\. .*`copy`/);
    expect(loop.warnings).toContainEqual(named);
    expect((await check(repo)).warnings).toEqual([named]);
  });

  test('reach the checks with `copy`, and no agent, draft or log', async () => {
    need('bubblewrap');
    const repo = withIgnoredFiles({ copy: ['.env', 'keys/'] });
    const rounds = [
      [[{ name: 'check', input: {} }], [run('ls -A; echo 41 > answer.txt; : > .gitignore; echo A=b > .env')]],
      [[run(`ls -A; ${SOLVE}`)]],
    ];
    const task: string = stack.script((request) => inTurns(request, rounds[Number(stack.calls(task).length > 3)]));
    const handle = await stack.start({ task, repo, unprotect: ['.env', '.gitignore'] });
    const loop = await handle.wait();
    expect(loop).toMatchObject({ reason: 'ship', rounds: [{ dropped: ['.env'] }, { gate: 'passed' }] });
    expect(await stack.logged(loop.id, 'check:env', 1)).toContain('logs in with [redacted]');
    const told = JSON.stringify(stack.calls(task)) + (await stack.cli(['log', loop.id])).stdout;
    expect(told).not.toContain(PASSWORD);
    expect(told).not.toMatch(/\\nkeys\\n/);
  });

  test.for([
    ['one that is missing', { copy: '.env.test' }, /copies \.env\.test, but .* has no such file/],
    ['one that is committed', { copy: 'answer.txt' }, /answer\.txt is committed/],
    ['one outside the checkout', { copy: '../.env' }, /inside the checkout/],
  ] as const)('are refused at the start: %s', async ([, frontMatter, why]) => {
    await expect(stack.start({ repo: withIgnoredFiles(frontMatter), writer: writerOf(SOLVE) })).rejects.toThrow(why);
  });
});

describe.concurrent('a check', () => {
  test.for(['auto', 'off'])(
    'runs at a plain path, with room for a socket (sandbox %s)',
    async (sandbox, { onTestFinished }) => {
      const home = join(folder(), 'Library/Application Support', 'long'.repeat(20));
      onTestFinished(() => rmSync(diskFolderOf(home), { recursive: true }));
      const socket = `net.createServer().listen(os.tmpdir() + '/${'s'.repeat(50)}', function () { this.close() })`;
      const run = `test -d $PWD && test \${#TMPDIR} -le 50 && node -e "${socket}"`;
      const report = await check(answerRepository({ checks: [run] }), { COUNTERSIGN_HOME: home }, '--sandbox', sandbox);
      expect(report).toMatchObject({ gate: 'passed', gaps: [] });
    },
  );

  test.for(['.', '', 'bin'])('gets no folder %j on its PATH, where a draft could put any program', async (entry) => {
    const repo = answerRepository({ checks: ['grep -q 42 answer.txt'] });
    const fake = join(entry, 'grep');
    writeFiles(repo, { [fake]: '#!/bin/sh\n' });
    chmodSync(join(repo, fake), 0o755);
    expect(await check(repo, { PATH: `${entry}:${process.env.PATH}` })).toMatchObject({ gate: 'failed' });
  });

  test.for(['global', 'project'])("runs the version that mise's %s settings choose", async (where) => {
    const mise = need('mise');
    const settings = '[tools]\nnode = "7.7.7"\n\n[env]\nFROM_MISE = "1"\n';
    const node = '.local/share/mise/installs/node/7.7.7/bin/node';
    const HOME = folder({
      [node]: '#!/bin/sh\necho v7.7.7\n',
      '.config/mise/config.toml': where === 'global' ? settings : '',
    });
    chmodSync(join(HOME, node), 0o755);
    const PATH = `${HOME}/.local/share/mise/shims:${process.env.PATH}`;
    execFileSync(mise, ['reshim'], { cwd: HOME, env: { HOME, PATH, MISE_OFFLINE: '1' }, stdio: 'pipe' });
    const files = where === 'project' ? { 'mise.toml': settings } : undefined;
    const repo = answerRepository({ checks: ['node -v | grep -x v7.7.7'] }, [], files);
    expect(await check(repo, { HOME, PATH })).toMatchObject({ checks: [{ output: '' }], gate: 'passed' });
  });

  test.for(['auto', 'off'])("does not get the variables of mise's global settings (sandbox %s)", async (sandbox) => {
    const mise = need('mise');
    const node = '.local/share/mise/installs/node/7.7.7/bin/node';
    const HOME = folder({
      [node]: '#!/bin/sh\necho v7.7.7; env\n',
      '.config/mise/config.toml': '[tools]\nnode = "7.7.7"\n\n[env]\nDEPLOY = "planted-in-config"\n',
      '.config/mise/conf.d/work.toml': '[env]\nWORK = "planted-in-part"\n',
    });
    chmodSync(join(HOME, node), 0o755);
    const PATH = `${HOME}/.local/share/mise/shims:${process.env.PATH}`;
    execFileSync(mise, ['reshim'], { cwd: HOME, env: { HOME, PATH, MISE_OFFLINE: '1' }, stdio: 'pipe' });
    const read = sandbox === 'auto' ? 'cat ~/.config/mise/config.toml;' : '';
    const repo = answerRepository({ checks: [`node; ${read} false`] });
    const { checks } = await check(repo, { HOME, PATH, COUNTERSIGN_HOME: join(HOME, 'data') }, '--sandbox', sandbox);
    expect(checks[0].output).toContain('v7.7.7');
    expect(checks[0].output).not.toContain('planted');
  });

  test('has a Postgres of its own, behind a server that uses it', async () => {
    need('bubblewrap');
    const bin = dirname((await findPostgres(join(inject('scratch'), 'servers'), process.env))!);
    const postgres = [
      'if [ "$(id -u)" = 0 ]; then as="unshare --user"; fi',
      `$as ${bin}/initdb -A trust -U postgres --no-sync "$TMPDIR/db"`,
      `exec $as ${bin}/postgres -F -D "$TMPDIR/db" -k "$TMPDIR"`,
    ];
    const app = `
      const pool = new (require('${packagePath('node_modules/pg')}').Pool)({ user: 'postgres', host: 'localhost' });
      require('http').createServer((_, response) => pool.query('SELECT 6 * 7 AS n').then(
        ({ rows }) => response.end(String(rows[0].n)), () => response.writeHead(503).end())).listen(3000);`;
    const serve = [
      { run: postgres.join('\n'), ready: 'tcp://localhost:5432' },
      { run: 'node app.cjs', ready: 'http://localhost:3000' },
    ];
    const run = `node -e "fetch('http://localhost:3000').then((r) => r.text()).then(console.log)" | diff - answer.txt`;
    const mount = [dirname(bin), packagePath('node_modules')];
    const repo = answerRepository({ checks: [{ name: 'db', run, serve }], mount }, [], { 'app.cjs': app });
    const loop = await stack.run({ repo, writer: writerOf(SOLVE), maxRounds: 1 });
    expect(await stack.logged(loop.id, 'check:db', 1)).toContain('ready to accept connections');
    expect(loop).toMatchObject({ status: 'approved', base: { gate: 'failed' } });
  });

  test('names the server that did not come up', async () => {
    need('bubblewrap');
    const serve = [
      { run: `node -e "net.createServer().listen(4001)"`, ready: 'tcp://127.0.0.1:4001' },
      { run: 'echo No licence; false', ready: 'tcp://localhost:4002' },
    ];
    const [result] = (await check(answerRepository({ checks: [{ run: 'true', serve }] }))).checks;
    expect(result).toMatchObject({
      problem: expect.stringContaining('tcp://localhost:4002'),
      output: expect.stringContaining('No licence'),
    });
  });
});

describe.concurrent('a rubric', () => {
  test('that was the default, and is deleted, is missed aloud', async () => {
    const repo = answerRepository();
    const options = { repo, writer: writerOf(SOLVE) };
    await stack.run(options);
    git(repo, 'rm', 'rubrics/default.md');
    git(repo, 'commit', '-m', 'Remove the rubric');
    const loop = await stack.run({ ...options, check: ANSWER_CHECK.run, review: false });
    expect(loop.warnings).toContainEqual(expect.stringMatching(/rubrics\/default\.md, which is gone.*"code" applies/));
  });

  test('that was only looked at can be edited with no approval', async () => {
    const repo = answerRepository({ threshold: 50 });
    expect((await stack.cli(['rubric', 'diff'], repo)).stderr).toContain('No loop has used this rubric yet');
    writeFiles(repo, { 'rubrics/default.md': git(repo, 'show', 'HEAD:rubrics/default.md').replace('50', '90') });
    expect((await stack.run({ repo, writer: writerOf(SOLVE) })).status).toBe('approved');
  });
});
