import { join } from 'node:path';
import { sql } from 'kysely';
import { describe, expect, onTestFinished, test } from 'vitest';
import { httpError, structured, verdict, writeFiles } from '../../examples/model/replies.js';
import { Ledger } from '../../lib/ledger/ledger.js';
import { commit, folder, git, rubric, writerOf } from '../support/files.js';
import { NEVER, SIXTY_CENTS } from '../support/holds.js';
import { MEND, shop } from '../support/shop.js';
import { unique, until, useStack } from '../support/stack.js';

const stack = useStack();

const fileOf = (batch: object) => join(folder({ 'plan.yaml': JSON.stringify(batch) }), 'plan.yaml');
const ids = (...names: string[]) => names.map(unique);

test('a diamond of four steps finishes although the worker is killed in the middle, and lands', async () => {
  const repo = shop();
  const [a, b, c, d] = ids('a', 'b', 'c', 'd');
  const task = stack.script((request) => (stack.calls(task).length === 1 ? NEVER : writeFiles(request, { c: 'c\n' })));
  const loops = [
    { id: d, after: [b, c], task: 'Join', writer: 'command:cat a b c > d' },
    { id: a, task: 'Begin', writer: 'command:echo a > a' },
    { id: b, after: [a], task: 'Left', writer: 'command:tr a b < a > b' },
    { id: c, after: a, task },
  ];
  const file = fileOf({ defaults: { repo }, loops });
  expect((await stack.cli(['batch', file, '--detach'])).stdout).toContain('waiting for earlier steps');
  await until(() => stack.calls(task).length === 1);
  await stack.killWorker();
  await stack.startWorker({ COUNTERSIGN_HOME: folder() });

  const { code, json } = await stack.cli(['batch', file, '--json']);
  expect([code, json[0].builtOn]).toEqual([0, [a, b, c]]);
  expect(git(repo, 'show', `countersign/${d}:d`)).toBe('a\nb\nc');
  expect(json[0].rounds[0].files).toEqual(['d']);
  const { parentExecution } = await stack.temporal.workflow.getHandle(d).describe();
  expect((await stack.childrenOf(parentExecution!.workflowId)).toSorted()).toEqual([a, b, c, d]);
  expect(await stack.countersign.land([d])).toMatchObject({
    landed: [a, b, c, d],
    commit: json[0].commit,
    gateRuns: 1,
  });
  expect(git(repo, 'rev-list', '--count', `main..countersign/${d}`)).toBe('4');
});

describe.concurrent('a step', () => {
  test.each(['shipped', 'continued'])('waits for one that has escalated, and goes on once that is %s', async (how) => {
    const repo = shop();
    const [a, b, c] = ids('a', 'b', 'c');
    const loops = [
      { id: a, task: 'Break', writer: 'command:echo tax > uses/tax', maxRounds: 1 },
      { id: b, after: [a], task: 'Next', writer: 'command:echo tax >> names.txt' },
      { id: c, after: [b], task: 'Last' },
    ];
    const [first, second, third] = await stack.countersign.batch(fileOf({ defaults: { repo }, loops }));
    expect(await second.wait()).toMatchObject({
      status: 'waiting',
      reason: 'after',
      detail: expect.stringContaining(`${a} is escalated`),
    });
    expect((await third.wait()).detail).toContain(`${b} is waiting (after)`);
    expect((await second.ship()).reason).toContain('has yet to begin');
    expect((await third.cancel()).status).toBe('cancelled');

    await (how === 'shipped' ? first.ship() : first.continue({ writer: 'command:echo price > uses/tax' }));
    const loop = await second.wait();
    expect([loop.status, git(repo, 'show', `${loop.branch}:uses/tax`)]).toEqual([
      'approved',
      how === 'shipped' ? 'tax' : 'price',
    ]);
  });

  test('that was followed up lands with its follow-up, even below a step that was built on it before', async () => {
    const repo = shop();
    const [a, b] = ids('a', 'b');
    const loops = [
      { id: a, task: 'Begin', writer: 'command:echo old > a' },
      { id: b, after: [a], task: 'Next', writer: 'command:touch b' },
    ];
    const [first, second] = await stack.countersign.batch(fileOf({ defaults: { repo }, loops }));
    await second.wait();
    const followUp = await (await first.continue({ note: 'Renew it.', writer: 'command:echo new > a' })).wait();
    const { landed, commit: head } = await stack.countersign.land([b]);
    expect([landed, git(repo, 'show', `${head}:a`)]).toEqual([[a, b, followUp.id], 'new']);
  });

  test('after two that conflict starts from their repair, which a landing takes too', async () => {
    const repo = shop();
    const [a, b, c] = ids('a', 'b', 'c');
    const loops = [
      { id: a, task: 'One', writer: 'command:echo Store > title.txt' },
      { id: b, task: 'Two', writer: writerOf('echo Market > title.txt', MEND) },
      { id: c, after: [a, b], task: 'Both', writer: 'command:cp title.txt both.txt' },
    ];
    const handles = await stack.countersign.batch(fileOf({ defaults: { repo }, loops }));
    expect(git(repo, 'show', `${(await handles[2].wait()).branch}:both.txt`)).toBe('Store\nMarket');
    git(repo, 'commit', '-q', '--allow-empty', '-m', 'Moved');
    expect(await stack.countersign.land([c], { repair: false })).toMatchObject({
      landed: [a, b, c],
      repairs: [{ id: b }],
    });
  });
});

test.concurrent("a batch's loops share one budget", async () => {
  const task = stack.script((request) => ({ ...writeFiles(request, { [unique('file')]: '' }), usage: SIXTY_CENTS }));
  const [a, b] = ids('a', 'b');
  const loops = [{ id: a }, { id: b, after: a }];
  const batch = { budget: 1, defaults: { repo: shop(), task }, loops };
  const lastOf = async (options = {}) => (await stack.countersign.batch(fileOf(batch), options)).at(-1)!.wait();
  expect(await lastOf()).toMatchObject({ status: 'escalated', reason: 'budget', costUsd: 0 });
  loops.push({ id: unique('c') });
  expect(await lastOf()).toMatchObject({ reason: 'budget', costUsd: 0 });
  expect(stack.calls(task)).toHaveLength(2);
  loops.push({ id: unique('d') });
  expect((await lastOf({ budget: 5 })).status).toBe('approved');
});

test.concurrent("a loop that starts from a step, or on a loop's branch, lands with what lies below it", async () => {
  const repo = shop();
  const [a, b] = ids('a', 'b');
  const loops = [
    { id: a, task: 'Lay the ground', writer: 'command:touch a' },
    { id: b, after: [a], task: 'Build', writer: 'command:touch b' },
  ];
  const [first, second] = await stack.countersign.batch(fileOf({ defaults: { repo }, loops }));
  const step = await second.wait();
  const starts = [{ from: b }, { base: step.base.commit! }, { base: (await first.wait()).branch! }];
  const later = await Promise.all(starts.map((start) => stack.run({ repo, writer: 'command:touch c', ...start })));
  expect(later.map(({ builtOn }) => builtOn)).toEqual([[a], [a], [a]]);
  expect((await stack.cli(['report', b])).stdout).toMatch(/Builds on work .* Lay the ground/);

  git(repo, 'switch', '-qc', 'side');
  commit(repo, { side: '' });
  const aside = await stack.run({ repo, writer: 'command:touch d' });
  const { branch, warnings } = await stack.countersign.land([later[0].id, aside.id], { onto: 'main' });
  expect(git(repo, 'diff', '--name-only', 'main', branch!).split('\n')).toEqual(['a', 'b', 'c', 'd']);
  expect(warnings).toEqual([expect.stringContaining(`${aside.id} has 1 commit that main lacks`)]);
});

test.concurrent('plan prints a batch that runs, from an agent that can only read, and never the rubric', async () => {
  const repo = shop({}, [], { 'AGENTS.md': 'Keep names short.' });
  const task = stack.script((request) => {
    const reads = ['names.txt', 'rubrics/default.md'].map((path) => ({ name: 'read', input: { path } }));
    if (request.turn === 0) return { tools: reads };
    const after = request.prompt.includes('not above it') ? ['model'] : ['nowhere'];
    return structured(request, {
      steps: [
        { id: 'model', task: 'Add #1: a model', after: [] },
        { id: 'view', task: 'Show it', after },
      ],
    });
  });
  const { code, stdout } = await stack.cli(['plan', task], repo);
  const [, reading] = stack.calls(task);
  expect([code, reading.role, reading.tools.toSorted()]).toEqual([0, 'plan', ['glob', 'grep', 'read']]);
  expect(reading.results).toMatchObject([{ text: expect.stringContaining('price') }, { isError: true }]);
  expect(reading.prompt).toContain('Keep names short.');

  const edited = stdout.replace('defaults:\n', 'defaults:\n  writer: command:touch $COUNTERSIGN_LOOP\n');
  const [model, view] = await stack.countersign.batch(join(folder({ 'plan.yaml': edited }), 'plan.yaml'));
  expect(await view.wait()).toMatchObject({ status: 'approved', task: 'Show it', builtOn: [model.id] });
  expect((await view.status()).warnings.join()).toContain('nobody judges whether these loops do all of the request');
});

test.concurrent("a plan's request reaches each step's reviewer, and the whole is judged against it once", async () => {
  const repo = shop({}, ['It does the task.']);
  const request = stack.script((asked) => {
    const isWhole = !asked.prompt.includes('one step of a plan');
    return verdict(
      asked,
      isWhole && !asked.prompt.includes('b/three') ? { 'whole-request': ['FAIL', 'There is no three.'] } : {},
    );
  });
  const [a, b] = ids('a', 'b');
  const loops = [
    { id: a, task: 'First', writer: 'command:touch one' },
    { id: b, task: 'Second', writer: 'command:touch two' },
  ];
  const file = fileOf({ request, defaults: { repo }, loops });
  const { code, json } = await stack.cli(['batch', file, '--json']);
  expect([code, json.map(({ status }) => status)]).toEqual([1, ['approved', 'approved', 'escalated']]);
  expect(json[2]).toMatchObject({ task: request, rounds: [{ files: ['one', 'two'] }] });
  expect((await stack.cli(['batch', file, '--json'])).json[2].id).toBe(json[2].id);
  expect(stack.calls(request, 'reviewer')).toHaveLength(3);
  expect((await stack.countersign.land([b])).warnings).toEqual([expect.stringContaining(`${json[2].id} is escalated`)]);

  const mended = await (await stack.countersign.get(json[2].id).continue({ writer: 'command:touch three' })).wait();
  commit(repo, { news: '' });
  const { branch, warnings } = await stack.countersign.land([mended.id]);
  expect([git(repo, 'diff', '--name-only', 'main', branch!), warnings]).toEqual(['one\nthree\ntwo', []]);

  await (await stack.countersign.get(a).continue({ note: 'Rename it.', writer: 'command:mv one three' })).wait();
  await expect(stack.countersign.land([mended.id])).rejects.toThrow('Run the batch file again');
  const again = (await stack.cli(['batch', file, '--json'])).json[2];
  expect(again).toMatchObject({ status: 'approved', rounds: [{ files: ['three', 'two'] }] });
  expect(await stack.countersign.land([again.id])).toMatchObject({ left: [], warnings: [] });
});

test.concurrent('a plan that was stopped goes on from the last reply that was paid for', async () => {
  const repo = shop();
  const task: string = stack.script((request) => {
    if (request.turn === 0) return { tools: [{ name: 'read', input: { path: 'names.txt' } }] };
    if (stack.calls(task).length === 2) return httpError(401);
    return structured(request, { steps: [{ id: 'only', task: 'Do it', after: [] }] });
  });
  const codes = [];
  for (let i = 0; i < 3; i++) codes.push((await stack.cli(['plan', task], repo)).code);
  expect(codes).toEqual([4, 0, 0]);
  expect(stack.calls(task).map(({ turn }) => turn)).toEqual([0, 1, 1, 0, 1]);
});

describe('a long plan', () => {
  const chainOf = (steps: string[]) => steps.map((id, i) => ({ id, task: `Do ${i}`, after: steps[i - 1] }));
  const statusesIn = async (repo: string) =>
    Object.fromEntries((await stack.countersign.list({ repo })).map(({ id, status }) => [id, status]));

  test('shows once in each step that the first is stuck, and again that it goes on', async () => {
    const repo = shop();
    const steps = Array.from({ length: 40 }, () => unique('step'));
    const [first, ...later] = steps;
    const last = unique('last');
    const loops = [{ id: last, task: 'Join', after: steps }, ...chainOf(steps)];
    const defaults = { repo, writer: 'command:echo tax > uses/tax', maxRounds: 1 };
    const [joining] = await stack.countersign.batch(fileOf({ defaults, loops }));
    const { detail } = await joining.wait();
    expect([detail!.match(/This step/g)!.length, detail]).toEqual([10, expect.stringContaining(steps[10])]);
    const allLater = (status: string) => Object.fromEntries([...later, last].map((id) => [id, status]));
    expect(await statusesIn(repo)).toEqual({ [first]: 'escalated', ...allLater('waiting') });

    const next = await stack.countersign.get(first).continue({ writer: 'command:sleep 600' });
    expect(await statusesIn(repo)).toMatchObject(allLater('running'));
    const announced = await stack.sql(
      `SELECT string_agg(body->>'status', ' ' ORDER BY seq) AS said FROM events
        WHERE kind = 'status' AND loop_id = any($1) GROUP BY loop_id`,
      [[...later, last]],
    );
    expect(announced).toEqual(steps.map(() => ({ said: 'waiting running' })));

    const { code, json } = await stack.cli(['cancel', next.id, ...later, last, '--json']);
    expect([code, json.map(({ id }) => id)]).toEqual([0, [next.id, ...later, last]]);
  });

  test('gives each step its own task, options and rubric', async () => {
    const repo = shop({}, [], { 'rubrics/other.md': rubric({ checks: [{ name: 'other', run: 'true' }] }, []) });
    const [a, b, c] = chainOf(ids('a', 'b', 'c'));
    const loops = [a, { ...b, rubric: join(repo, 'rubrics/other.md') }, c];
    const defaults = { repo, writer: 'command:touch "$COUNTERSIGN_LOOP"' };
    const handles = await stack.countersign.batch(fileOf({ defaults, loops }));
    const ended = await Promise.all(handles.map((handle) => handle.wait()));
    expect(ended.map(({ task, builtOn, rounds }) => [task, builtOn, rounds[0].checks[0].name])).toEqual([
      ['Do 0', [], 'test'],
      ['Do 1', [a.id], 'other'],
      ['Do 2', [a.id, b.id], 'test'],
    ]);
  });

  test("holds up no other loop's cancel while it is recorded", async () => {
    const defaults = { repo: shop(), writer: 'command:touch one' };
    const [a, b] = chainOf(ids('a', 'b'));
    await (await stack.countersign.batch(fileOf({ defaults, loops: [a] })))[0].wait();
    const other = await stack.run({ ...defaults, shipIt: 'required' });
    const ledger = new Ledger(stack.env.COUNTERSIGN_DATABASE_URL!, { patienceMs: 1000 });
    onTestFinished(() => ledger.close());

    // The recording stops at the row of the loop that its step comes after.
    const { recording } = await ledger.transaction(async (db) => {
      const { pid } = await db
        .selectFrom('loops')
        .select(sql<number>`pg_backend_pid()`.as('pid'))
        .where('id', '=', a.id)
        .forNoKeyUpdate()
        .executeTakeFirstOrThrow();
      const started = stack.countersign.batch(fileOf({ defaults, loops: [a, b] }));
      const blocked = 'SELECT FROM pg_stat_activity WHERE $1 = any(pg_blocking_pids(pid))';
      await until(async () => (await stack.sql(blocked, [pid])).length > 0);
      expect((await stack.countersign.get(other.id).cancel()).status).toBe('cancelled');
      return { recording: started };
    });
    expect((await (await recording)[1].wait()).builtOn).toEqual([a.id]);
  });
});
