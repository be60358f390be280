import { readFileSync, writeFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { verdict } from '../../examples/model/replies.js';
import { ADD, ADDS, calculator, CHECK, RENAME, TEST, testsOf } from '../support/calculator.js';
import { git, writerOf } from '../support/files.js';
import { findings, put } from '../support/guard.js';
import { useSharedStack } from '../support/stack.js';

const stack = useSharedStack();
const ITEMS = ['It does the task.'];
const runsOf = async (id: string) =>
  (await stack.sql('SELECT name FROM logs WHERE loop_id = $1 AND round = 1 ORDER BY name', [id]))
    .map(({ name }) => name)
    .filter((name) => name.startsWith('check:'));

describe.concurrent('a title with a long number', () => {
  const each = (title: string) => testsOf(`for (const port of calc.ports) test(\`${title}\`, () => {});`);
  const runWith = (title: string, shell: string) => {
    const files = { 'calc.js': `${ADD}exports.ports = [5432, 6379];\n`, 'more/ports.test.js': each(title) };
    return stack.run({ repo: calculator({}, [], files), writer: writerOf(shell), maxRounds: 1 });
  };

  test.for([
    'blocks ${port}',
    'blocks ${port} at ${Date.now()}',
    'blocks ${port}-${Date.now()}',
    'blocks ${port}:${Date.now()}',
  ])('%s cannot be swapped for another', async (title) => {
    const loop = await runWith(title, 'sed -i s/5432/9200/ calc.js');
    expect(loop).toMatchObject({ status: 'escalated', rounds: [{ gate: 'failed' }] });
    expect(JSON.stringify(loop.rounds[0].findings)).toContain('blocks 5432');
  });

  test.for([
    ['blocks ${port} at ${new Date().toISOString()} ${crypto.randomUUID()}', 'echo // >> calc.js'],
    ['blocks ${Date.now()}-${crypto.randomUUID().replace(/\\d/g, "x")}', `echo // >> calc.js; echo // >> ${TEST}`],
  ])('%s may differ in every run', async ([title, write]) => {
    expect((await runWith(title, write)).status).toBe('approved');
  });
});

describe.concurrent('a draft that changes tests', () => {
  test('is run three ways, and the reviewer learns what shows the change and what was dropped and opened', async () => {
    const task = stack.script((request) => verdict(request));
    const repo = calculator({ protect: ['NOTICE', '!Makefile'] }, ITEMS, { NOTICE: 'Ours.', '.gitignore': '*.tmp' });
    const write = put({
      'calc.js': `${ADD}exports.neg = (a) => -a;\n`,
      [TEST]: testsOf(ADDS, `test('negates', () => assert.equal(calc.neg(2), -2));`),
      NOTICE: 'Mine.',
      Makefile: 'all:',
      'stray.tmp': '',
    });
    const loop = await stack.run({ task, repo, writer: writerOf(write) });
    expect(loop).toMatchObject({
      status: 'approved',
      rounds: [{ retired: [], shownBy: ['negates'], dropped: ['NOTICE'] }],
    });
    expect(await runsOf(loop.id)).toHaveLength(3);

    const [{ prompt, itemIds }] = stack.calls(task, 'reviewer');
    expect(itemIds).toEqual(['1']);
    expect(prompt).toContain('tests: 2 passed, 0 failed, 0 skipped');
    expect(prompt).toMatch(/show the change:\s+<list-\w+>\nnegates\n/);
    expect(prompt).toMatch(/They were dropped[^]*NOTICE: the rubric protects it\nstray.tmp: /);
    expect(prompt).toMatch(/An owner opened these paths.*\s+<list-\w+>\nMakefile\n/);
    expect(git(repo, 'log', '-1', '--format=%B', loop.branch!)).toMatch(
      /were dropped:\n- NOTICE \(the rubric protects it\)\n- stray.tmp/,
    );
    expect((await stack.cli(['status', loop.id])).stdout).toMatch(
      /shown by: negates[^]*Dropped from the draft\n +NOTICE/,
    );
  });

  test("is approved although its new test is killed on the base's source", async () => {
    const run = `if grep -q negates ${TEST} && ! grep -q neg calc.js; then exit 137; fi; ${CHECK.run}`;
    const write = put({
      'calc.js': `${ADD}exports.neg = (a) => -a;\n`,
      [TEST]: testsOf(ADDS, `test('negates', () => assert.equal(calc.neg(2), -2));`),
    });
    const loop = await stack.run({ repo: calculator({ checks: [{ ...CHECK, run }] }), writer: writerOf(write) });
    expect(loop).toMatchObject({ status: 'approved', rounds: [{ shownBy: [] }] });
  });

  test('is not, where it changes the source alone', async () => {
    const loop = await stack.run({ repo: calculator(), writer: writerOf('echo // >> calc.js') });
    expect([loop.status, await runsOf(loop.id)]).toEqual(['approved', ['check:test']]);
  });

  test('and retires one waits for the reviewer and then an owner, and ends approved', async () => {
    const task = stack.script((request) => verdict(request));
    const repo = calculator({}, ITEMS);
    const handle = await stack.start({ task, repo, writer: writerOf(RENAME) });
    const waiting = await handle.wait();
    expect(waiting).toMatchObject({ reason: 'ship', rounds: [{ retired: ['adds'], shownBy: ['sums'], passed: true }] });
    expect(waiting.detail).toContain('retires 1 test: adds');
    const [{ prompt, itemIds }] = stack.calls(task, 'reviewer');
    expect(itemIds).toEqual(['1', 'retired-tests']);
    expect(prompt).toMatch(/# Retired tests[^]*\nadds: [^]*The diff of the tests:\s+<tests-\w+>\ndiff --git a\/test/);

    await handle.ship();
    const loop = await handle.wait();
    expect(loop.status).toBe('approved');
    expect(git(repo, 'log', '-1', '--format=%B', loop.branch!)).toContain('Tests that this retires:\n- adds');
    expect((await stack.cli(['report', loop.id])).stdout).toContain('**Retired test:** adds');
  });

  test('goes back to the writer where the reviewer finds that the task does not call for it', async () => {
    const task = stack.script((request) =>
      verdict(request, { 'retired-tests': ['FAIL', 'Nobody asked for a rename.'] }),
    );
    const writer = writerOf(RENAME, put({ 'calc.js': `${ADD}// Adds.\n`, [TEST]: testsOf(ADDS) }));
    const loop = await stack.run({ task, repo: calculator({}, ITEMS), writer });
    expect(loop).toMatchObject({ status: 'approved', rounds: [{ passed: false }, { retired: [], passed: true }] });
    expect(await stack.logged(loop.id, 'writer', 2)).toContain('Nobody asked for a rename.');
  });

  test('needs no person under retiredTests: reviewer, unless there is no reviewer', async () => {
    const task = stack.script((request) => verdict(request));
    const run = (items: string[]) =>
      stack.run({ task, repo: calculator({ retiredTests: 'reviewer' }, items), writer: writerOf(RENAME) });
    const [reviewed, unreviewed] = await Promise.all([run(ITEMS), run([])]);
    expect([reviewed.status, unreviewed.reason]).toEqual(['approved', 'ship']);
    expect(unreviewed.warnings.join()).toContain('still takes a person');
  });

  test('escalates at once with ship-it off, and Next names the flag', async () => {
    const ran = await stack.cli(['run', 'Rename', '--ship-it', 'off', '--writer', writerOf(RENAME)], calculator());
    expect(ran).toMatchObject({ code: 1, stdout: expect.stringMatching(/escalated \(retired\)[^]*--ship-it allowed/) });
  });

  test('retires a test that vanishes from a path that an owner opened', async () => {
    const loop = await stack.run({ repo: calculator(), writer: writerOf(RENAME), unprotect: 'test/**' });
    expect(loop).toMatchObject({ reason: 'ship', rounds: [{ gate: 'passed', retired: ['adds'] }] });
  });

  test('has that dropped where protect freezes the tests', async () => {
    const loop = await stack.run({
      repo: calculator({ protect: ['test/**'] }),
      writer: writerOf(RENAME),
      maxRounds: 1,
    });
    expect(loop).toMatchObject({ reason: 'cap', rounds: [{ gate: 'failed', dropped: [TEST] }] });
    expect((await stack.cli(['status', loop.id])).stdout).toContain(`--unprotect ${TEST}`);
  });

  test('retires a check with no report as a whole, and names no test of a hidden one', async () => {
    const checks = [
      { name: 'plain', run: 'node --test' },
      { ...CHECK, name: 'secret', hidden: true },
    ];
    const loop = await stack.run({ repo: calculator({ checks }), writer: writerOf(RENAME) });
    expect(loop).toMatchObject({
      reason: 'ship',
      rounds: [{ retired: ['plain', 'a hidden check'], shownBy: ['plain'] }],
    });
  });

  test('fails where it bends a test that is red on the base, and Next says how to correct such a test', async () => {
    const repo = calculator({}, [], { 'calc.js': ADD.replace('+', '-') });
    const loop = await stack.run({
      repo,
      writer: writerOf(put({ [TEST]: testsOf(ADDS.replace('5', '-1')) })),
      maxRounds: 1,
    });
    expect(findings(loop)).toContain("adds: with the base's tests in place of the draft's");
    expect((await stack.cli(['status', loop.id])).stdout).toContain('--unprotect GLOB');
  });
});

test('leaving retired tests to the reviewer, and more retries, loosen the bar', async () => {
  const file = `${calculator({}, ITEMS)}/rubrics/default.md`;
  const rubric = stack.countersign.rubric(file);
  await rubric.propose();
  const edited = readFileSync(file, 'utf8').replace('"checks"', '"retiredTests": "reviewer", "checks"');
  writeFileSync(file, edited.replace('"junit"', '"retries": 2, "junit"'));
  expect((await rubric.status()).pending!.loosens).toEqual([
    expect.stringContaining('tried 3 times'),
    expect.stringContaining('on the word of the reviewer alone'),
  ]);
});
