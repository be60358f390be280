import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { describe, expect, it } from 'vitest';
import { readReports } from '../../../lib/judging/gate/read-reports.js';
import type { TestCase } from '../../../lib/judging/verdicts/verdict.js';
import type { Workspace } from '../../../lib/workspace/disk/workspace.js';
import { type Files, folder, writeFiles } from '../../support/files.js';

/** Reports that the real runners wrote, with the paths that they have in the sandbox. */
const saved = (name: string): string => readFileSync(join('test/fixtures/reports', name), 'utf8');

async function casesIn(root: string, glob = 'report', dir = ''): Promise<TestCase[]> {
  const report = await readReports({ root } as Workspace, dir, glob);
  if (typeof report === 'string') throw new Error(report);
  return report.cases;
}

const casesOf = (report: string, files: Files = {}): Promise<TestCase[]> => casesIn(folder({ report, ...files }));
const lines = (cases: TestCase[]): string[] => cases.map(({ status, id }) => `${status}: ${id}`);
const filesOf = (cases: TestCase[]): (string | undefined)[] => [...new Set(cases.map(({ file }) => file))];

describe("jest's JSON", () => {
  const report = saved('jest.json');
  const files = { 'a.test.js': '', 'b.test.js': '', 'c.test.js': '' };

  it('has a placeholder for a describe body that threw, and for a hook outside any test', async () => {
    const cases = await casesOf(report, files);
    expect(lines(cases).toSorted()).toEqual([
      'failed: a.test.js (as a whole)',
      'failed: b.test.js > s > twin #2',
      'failed: c.test.js (as a whole)',
      'passed: b.test.js > s > twin',
      'passed: c.test.js > x',
      'skipped: b.test.js > s > later',
      'skipped: b.test.js > s > off',
    ]);
    expect(cases.find(({ file }) => file === 'a.test.js')?.message).toContain('early');
  });

  it('names a file from where the check runs, in the sandbox and out of it', async () => {
    const root = folder({ 'app/src/a.test.js': '' });
    for (const start of ['/workspace', root]) {
      writeFiles(root, { 'app/report': report.replaceAll('/workspace', `${start}/app/src`) });
      expect(await casesIn(root, 'report', 'app')).toContainEqual(
        expect.objectContaining({ id: 'src/a.test.js (as a whole)', file: 'src/a.test.js' }),
      );
    }
  });

  it('fails where jest says so although no test failed', async () => {
    expect(lines(await casesOf('{"success":false,"testResults":[]}'))).toEqual(['failed: the test run (as a whole)']);
  });

  it.each([
    [/cut off/, report.slice(0, 900)],
    [/interrupted/, JSON.stringify({ ...JSON.parse(report), wasInterrupted: true })],
    [/not what `jest --json` writes/, '{"tests":[]}'],
    [/is empty/, ''],
    [/not JUnit XML, jest's JSON/, '3 passing'],
  ])('is refused with %s', async (why, text) => {
    await expect(casesOf(text)).rejects.toThrow(why);
  });
});

describe('the output of go test -json', () => {
  const report = saved('go-test.jsonl');
  const upTo = (text: string): string => report.slice(0, report.lastIndexOf('\n', report.indexOf(text)) + 1);

  it('passes no test or package that did not reach its end', async () => {
    const cases = await casesOf(`go: downloading example.com/other v1.0.0\n${report}`);
    expect(lines(cases)).toEqual([
      'failed: example.com/m/broken (as a whole)',
      'passed: example.com/m/calc > TestOk',
      'failed: example.com/m/calc > TestSub',
      'passed: example.com/m/calc > TestSub/one',
      'failed: example.com/m/calc > TestSub/one#01',
      'skipped: example.com/m/calc > TestOff',
      'failed: example.com/m/exits > TestA',
      'failed: example.com/m/exits (as a whole)',
      'skipped: example.com/m/main0',
      'failed: example.com/m/panics > TestA',
      'failed: example.com/m/panics (as a whole)',
    ]);
    expect(cases[0]?.message).toContain('undefined: nope');
    expect(cases[4]?.message).toMatch(/^a_test.go:4: got 1, want 2/);
  });

  it('fails where it stops between lines, and is refused where it stops within one', async () => {
    expect(lines(await casesOf(upTo('--- PASS: TestOk'))).slice(1)).toEqual([
      'failed: example.com/m/calc > TestOk',
      'failed: example.com/m/calc (as a whole)',
    ]);
    await expect(casesOf(report.slice(0, -10))).rejects.toThrow('cut off');
  });

  it('may tell of a failed build in plain text', async () => {
    expect(lines(await casesOf('FAIL\texample.com/m [build failed]\n'))).toEqual([
      'failed: example.com/m (as a whole)',
    ]);
  });
});

describe('a test that is listed twice', () => {
  it('is one under pytest, for its failing teardown', async () => {
    const cases = await casesOf(saved('pytest.xml'), { 'tests/test_a.py': '', 'tests/test_b.py': '' });
    expect(lines(cases)).toEqual([
      'failed: pytest > tests.test_b (as a whole)',
      'failed: pytest > tests.test_a > test_pass',
      'failed: pytest > tests.test_a > test_fail',
      'failed: pytest > tests.test_a > test_skip',
      'passed: pytest > tests.test_a.TestK > test_m',
    ]);
    expect(cases[2]?.message).toMatch(/assert 0[^]*failed on teardown/);
    expect(filesOf(cases)).toEqual(['tests/test_b.py', 'tests/test_a.py']);
  });

  it('is one under mocha, for calling done() twice, while tests that only share a title stay two', async () => {
    const cases = await casesOf(saved('mocha.xml'), { 'test/a.js': '' });
    expect(lines(cases)).toEqual([
      'failed: Mocha Tests > s > twice',
      'failed: Mocha Tests > s > twice with errors',
      'passed: Mocha Tests > s > twin',
      'failed: Mocha Tests > s > twin #2',
      'failed: Mocha Tests > s > looped',
      'failed: Mocha Tests > s > looped #2',
      'failed: Mocha Tests > h > "before all" hook for "never runs" (as a whole)',
    ]);
    expect(filesOf(cases)).toEqual(['test/a.js']);
  });
});

it("ctest's report fails a test that could not be started, and gives a failure's output", async () => {
  const cases = await casesOf(saved('ctest.xml'));
  const names = (status: string) => cases.filter((one) => one.status === status).map(({ id }) => id.split(' > ')[1]);
  expect(['passed', 'failed', 'skipped'].map(names)).toEqual([
    ['ok', 'bin'],
    ['bad', 'missing', 'slow', 'dep'],
    ['off', 'skip', 'skipre'],
  ]);
  expect(cases[1]?.message).toBe('why');
});

describe('the reports of a workspace', () => {
  const report = '<testsuite><testcase name="adds"/></testsuite>';

  it.each([
    ['**/junit.xml', ['packages/b/junit.xml'], ['packages/b > adds']],
    ['**/junit.xml', ['junit.xml', 'a/junit.xml', 'b/junit.xml'], ['a > adds', 'b > adds', 'adds']],
    ['**/junit.xml', ['a/junit.xml', 'node_modules/c/junit.xml', 'a/node_modules/c/junit.xml'], ['a > adds']],
    ['packages/*/junit.xml', ['packages/a/junit.xml'], ['a > adds']],
    ['**/target/reports/*.xml', ['a/target/reports/1.xml', 'target/reports/1.xml'], ['a > adds', 'adds']],
    ['{apps/a/r.xml,apps/b/r.xml}', ['apps/a/r.xml', 'apps/b/r.xml'], ['apps/a > adds', 'apps/b > adds']],
    ['*/libs/*/r.xml', ['x/libs/a/r.xml', 'x/libs/b/r.xml'], ['x/a > adds', 'x/b > adds']],
    ['reports/*.xml', ['reports/1.xml', 'reports/2.xml'], ['adds', 'adds #2']],
  ])('at %s, which are %j, give each test an id of its own', async (glob, paths, ids) => {
    const root = folder(Object.fromEntries(paths.map((path) => [`app/${path}`, report])));
    expect((await casesIn(root, glob, 'app')).map(({ id }) => id)).toEqual(ids);
  });
});

describe('a describe body that threw', () => {
  const body = `
    describe('outer', () => {
      describe('throws', () => { throw new Error('early'); });
      describe('rejects', async () => { await null; throw new Error('late'); });
      it('fails in ' + process.cwd(), () => { throw new Error('no'); });
    });`;

  it('is a placeholder under node:test, where no id holds the name of the workspace', async () => {
    const cwd = folder({ 'a.test.mjs': `import { describe, it } from 'node:test'; ${body}` });
    spawnSync(process.execPath, ['--test', '--test-reporter=junit', '--test-reporter-destination=report'], { cwd });
    expect(lines(await casesIn(cwd))).toEqual([
      'failed: outer > throws (as a whole)',
      'failed: outer > rejects (as a whole)',
      'failed: outer > fails in /workspace',
    ]);
  });

  it('has the same ids under Node 26, which gives a case its suites as its class', async () => {
    const report = `<testsuites><testsuite name="a"><testsuite name="b"><testcase name="c" classname="a.b"/>
      <testcase name="d" classname="a.b"><failure>\n  at SuiteContext.anonymous</failure></testcase>
      </testsuite></testsuite></testsuites>`;
    expect(lines(await casesOf(report))).toEqual(['passed: a > b > c', 'failed: a > b > d (as a whole)']);
  });

  it('is a placeholder under vitest at any depth, as is one whose hook threw or that is empty', async () => {
    const cwd = folder({
      'a.test.mjs': `const fail = () => { throw new Error('no'); };
        it('early', fail);
        describe('outer', () => {
          describe('early', () => { beforeAll(fail); it('a', () => {}); });
          describe('late', () => { afterAll(fail); it('b', () => {}); });
          describe('empty', () => {});
        });`,
    });
    const args = ['run', '--globals', '--reporter=junit', '--outputFile=report'];
    spawnSync(resolve('node_modules/.bin/vitest'), args, { cwd });
    expect(lines(await casesIn(cwd)).filter((line) => line.startsWith('failed'))).toEqual([
      'failed: a.test.mjs > early',
      ...['early', 'late', 'empty'].map((name) => `failed: a.test.mjs > ${name} (as a whole)`),
    ]);
  });

  it('makes a placeholder of its file under vitest, in whichever package that is', async () => {
    const root = folder({ 'packages/a/src/a.test.mjs': body });
    const args = ['run', '--globals', '--reporter=junit', '--outputFile=report'];
    spawnSync(resolve('node_modules/.bin/vitest'), args, { cwd: join(root, 'packages/a') });
    expect(await casesIn(root, '**/report')).toMatchObject([
      { id: 'packages/a > src/a.test.mjs (as a whole)', status: 'failed', file: 'packages/a/src/a.test.mjs' },
    ]);
  });
});
