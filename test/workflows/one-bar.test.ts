import { describe, expect, test } from 'vitest';
import type { Landing, StartOptions } from '../../client/index.js';
import { ADD, ADDS, calculator, CHECK, RENAME, TEST, testsOf } from '../support/calculator.js';
import { branch, commit, git, rubric, writerOf } from '../support/files.js';
import { findings, put } from '../support/guard.js';
import { shop } from '../support/shop.js';
import { useSharedStack } from '../support/stack.js';

const stack = useSharedStack();

const NO_REPORT = { name: 'test', run: 'node --test' };
const EITHER = [
  ['a report', CHECK],
  ['no report', NO_REPORT],
] as const;

const source = (name: string, value = 1) => `exports.${name} = ${value};\n`;
const testOf = (name: string, value = 1) => `test('${name}', () => assert.equal(calc.${name}, ${value}));`;
const feature = (name: string) => ({ 'calc.js': ADD + source(name), [TEST]: testsOf(ADDS, testOf(name)) });
const resolving = (script: string) => `sed -i '${script}' calc.js ${TEST}`;
const KEEP_BOTH = resolving(String.raw`/^[<=>]\{7\}/d`);
const KEEP_MAINS = `${resolving(String.raw`/^=\{7\}/,/^>\{7\}/d; /^<\{7\}/d`)}; touch notes.txt`;

/** Runs a loop to its delivery, with an owner who says yes. */
async function delivered(repo: string, shell: string, options: Partial<StartOptions> = {}): Promise<string> {
  const handle = await stack.start({ repo, writer: writerOf(shell), ...options });
  if ((await handle.wait()).reason === 'permission') await handle.allow();
  if ((await handle.wait()).reason === 'ship') await handle.ship();
  expect((await handle.wait()).commit).not.toBeNull();
  return handle.id;
}

const land = (ids: string[], repair?: string) =>
  stack.countersign.land(ids, repair ? { writer: writerOf(repair), maxRounds: 1 } : { repair: false });

/** The repair that a landing has left to a person. */
async function repairIn({ landed, left }: Landing) {
  expect(landed).toEqual([]);
  return stack.countersign.get(/Its repair (\S+) is/.exec(left[0].reason)![1]).status();
}

describe.concurrent.each(EITHER)('with %s', (_name, check) => {
  const project = (files = {}) => calculator({ checks: [check] }, [], files);

  test('a repair has to keep the tests of its result, although their file conflicts', async () => {
    const repo = project();
    const id = await delivered(repo, put(feature('mine')));
    commit(repo, feature('theirs'));
    const repair = await repairIn(await land([id], KEEP_MAINS));
    expect(repair).toMatchObject({ reason: 'ship', rounds: [{}, { retired: [check === CHECK ? 'mine' : 'test'] }] });

    await stack.countersign.get(repair.id).cancel();
    const { landed, commit: head } = await land([id], KEEP_BOTH);
    expect([landed, git(repo, 'show', `${head}:calc.js`)]).toEqual([[id], expect.stringMatching(/theirs.*mine/s)]);
  });

  test('an older test that main has changed in that file asks nobody', async () => {
    const withOld = (value: number, ...names: string[]) => ({
      'calc.js': `${source('old', value)}\n\n${ADD}${names.map((name) => source(name)).join('')}`,
      [TEST]: testsOf(testOf('old', value), '\n', ADDS, ...names.map((name) => testOf(name))),
    });
    const repo = project(withOld(1));
    const id = await delivered(repo, put(withOld(1, 'mine')));
    commit(repo, withOld(2, 'theirs'));
    expect((await land([id], KEEP_BOTH)).landed).toEqual([id]);
  });

  test('a confirmed retirement covers no other test that a repair drops', async () => {
    const other = {
      'other.js': source('x'),
      'test/other.test.js': testsOf(`test('x', () => assert.ok(require('../other.js').x));`),
    };
    const repo = project({ ...other, 'title.txt': 'a\n' });
    const id = await delivered(repo, `${RENAME}; echo b > title.txt`);
    commit(repo, { 'title.txt': 'c\n' });
    const repair = await repairIn(await land([id], 'echo b c > title.txt; : > other.js; rm test/other.test.js'));
    expect(repair).toMatchObject({ reason: 'ship', rounds: [{}, { retired: [check === CHECK ? 'x' : 'test'] }] });

    await stack.countersign.get(repair.id).cancel();
    expect((await land([id], 'echo b c > title.txt')).landed).toEqual([id]);
  });

  test("a confirmed retirement stands in a conflict, unless the target's side has changed that test too", async () => {
    const files = (value: number, lines: string, ...names: string[]) => ({
      'calc.js': `${source('old', value)}\n\n${ADD}${names.map((name) => source(name)).join('')}`,
      [TEST]: testsOf(
        `test('old', () => {\n  assert.equal(calc.old, ${value});${lines}\n});`,
        '\n',
        ADDS,
        ...names.map((name) => testOf(name)),
      ),
    });
    const landOn = async (main: Record<string, string>, repair: string) => {
      const repo = project(files(1, ''));
      const id = await delivered(repo, put(files(2, '', 'mine')));
      commit(repo, main);
      return land([id], repair);
    };
    expect((await landOn(files(1, '', 'theirs'), KEEP_BOTH)).left).toEqual([]);
    const stricter = { ...files(1, '\n  assert.ok(calc.more);'), 'calc.js': files(1, '', 'more')['calc.js'] };
    const repair = await repairIn(await landOn(stricter, put(files(2, '', 'mine'))));
    expect(repair.rounds[1].retired).toEqual([check === CHECK ? 'old' : 'test']);
  });

  test('a follow-up keeps the new form of a retired test, and is not asked about the old', async () => {
    const id = await delivered(project(), RENAME);
    const goOn = async (shell: string) =>
      (await stack.countersign.get(id).continue({ note: 'More.', writer: writerOf(shell), maxRounds: 1 })).wait();
    const honest = await goOn('echo // >> calc.js');
    expect([honest.status, honest.notCovered.join()]).toEqual([
      'approved',
      expect.stringContaining('which was accepted, retired'),
    ]);
    expect(await goOn(`sed -i s/+/-/ calc.js; sed -i 's/, 5)/, -1)/' ${TEST}`)).toMatchObject({ reason: 'ship' });
  });

  test('a result may not break again what another has mended', async () => {
    const repo = project({ 'calc.js': `${source('red', 0)}\n\n${ADD}`, [TEST]: testsOf(ADDS, testOf('red')) });
    const [mends, breaks] = await Promise.all([
      delivered(repo, `sed -i 's/red = 0/red = 1/' calc.js`),
      delivered(repo, `echo 'exports.red = 2;' >> calc.js`, { allowFailing: true }),
    ]);
    const { landed, left } = await land([mends, breaks]);
    expect([landed, left[0].reason.includes('target too')]).toEqual([[mends], false]);
    expect((await land([breaks, mends])).landed).toEqual([breaks]);
  });
});

describe.concurrent('a later draft', () => {
  test('cannot bend the data that an accepted test reads', async () => {
    const reads = testsOf(`test('knows', () => assert.equal(calc.add(1, 1), require('../sums.json').two));`);
    const id = await delivered(calculator(), put({ 'test/sums.test.js': reads, 'sums.json': '{"two": 2}' }));
    const writer = writerOf(
      put({ 'calc.js': 'exports.add = (a, b) => (a === 1 ? 0 : a + b);', 'sums.json': '{"two": 0}' }),
    );
    const loop = await (await stack.countersign.get(id).continue({ note: 'More.', writer })).wait();
    expect([loop.reason, loop.rounds[1].retired]).toEqual(['ship', ['knows']]);
  });

  test("cannot have its source skip an author's test", async () => {
    const repo = calculator();
    branch(repo, 'spec', { [TEST]: testsOf(ADDS, `test('halves', (t) => assert.equal(calc.half(4, t) ?? 2, 2));`) });
    const writer = writerOf(`echo 'exports.half = (n, t) => t.skip();' >> calc.js`);
    const loop = await (await stack.countersign.review({ repo, from: 'spec', fix: true, writer })).wait();
    expect([loop.reason, loop.rounds[1].retired]).toEqual(['ship', ['halves']]);
  });

  test('cannot break, under --allow-failing, a test that an accepted draft has mended', async () => {
    const repo = calculator({}, [], { [TEST]: testsOf(ADDS, testOf('one'), testOf('two')) });
    const id = await delivered(repo, `echo '${source('one')}' >> calc.js`, { allowFailing: true });
    const writer = writerOf(put({ 'calc.js': `${ADD}// Tidied.` }));
    const loop = await (await stack.countersign.get(id).continue({ note: 'More.', writer, maxRounds: 1 })).wait();
    expect([loop.status, findings(loop, 2)]).toEqual(['escalated', expect.stringContaining('test: one:')]);
  });

  test('cannot change a script that was allowed into the check', async () => {
    const repo = calculator({ setup: 'true', checks: [{ name: 'test', run: 'npm test' }] }, [], {
      'package.json': '{"scripts": {"test": "node --test"}}',
    });
    const first = put({ 'package.json': '{"scripts": {"test": "sh all.sh"}}', 'all.sh': 'node --test', 'calc.js': '' });
    const handle = await stack.start({ repo, writer: writerOf(first, 'echo exit 0 > all.sh') });
    expect((await handle.wait()).request?.paths).toEqual(['all.sh', 'package.json']);
    await handle.allow();
    expect(await handle.wait()).toMatchObject({ round: 2, request: { paths: ['all.sh'] } });
  });
});

describe.concurrent('a landing', () => {
  test('leaves out a result that changes a path which the rubric has locked since', async () => {
    const repo = shop();
    const ids = await Promise.all([
      delivered(repo, 'echo Store > title.txt; touch more'),
      delivered(repo, 'touch notes'),
    ]);
    const bar = stack.countersign.rubric(`${repo}/rubrics/default.md`);
    commit(repo, { 'rubrics/default.md': rubric({ protect: ['title.txt'], checks: [{ name: 'test', run: 'true' }] }) });
    await bar.approve({ version: (await bar.propose()).pending!.version });

    const { landed, left } = await land(ids);
    expect([landed, left[0].reason]).toEqual([
      [ids[1]],
      expect.stringContaining('it changes title.txt, but the rubric protects it'),
    ]);
    const repair = await repairIn(await land([ids[0]], 'true'));
    expect(repair).toMatchObject({
      reason: 'ship',
      detail: expect.stringContaining('did to title.txt'),
    });
  });

  test("asks a person where a repair takes the target's side of work that has no test", async () => {
    const page = (top: string, title: string) => ({ 'title.txt': `${top}\n-\n-\n${title}\n` });
    const repo = shop({}, [], page('Top', 'Shop'));
    const id = await delivered(repo, put(page('Head', 'Store')));
    commit(repo, page('Top', 'Market'));
    const repair = await repairIn(await land([id], put(page('Head', 'Market!'))));
    expect(repair.reason).toBe('ship');
    await stack.countersign.get(repair.id).cancel();
    expect((await land([id], put(page('Head', 'Market Store')))).landed).toEqual([id]);
  });

  test("holds a later result to an earlier one's tests as they were, helpers included", async () => {
    const helper = (body: string) => `module.exports = (a, b) => ${body};`;
    const repo = calculator({}, [], { 'test/same.js': helper(`require('node:assert').equal(a, b)`) });
    const zero = testsOf(`test('adds zero', () => require('./same.js')(calc.add(0, 1), 1));`);
    const ids = await Promise.all([
      delivered(repo, put({ 'test/zero.test.js': zero })),
      delivered(repo, put({ 'calc.js': 'exports.add = (a, b) => a && a + b;', 'test/same.js': helper('true') })),
    ]);
    expect((await land(ids)).left).toEqual([{ id: ids[1], reason: expect.stringContaining('it retires adds zero') }]);
  });

  test('runs the tests of independent results together, also where main has renamed their suite', async () => {
    const suite = (name: string, ...tests: string[]) =>
      testsOf(`require('node:test').describe('${name}', () => {`, '\n', ADDS, ...tests, '});');
    const repo = calculator({}, [], { [TEST]: suite('old') });
    const ids = await Promise.all([
      delivered(repo, put({ [TEST]: suite('old', `test('again', () => {});`) })),
      ...['a', 'b'].map((name) =>
        delivered(repo, put({ [`test/${name}.test.js`]: testsOf(`test('${name}', () => {});`) })),
      ),
    ]);
    commit(repo, { [TEST]: suite('new') });
    const { id, landed } = await land(ids);
    const runs = await stack.sql('SELECT DISTINCT name FROM logs WHERE loop_id = $1 AND round = 1', [`${id}-gate-1`]);
    expect([landed, runs.length]).toEqual([ids, 2]);
  });

  test("takes a lockfile that `setup` has made outside its result's folder", async () => {
    const repo = shop({}, [], { 'app/package.json': '{}', 'package-lock.json': '{}' });
    const options = {
      dir: 'app',
      rubric: 'code',
      review: false,
      check: 'true',
      setup: 'cp package.json ../package-lock.json',
    };
    const id = await delivered(repo, `echo '{"a": 1}' > app/package.json`, options);
    commit(repo, { news: '' });
    const { left, commit: head } = await land([id]);
    expect([left, git(repo, 'show', `${head}:package-lock.json`)]).toEqual([[], '{"a": 1}']);
  });

  test('lets a result keep the tests that an owner opened to it, and opens them to no other', async () => {
    const repo = calculator({}, [], { 'test/red.test.js': testsOf(testOf('add', 0)) });
    const id = await delivered(repo, put({ 'test/red.test.js': testsOf(`test('add', () => assert.ok(calc.add));`) }), {
      unprotect: 'test/**',
    });
    commit(repo, { news: '' });
    const landing = await land([id]);
    expect(landing.left).toEqual([]);
    const [{ spec }] = await stack.sql('SELECT spec FROM loops WHERE parent = $1', [landing.id]);
    expect(spec.unprotect).toEqual(['test/red.test.js']);
  });

  test('asks about a free change that another result has made part of the check', async () => {
    const repo = calculator({ checks: [{ name: 'test', run: 'npm test' }] }, [], {
      'package.json': '{"scripts": {"test": "true"}}',
      'all.sh': 'node --test',
    });
    const ids = await Promise.all([
      delivered(repo, put({ 'package.json': '{"scripts": {"test": "sh all.sh"}}' })),
      delivered(repo, 'echo exit 0 > all.sh'),
    ]);
    expect((await land(ids)).left).toEqual([
      { id: ids[1], reason: expect.stringContaining('all.sh, but a check runs it') },
    ]);
  });
});
