import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { code } from '../../examples/demos/code.js';
import { writeFiles } from '../../examples/model/replies.js';
import { startModelServer } from '../../examples/model/server.js';
import { answerRepository, folder, git } from '../support/files.js';
import { need } from '../support/needs.js';
import { CLI, runCli, until } from '../support/stack.js';

// A local stack of its own, and no key: what somebody has who types `npm start`.
const home = folder();
const env = { ...process.env, COUNTERSIGN_HOME: home, ANTHROPIC_API_KEY: '', ANTHROPIC_BASE_URL: 'http://127.0.0.1:9' };
const cli = (args: string[], more: NodeJS.ProcessEnv = {}, cwd?: string) =>
  runCli(args, { env: { ...env, ...more }, cwd: cwd ?? '/' });

afterAll(() => cli(['down']));

/** Signals a demo as soon as its loop has started. */
async function interrupt(signal: NodeJS.Signals) {
  const child = spawn(process.execPath, [CLI, 'demo'], { env, stdio: ['ignore', 'pipe', 'ignore'] });
  let output = '';
  child.stdout.on('data', (chunk) => /loop demo-/.test((output += chunk)) && !child.killed && child.kill(signal));
  const [exitCode] = await once(child, 'close');
  return { exitCode, id: /loop (demo-\S+):/.exec(output)![1] };
}

describe('a demo that cannot run says why, and starts and leaves nothing:', () => {
  test.concurrent.for([
    ['an unknown name', ['poster'], {}, 'code, review, ui, refund'],
    ['--live with no key', ['--live'], {}, 'ANTHROPIC_API_KEY'],
    ['ui with no browser', ['ui'], { PATH: '/nowhere', CHROME_BIN: '' }, 'Chromium'],
  ] as const)('%s', async ([, args, more, why]) => {
    const own = folder();
    const { code: exitCode, stderr } = await cli(['demo', ...args], { ...more, COUNTERSIGN_HOME: own });
    expect([exitCode, stderr]).toEqual([2, expect.stringContaining(why)]);
    expect(readdirSync(own, { recursive: true }).filter((name) => name !== 'demos')).toEqual([]);
  });
});

describe('the first demo', () => {
  test('fails the tests, is refused by the reviewer and is approved, and gives the worker it starts no key', async () => {
    const { json: loop, stderr, code: exitCode } = await cli(['demo', '--json']);

    expect([exitCode, loop.status, loop.costUsd, loop.warnings]).toEqual([0, 'approved', 0, []]);
    expect(loop.rounds.map(({ gate, items }) => [gate, items[0]?.status])).toEqual([
      ['failed', undefined],
      ['passed', 'FAIL'],
      ['passed', 'PASS'],
    ]);
    expect(stderr).toContain("Only the model's replies are scripted");
    expect(git(loop.source, 'show', `${loop.branch}:src/split.js`)).toContain('leftOver');
    expect((await cli(['diff', loop.id])).stdout).toContain('leftOver');
    const real = await cli(['run', 'Answer'], {}, answerRepository());
    expect([real.code, real.stderr]).toEqual([2, expect.stringContaining('ANTHROPIC_API_KEY is not set')]);
  });
});

describe.concurrent('a demo', { timeout: 300_000 }, () => {
  test('of ui ends on the blocked draft, once its capture is mended through an approval', async () => {
    need('chromium');
    need('bubblewrap');
    const { json: loop, stderr } = await cli(['demo', 'ui', '--json']);

    expect(loop).toMatchObject({ status: 'approved', resultRound: 3, sandbox: 'bubblewrap', warnings: [] });
    expect(loop.rounds.map(({ items }) => items.map(({ status }) => status).join(' '))).toEqual([
      'FAIL FAIL PASS BLOCKED',
      'PASS FAIL PASS BLOCKED',
      'PASS PASS PASS PASS',
    ]);
    expect(stderr).toMatch(/waiting \(evidence\).*never scrolled.*scrollTo.*accepted/s);
    const versions = (await cli(['rubric', 'history', loop.rubric.path, '--json'])).json;
    expect(versions.at(-1)).toMatchObject({ version: loop.rubric.version, decidedBy: 'owner@example.com' });
    const out = join(folder(), 'out');
    await cli(['export', loop.id, out]);
    expect(readFileSync(join(out, '.countersign/evidence/measurements.txt'), 'utf8')).toMatch(/450 px.* 0 px/s);
  });

  test('of review mends a branch that main has left behind, in one commit on top', async () => {
    const { json: loop, code: exitCode } = await cli(['demo', 'review', '--json']);
    expect([exitCode, loop.rounds.map(({ items }) => items[0].status)]).toEqual([0, ['FAIL', 'PASS']]);
    expect(loop.rounds[0].findings[0]).toMatchObject({ file: 'src/split.js', line: expect.any(Number) });
    expect(git(loop.source, 'log', '--format=%s', `fix-rounding..${loop.branch}`)).toMatch(
      /^Spread the spare cents.*$/,
    );
    expect(git(loop.source, 'log', '--format=%s', `${loop.branch}..main`)).toBe('Add a README');
  });

  test('of refund has a check catch the colleague, and the policy reject the first proposal', async () => {
    const { json: loop, stderr } = await cli(['demo', 'refund', '--json']);
    expect(loop.base.checks.filter(({ passed }) => !passed)).toMatchObject([{ name: 'staff' }]);
    expect(loop.rounds.map(({ policy }) => policy.decision)).toEqual(['reject', 'approve']);
    expect(JSON.parse(loop.output)).toMatchObject({ refundUsd: 0, compensation: { kind: 'credit' } });
    expect(stderr).toContain('is $[withheld] over the limit of $[withheld]');
  });

  test('is cancelled by Ctrl-C', async () => {
    const { id, exitCode } = await interrupt('SIGINT');
    expect([exitCode, (await cli(['status', id, '--json'])).json.status]).toEqual([130, 'cancelled']);
  });

  test('ends the loop of a killed one, and leaves the worker, its key and its loops alone', async () => {
    let release!: () => void;
    const demoDone = new Promise<void>((resolve) => (release = resolve));
    const model = await startModelServer(
      async (request) => {
        if (request.prompt.includes('split bill')) return code.reply(request);
        await demoDone;
        return writeFiles(request, { 'answer.txt': '42\n' });
      },
      { key: 'the-users-key' },
    );
    try {
      const credentials = { ANTHROPIC_API_KEY: 'the-users-key', ANTHROPIC_BASE_URL: model.url };
      const real = (await cli(['run', 'Answer', '--detach', '--json'], credentials, answerRepository())).json;
      const [{ json: before }, killed] = await Promise.all([cli(['up', '--json']), interrupt('SIGKILL')]);

      // Not even a key that differs from the worker's restarts it.
      expect((await cli(['demo', 'refund'], { ANTHROPIC_API_KEY: 'another-key' })).code).toBe(0);
      release();
      expect((await cli(['wait', real.id])).code).toBe(0);
      expect(model.requests.map(({ turn }) => turn)).toEqual([0, 1]);
      expect((await cli(['up', '--json'])).json.worker).toEqual(before.worker);
      await until(async () => (await cli(['status', killed.id, '--json'])).json.status === 'cancelled');

      const live = await cli(['demo', '--live', '--json'], credentials);
      expect(live.json).toMatchObject({ status: 'approved', resultRound: 3 });
      expect(live.stderr).not.toContain('are scripted');
      expect(model.requests.filter(({ role }) => role === 'reviewer')).toHaveLength(3);
    } finally {
      await model.close();
    }
  });
});
