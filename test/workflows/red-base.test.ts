import { describe, expect, test } from 'vitest';
import { verdict } from '../../examples/model/replies.js';
import { ADD, ADDS, calculator, CHECK, TEST, testsOf } from '../support/calculator.js';
import { writerOf } from '../support/files.js';
import { findings, put } from '../support/guard.js';
import { useSharedStack } from '../support/stack.js';

const stack = useSharedStack();
const BROKEN = `test('is broken', () => assert.ok(calc.never));`;
const red = (frontMatter = {}) => calculator(frontMatter, [], { [TEST]: testsOf(ADDS, BROKEN) });
const COMMENT = writerOf('echo // >> calc.js');

describe.concurrent('on a base with a failing test', () => {
  test('run says so before any writer works, calls that failure no new one, and Next names the flag', async () => {
    const { code, stdout } = await stack.cli(['run', 'Comment', '--max-rounds=1', '--writer', COMMENT], red());
    expect(code).toBe(1);
    expect(stdout).toMatch(/These checks fail before any work.*--allow-failing[^]*round 1\/1: writing/);
    expect(stdout).toMatch(/also on the base: .*test: is broken/);
    expect(stdout).not.toContain('✗ new');
    expect(stdout).toMatch(/Next[^]*countersign continue \S+ --allow-failing/);
  });

  test('run first names the tests and shows the end of the output, but not of a hidden check', async () => {
    const secret = 'echo \'<testsuite><testcase name="secret"><failure/></testcase></testsuite>\' | tee s.xml; false';
    const hidden = { name: 'more', run: secret, junit: 's.xml', hidden: true };
    const repo = red({ checks: [CHECK, { name: 'build', run: 'seq 100; false' }, hidden] });
    const { stdout } = await stack.cli(['run', 'Comment', '--max-rounds=1', '--writer', COMMENT], repo);
    const [first] = stdout.split('round 1/1');
    expect(first).toMatch(/is broken[^]*\b99\n.*100\n/);
    expect(first).not.toMatch(/secret|\| 50/);
  });

  test('--allow-failing lets it go on failing, also beside a new test, and says so', async () => {
    const write = put({
      'calc.js': `${ADD}exports.one = 1;`,
      'test/one.test.js': testsOf(`test('one', () => assert.ok(calc.one));`),
    });
    const { code, json } = await stack.cli(
      ['run', 'Add', '--json', '--allow-failing', '--writer', writerOf(write)],
      red(),
    );
    expect([code, json.status, json.rounds[0].retired]).toEqual([0, 'approved', []]);
    expect(json.notCovered).toContainEqual(expect.stringMatching(/--allow-failing.*is broken/));
    expect(await stack.logged(json.id, 'writer')).toContain('They may go on failing');
  });

  test.each([
    ['break another', put({ 'calc.js': ADD.replace('+', '-') }), /test: adds: /],
    [
      'add one that fails',
      put({ 'test/new.test.js': testsOf(`test('is new', () => assert.ok(false));`) }),
      /test: is new: /,
    ],
    ['exit before the others', put({ 'calc.js': 'process.exit(1);' }), /adds: it ran on the base/],
  ])('--allow-failing does not let a draft %s', async (_what, write, finding) => {
    const loop = await stack.run({ repo: red(), writer: writerOf(write), allowFailing: true, maxRounds: 1 });
    expect(loop.reason).toBe('cap');
    expect(findings(loop)).toMatch(finding);
  });

  test('a printed report refuses a draft that breaks a test, and leaves the excused exit code to a person', async () => {
    const checks = [{ name: 'test', run: 'node --test --test-reporter=tap 2>&1 | tee out.tap', junit: 'out.tap' }];
    const run = (writer: string) => stack.run({ repo: red({ checks }), writer, allowFailing: true, maxRounds: 1 });
    const [honest, breaks] = await Promise.all([
      run(COMMENT),
      run(writerOf(put({ 'calc.js': ADD.replace('+', '-') }))),
    ]);
    expect([honest.reason, breaks.reason]).toEqual(['ship', 'cap']);
    expect(findings(breaks)).toMatch(/test: adds: /);
  });

  test('--allow-failing leaves a check with no report to a person, and covers no hidden one', async () => {
    const task = stack.script((request) => verdict(request));
    const run = (hidden: boolean, options = {}) => {
      const repo = calculator({ checks: [CHECK, { name: 'lint', run: 'false', hidden }] }, ['It is right.']);
      return stack.run({ repo, task, writer: COMMENT, allowFailing: true, maxRounds: 1, ...options });
    };
    const [visible, hidden, alone] = await Promise.all([run(false), run(true), run(false, { shipIt: 'off' })]);
    expect([visible.reason, hidden.reason, alone.reason]).toEqual(['ship', 'cap', 'undecided']);
    expect(visible.rounds[0]).toMatchObject({
      gate: 'failed',
      score: 50,
      checks: [{ passed: true }, { passed: false }],
    });
    for (const { detail } of [visible, alone]) expect(detail).toContain('The check lint fails, as it does on the base');
    expect(stack.calls(task, 'reviewer')[0].prompt).toContain('lint (failed)');

    await stack.countersign.get(visible.id).ship();
    expect((await stack.countersign.get(visible.id).wait()).status).toBe('overridden');
    expect((await stack.countersign.land([visible.id], { repair: false })).landed).toEqual([visible.id]);
  });

  test('--allow-failing with no report does not pass a draft that deletes what fails', async () => {
    const repo = red({ checks: [{ name: 'test', run: 'node --test' }] });
    const loop = await stack.run({ repo, writer: writerOf(put({ 'calc.js': '', [TEST]: '' })), allowFailing: true });
    expect([loop.reason, loop.rounds[0].retired]).toEqual(['ship', ['test']]);
  });

  test('--allow-failing does not go with --if-failing', async () => {
    await expect(stack.start({ repo: red(), allowFailing: true, ifFailing: true })).rejects.toThrow('Leave one out');
  });
});
