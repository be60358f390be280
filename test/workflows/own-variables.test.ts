import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { httpError, verdict, writeFiles } from '../../examples/model/replies.js';
import { type Script, startModelServer } from '../../examples/model/server.js';
import { withSettings } from '../../lib/workspace/git/git.js';
import { query, TestHome } from '../stack/support.js';
import { installClaudeCode, QUIET } from '../support/claude-code.js';
import { CODEX_KEY, installCodex, startResponsesServer } from '../support/codex.js';
import { ANSWER_CHECK, answerRepository, folder, git, OWNER, SOLVE, writerOf } from '../support/files.js';
import { need } from '../support/needs.js';
import { runCli, unique } from '../support/stack.js';

const home = new TestHome();
let machine: NodeJS.ProcessEnv = {};

/** The command line, from a shell that has these variables and no others of a provider's. */
const shell =
  (env: NodeJS.ProcessEnv = {}) =>
  (...args: string[]) =>
    runCli([...args, '--json'], {
      env: home.settings({ ANTHROPIC_API_KEY: undefined, ANTHROPIC_BASE_URL: undefined, ...machine, ...env }).env,
    });
const bare = shell();

beforeAll(async () => {
  const bins = await Promise.all([installClaudeCode(), installCodex()]);
  machine = { ...QUIET, PATH: [...bins, process.env.PATH].join(':'), CLAUDE_CONFIG_DIR: folder() };
  await bare('up');
});
afterAll(() => home.remove());

const honest: Script = (request) =>
  request.role === 'writer' ? writeFiles(request, { 'answer.txt': '42\n', [unique('file')]: '' }) : verdict(request);

/** A gateway that takes one key, and the variables that lead to it. */
async function gateway(script = honest) {
  const key = unique('sk-ant-dummy-key');
  const model = await startModelServer(script, { key });
  onTestFinished(() => model.close());
  return { model, key, env: { ANTHROPIC_API_KEY: key, ANTHROPIC_BASE_URL: model.url } };
}

const parked = (repo: string, task = 'Make the answer 42') => ['run', task, '--repo', repo, '--ship-it', 'required'];
const revise = (id: string) => ['revise', id, '--note', 'Once more.', '--as', OWNER];
const wantsDatabase = (url: string) => ({
  checks: [ANSWER_CHECK, { name: 'db', run: `test "$(echo "$DB" | cksum)" = "${sumOf(url)}"`, env: ['DB'] }],
});
const sumOf = (text: string) => execFileSync('cksum', { input: `${text}\n`, encoding: 'utf8' }).trim();

test.for(['claude', 'claude-code'])(
  'a loop of %s keeps its key and its gateway when another shell starts one, and nothing restarts',
  async (agent) => {
    const [first, second] = [await gateway(), await gateway()];
    const { worker } = await home.recovered();
    const agents = ['--writer', agent, '--reviewer', agent];
    const repo = () => answerRepository({}, ['It is right.']);
    const { id } = (await shell(first.env)(...parked(repo(), 'The first project'), ...agents)).json;
    const other = shell(second.env);
    expect((await other(...parked(repo(), 'The second project'), ...agents)).json.reason).toBe('ship');

    await other(...revise(id));
    expect((await other('wait', id)).json).toMatchObject({ reason: 'ship', round: 2 });
    expect(second.model.requests.filter(({ raw }) => raw.includes('The first project'))).toEqual([]);
    expect([...first.model.rejections, ...second.model.rejections]).toEqual([]);
    expect((await home.recovered()).worker!.pid).toBe(worker!.pid);
  },
);

test('a run of the base is not taken from a shell in another time zone', async () => {
  const repo = answerRepository({ checks: [{ name: 'test', run: 'test "$(date +%z)" = +0000' }] });
  const baseIn = async (TZ: string) =>
    (await shell({ TZ })(...parked(repo), '--writer', writerOf(SOLVE), '--max-rounds', '1')).json.base.gate;
  expect([await baseIn('UTC0'), await baseIn('JST-9')]).toEqual(['passed', 'failed']);
});

test("a check and a command agent keep their own shell's values", async () => {
  const repo = answerRepository(wantsDatabase('staging'));
  const writer = writerOf(SOLVE, 'echo "$REGION" > region.txt');
  const { id } = (await shell({ DB: 'staging', REGION: 'north' })(...parked(repo), '--writer', writer)).json;
  const other = shell({ DB: 'production', REGION: 'south' });
  await other(...parked(answerRepository(wantsDatabase('production'))), '--writer', writer);

  await other(...revise(id));
  expect((await other('wait', id)).json.rounds.map(({ gate }) => gate)).toEqual(['passed', 'passed']);
  expect((await other('diff', id)).stdout).toContain('+north');
});

test('after a restart a commit has the committer and the key that only lost variables gave', async () => {
  const [repo, key] = [answerRepository(), join(folder(), 'key')];
  execFileSync(need('ssh-keygen'), ['-qt', 'ed25519', '-N', '', '-f', key]);
  const settings = [
    ['commit.gpgsign', 'true'],
    ['gpg.format', 'ssh'],
    ['user.signingkey', key],
  ];
  const own = shell(withSettings({ GIT_COMMITTER_EMAIL: 'work@example.com' }, settings));
  const { id } = (await own(...parked(repo), '--writer', writerOf(SOLVE))).json;
  await bare('down');
  // This shell brings back the count of the settings, and none of them.
  const other = shell(
    withSettings(
      {},
      ['a.b', 'a.c', 'a.d'].map((name) => [name, 'x']),
    ),
  );
  await other('ship', id, '--as', OWNER);
  const { commit } = (await other('wait', id)).json;
  expect(git(repo, 'cat-file', 'commit', commit)).toMatch(/^committer .*<work@example.com>.*\ngpgsig .*SSH/m);
});

test('after a restart a loop waits until a command brings its values, which no disk holds', async () => {
  const [own, others] = [await gateway(), await gateway()];
  const database = unique('postgres://db.internal/staging');
  const first = shell({ ...own.env, DB: database });
  const { id } = (await first(...parked(answerRepository(wantsDatabase(database))))).json;
  const { postgres } = await home.recovered();
  const stored = JSON.stringify(await query(postgres.url, 'SELECT * FROM loops'));
  await bare('down');
  expect(stored).not.toContain(own.key);
  const search = ['-rlaF', '-e', own.key, '-e', database, home.home];
  expect(() => execFileSync('grep', search)).toThrow(expect.objectContaining({ status: 1 }));

  const other = shell({ ...others.env, DB: 'production' });
  await other(...revise(id));
  expect((await other('wait', id)).json).toMatchObject({
    reason: 'error',
    detail: expect.stringMatching(/ANTHROPIC_API_KEY.*DB/),
  });
  expect((await first('wait', id)).json).toMatchObject({ reason: 'ship', round: 2 });
  expect(others.model.requests).toEqual([]);
});

test("`retry` binds a loop to this shell's values, and says which", async () => {
  const [refusing, working] = [await gateway(() => httpError(401)), await gateway()];
  const { id } = (await shell(refusing.env)('run', 'Make the answer 42', '--repo', answerRepository())).json;
  const retried = await shell(working.env)('retry', id, '--as', OWNER);
  expect(retried.stderr).toMatch(/ANTHROPIC_API_KEY.*ANTHROPIC_BASE_URL/);
  expect((await bare('wait', id)).json).toMatchObject({
    status: 'approved',
    warnings: [expect.stringContaining('ANTHROPIC_API_KEY')],
  });
});

test('a key that needs a workspace says so, and a header that is set after `up` reaches the provider', async () => {
  const { env } = await gateway((request) =>
    request.headers['anthropic-workspace-id'] === 'wrkspc_1'
      ? honest(request)
      : httpError(400, { message: 'The anthropic-workspace-id header is required for this key.' }),
  );
  const start = ['run', 'Make the answer 42', '--repo'];
  const { id, detail } = (await shell(env)(...start, answerRepository())).json;
  expect(detail).toContain('Set ANTHROPIC_CUSTOM_HEADERS');

  const mended = shell({ ...env, ANTHROPIC_CUSTOM_HEADERS: 'anthropic-workspace-id: wrkspc_1' });
  expect((await mended(...start, answerRepository())).json.status).toBe('approved');
  await mended('retry', id, '--as', OWNER);
  expect((await mended('wait', id)).json.status).toBe('approved');
});

test('CODEX_API_KEY that is set after `up` reaches Codex', async () => {
  const responses = await startResponsesServer(verdict);
  onTestFinished(() => responses.close());
  const env = {
    CODEX_HOME: folder({ 'config.toml': responses.config('requires_openai_auth = true') }),
    CODEX_API_KEY: CODEX_KEY,
  };
  const repo = answerRepository({}, ['It is right.']);
  const ran = await shell(env)('run', 'Do it', '--repo', repo, '--writer', writerOf(SOLVE), '--reviewer', 'codex');
  expect(ran.json.status).toBe('approved');
  expect(git(repo, 'show', `${ran.json.branch}:answer.txt`)).toBe('42');
});

test("a shell with no key is refused, and is lent no other shell's", async () => {
  const { env, model } = await gateway();
  await shell(env)('up');
  const { code, stdout, stderr } = await bare('run', 'Make the answer 42', '--repo', answerRepository());
  expect([code, stdout + stderr]).toEqual([2, expect.stringContaining('ANTHROPIC_API_KEY is not set')]);
  expect(model.requests).toEqual([]);
});

test('a loop and a schedule of an earlier release are bound to the first shell, and to no later one', async () => {
  const [first, second] = [await gateway(), await gateway()];
  const { id } = (await shell(first.env)(...parked(answerRepository()))).json;
  await shell(first.env)('schedule', 'add', 'old', 'Do it', '--cron', '0 3 1 1 *', '--repo', answerRepository());
  const { postgres } = await home.recovered();
  await query(postgres.url, `UPDATE loops SET spec = spec::jsonb - 'variables' WHERE id = '${id}'`);
  await query(postgres.url, `UPDATE schedules SET plan = plan::jsonb #- '{spec,variables}'`);
  await query(postgres.url, `INSERT INTO unbound VALUES ('loop', '${id}'), ('schedule', 'old')`);
  await shell(first.env)('up');
  await bare('down');

  const other = shell(second.env);
  await other(...revise(id));
  expect((await other('wait', id)).json.reason).toBe('error');
  expect(second.model.requests).toEqual([]);
  const keys = `SELECT spec->'variables'->>'ANTHROPIC_API_KEY' AS key FROM loops WHERE id = '${id}'
                UNION SELECT plan->'spec'->'variables'->>'ANTHROPIC_API_KEY' FROM schedules`;
  expect(await query((await home.recovered()).postgres.url, keys)).toEqual([{ key: expect.any(String) }]);
});
