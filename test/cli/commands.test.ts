import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { answerRepository, folder, git, repository, rubric, SOLVE, writerOf } from '../support/files.js';
import { runCli, unique, useStack } from '../support/stack.js';

const stack = useStack();
const TWO_ROUNDS = ['--writer', writerOf('echo 41 > answer.txt', SOLVE)];

describe.concurrent('run', () => {
  test('prints plain progress, the outcome and what to type next; then the loop can be read back', async () => {
    const [repo, id] = [answerRepository(), unique('loop')];
    const run = await stack.cli(['run', 'Make it 42\n\nA private detail.', '--id', id, ...TWO_ROUNDS], repo);
    expect(run.code).toBe(0);
    expect(run.stdout).toMatch(
      /round 1\/3: writing[^]*gate did not pass\n.*also on the base: test: exit code 1.*\n +\| the answer is 41[^]*fixed: test[^]*approved/,
    );
    expect(run.stdout).toContain(`git show countersign/${id}`);
    expect(run.stdout).not.toContain('\u001B');

    const out = join(folder(), 'out');
    const [wait, status, list, diff, log, exported] = await Promise.all(
      [
        ['wait', id],
        ['status', id, '--json'],
        ['list', '--status', 'approved', '--json'],
        ['diff', id, '--round', '1'],
        ['log', id],
        ['export', id, out],
      ].map((args) => stack.cli(args, repo)),
    );
    // It leaves out what has been said once.
    expect([wait.code, wait.stdout.split('\n\n', 2)]).toEqual([0, run.stdout.split('\n\n', 2)]);
    expect(status.json).toMatchObject({
      id,
      status: 'approved',
      reason: null,
      open: false,
      sandbox: 'bubblewrap',
      output: null,
      split: [],
    });
    expect(list.json.map((loop) => loop.id)).toContain(id);
    execFileSync('git', ['apply'], { cwd: repo, input: diff.stdout });
    expect(readFileSync(join(repo, 'answer.txt'), 'utf8')).toBe('41\n');
    expect(log.stdout).toContain('the answer is 41');
    expect([exported.code, readFileSync(join(out, 'answer.txt'), 'utf8')]).toEqual([0, '42\n']);
    expect((await stack.cli(['export', id, out])).code).toBe(2);

    const workflow = stack.temporal.workflow.getHandle(id);
    await workflow.result();
    const described = await workflow.describe();

    expect(described.searchAttributes).toMatchObject({
      CountersignStatus: ['approved'],
      CountersignRubric: ['rubrics/default.md'],
    });
    expect(await workflow.query('status')).toMatchObject({
      status: 'approved',
      rounds: [{ passed: false }, { passed: true }],
    });
    const { events } = await workflow.fetchHistory();
    const summaries = events!
      .filter((event) => event.activityTaskScheduledEventAttributes)
      .map((event) => JSON.parse(String(event.userMetadata!.summary!.data)));
    expect(summaries).toContain('Round 2 of 3: write, to answer 1 finding');
    const payloads = JSON.stringify(events, (_key, value) =>
      typeof value === 'string' ? `${value} ${Buffer.from(value, 'base64').toString()}` : value,
    );
    expect(['maxRounds', 'Make it 42', 'private detail'].filter((text) => payloads.includes(text))).toEqual([
      'maxRounds',
    ]);
  });

  test('with the same id attaches, and refuses other input', async () => {
    const [repo, id] = [answerRepository(), unique('loop')];
    const args = ['run', 'Make it 42', '--id', id, '--json', ...TWO_ROUNDS];
    const [first, second] = await Promise.all([stack.cli(args, repo), stack.cli(args, repo)]);
    const third = await stack.cli(args, repo);
    expect([first, second, third].map(({ code, json }) => [code, json.commit])).toEqual(
      Array(3).fill([0, git(repo, 'rev-parse', `countersign/${id}`)]),
    );
    expect(await stack.cli([...args, '--max-rounds', '2'], repo)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('other input'),
    });
  });

  test('exits 1 when escalated and 3 when waiting; for several loops, the highest', async () => {
    const repo = answerRepository();
    const capped = await stack.cli(['run', 'Do it', '--max-rounds=1', '--json', ...TWO_ROUNDS], repo);
    const waiting = await stack.cli(['run', 'Do it', '--ship-it', 'required', '--json', ...TWO_ROUNDS], repo);
    const both = await stack.cli(['wait', capped.json.id, waiting.json.id, '--json']);
    expect([capped.code, capped.json.rounds.length, waiting.code, both.code, both.json.length]).toEqual([
      1, 1, 3, 3, 2,
    ]);
    expect((await stack.cli(['cancel', waiting.json.id])).code).toBe(0);
    expect((await stack.cli(['wait', waiting.json.id])).code).toBe(1);
  });

  test('takes a built-in rubric with --check, and a task file as people save it', async () => {
    const repo = repository({ 'answer.txt': '0\n' });
    const file = join(folder({ 'task.md': '\uFEFFMake it 42\r\nplease\r\n' }), 'task.md');
    const { json } = await stack.cli(
      ['run', '--task-file', file, '--check', 'grep 42 answer.txt', '--no-review', '--json', ...TWO_ROUNDS],
      repo,
    );
    expect(json).toMatchObject({
      status: 'approved',
      resultRound: 2,
      task: 'Make it 42\nplease',
      rubric: { label: 'code' },
    });
  });
});

describe.concurrent("a monorepo's services", () => {
  const services = () => {
    const strict = rubric({ checks: [{ name: 'ok', run: 'test -f ok' }] });
    const batch = JSON.stringify({ loops: [{ task: 'Add ok', repo: '.', writer: 'command:touch a/ok b/ok' }] });
    const own = ['a', 'b'].flatMap((dir) => [
      [`${dir}/rubrics/default.md`, strict],
      [`${dir}/loops.json`, batch],
    ]);
    return repository({ 'rubrics/default.md': rubric({ checks: ['true'] }), ...Object.fromEntries(own) });
  };

  test('get a loop each from batch files that read the same', async () => {
    const repo = services();
    const loops = [];
    for (const dir of ['a', 'b'])
      loops.push(await (await stack.countersign.batch(join(repo, dir, 'loops.json')))[0].wait());
    expect(loops.map(({ rounds }) => rounds[0].files)).toEqual([['a/ok'], ['b/ok']]);
  });

  test('are held to their own rubric through a URL too', async () => {
    const loop = await stack.run({
      repo: `file://${services()}`,
      dir: 'b',
      writer: 'command:touch b/junk',
      maxRounds: 1,
    });
    expect(loop).toMatchObject({ status: 'escalated', rubric: { label: 'b/rubrics/default.md of the base' } });
  });
});

test("a worker on another Temporal is refused, and leaves the ledger's open loops alone", async () => {
  const loop = await stack.run({ repo: answerRepository(), writer: writerOf(SOLVE), shipIt: 'required' });
  const [{ namespace_id: own }] = await stack.sql('SELECT namespace_id FROM binding');
  await stack.sql(`UPDATE binding SET namespace_id = 'another'`);
  const refused = await stack.cli(['worker']);
  await stack.sql('UPDATE binding SET namespace_id = $1', [own]);
  expect(refused).toMatchObject({ code: 4, stderr: expect.stringContaining('another Temporal') });
  expect((await stack.countersign.get(loop.id).status()).status).toBe('waiting');
});

describe.concurrent('bad input exits 2 and starts nothing', () => {
  test.for([
    [['--max-round', '3'], "unknown option '--max-round'"],
    [['--max-rounds', '0'], '--max-rounds'],
    [['--max-rounds', '21'], '--max-rounds'],
    [['--max-rounds', 'abc'], 'whole number'],
    [['more', 'words'], 'too many arguments'],
    [['--base', 'nowhere'], 'no commit "nowhere"'],
    [['--dir', 'nowhere'], 'no folder "nowhere"'],
    [['--rubric', 'nowhere.md'], 'nowhere.md'],
    [['--check', 'true'], 'built-in rubric'],
    [['--writer', 'gpt'], '--writer'],
    [[], 'ANTHROPIC_API_KEY'],
  ] as const)('run %j', async ([args, said]) => {
    const home = join(folder(), 'home');
    const env = { ...process.env, COUNTERSIGN_HOME: home, ANTHROPIC_API_KEY: '' };
    const { code, json } = await runCli(['run', 'Do it', '--json', ...args], { cwd: answerRepository(), env });
    expect([code, json.error, existsSync(home)]).toEqual([2, expect.stringContaining(said), false]);
  });

  test('an unknown loop', async () => {
    expect(await stack.cli(['status', 'no-such-loop'])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('no loop "no-such-loop"'),
    });
  });
});

test("a workflow that is started at Temporal's port, and not through the ledger, runs nothing", async () => {
  const options = {
    workflowId: unique('rogue'),
    taskQueue: stack.env.COUNTERSIGN_TASK_QUEUE!,
    args: [{ maxRounds: 3, shipIt: 'allowed' }],
  };
  await expect(stack.temporal.workflow.execute('reviewLoop', options)).rejects.toMatchObject({
    cause: { cause: { message: expect.stringContaining('no such loop') } },
  });
});
