import { describe, expect, test } from 'vitest';
import { ADD, calculator, CHECK, testsOf } from '../support/calculator.js';
import { writerOf } from '../support/files.js';
import { findings, put } from '../support/guard.js';
import { useSharedStack } from '../support/stack.js';

const stack = useSharedStack();

const project = (bar = {}) =>
  calculator(bar, [], {
    '.gitignore': 'coverage\ndist\nlib\ntmp\n',
    'app/rates.js': 'exports.vat = 20;\n',
    'app/main.py': '',
  });
const using = (path: string) => ({ 'calc.js': `${ADD}exports.quote = () => require('./${path}');\n` });
const IGNORED = put({ ...using('app/coverage/quote.js'), 'app/coverage/quote.js': 'module.exports = 1;' });

describe.concurrent('a new file that .gitignore excludes', () => {
  test.each([
    ['delivered code imports it', IGNORED, /quote\.js is left out.*calc\.js loads it/],
    [
      'Python imports it',
      put({ 'app/main.py': 'from .coverage.quote import price', 'app/coverage/quote.py': 'price = 1' }),
      /quote\.py is left out.*main\.py loads it/,
    ],
    [
      'a file was moved there',
      'mkdir app/coverage; mv app/rates.js app/coverage/vat.js',
      /app\/rates\.js was moved there/,
    ],
    [
      'another file only has its name',
      put({ ...using('app/dist/rates.js'), 'app/dist/rates.js': '' }),
      /rates\.js is left out/,
    ],
    [
      'delivered code reads it',
      put({ 'app/sql.js': `fs.readFileSync(__dirname + '/coverage/quote.sql');`, 'app/coverage/quote.sql': '' }),
      /quote\.sql is left out/,
    ],
    [
      'it is read through a variable',
      put({ 'app/main.py': 'RATES = HERE / "tmp" / "r.csv"\nrows.append(RATES.read_text())', 'app/tmp/r.csv': '' }),
      /r\.csv is left out/,
    ],
    [
      'a file was moved there and edited',
      'mkdir app/tmp; mv app/rates.js app/tmp; echo // >> app/tmp/rates.js',
      /was moved there/,
    ],
    [
      'it is read through two variables, and its content is printed',
      put({
        'app/main.py': 'DIR = HERE / "tmp"\npath = DIR / "r.json"\nrates = load(\n  path)\nout.write(rates)',
        'app/tmp/r.json': '',
      }),
      /r\.json is left out/,
    ],
    ['a script sources it', put({ 'go.sh': '. "$(dirname "$0")/lib/more.sh"', 'lib/more.sh': '' }), /go\.sh loads it/],
    [
      'its name is computed',
      put({ 'app/main.py': 'with open(f"tmp/{lang}.csv") as a, open("b.csv", "w") as b: pass', 'tmp/de.csv': '' }),
      /de\.csv is left out/,
    ],
    ['a file was moved to lib', 'mkdir lib; mv app/rates.js lib; echo // >> lib/rates.js', /was moved there/],
    ['it is a test', put({ 'notes.txt': '', 'test/coverage/quote.test.js': testsOf() }), /it is a new test/],
  ])('blocks where %s', async (_where, shell, finding) => {
    const loop = await stack.run({ repo: project(), writer: writerOf(shell), maxRounds: 1 });
    expect([loop.status, findings(loop)]).toEqual(['escalated', expect.stringMatching(finding)]);
  });

  test('goes on blocking until the draft does without it', async () => {
    const moved = put({ ...using('app/quote.js'), 'app/quote.js': 'module.exports = 1;' });
    const loop = await stack.run({ repo: project(), writer: writerOf(IGNORED, 'touch notes.txt', moved) });
    expect([loop.status, loop.rounds.map(({ gate }) => gate)]).toEqual(['approved', ['failed', 'failed', 'passed']]);
    expect(await stack.logged(loop.id, 'writer', 2)).toContain('Write it at a path that is not ignored');
  });

  const BUNDLE = 'mkdir -p dist && cat app/*.js > dist/bundle.js';
  test.each([
    [
      'a report or a scratch file',
      put({ 'notes.txt': '', 'coverage/lcov-report/sorter.js': '', 'app/tmp/try.js': '' }),
    ],
    [
      'what the code downloads',
      put({ 'app/get.js': `download(url, 'tmp/all.json');\nreadFileSync('tmp/all.json');`, 'tmp/all.json': '' }),
    ],
    ['a log', put({ 'app/main.py': 'log(filename="tmp/a.log", format="%(threadName)s")', 'tmp/a.log': '' })],
    ['the build of delivered source', put({ ...using('dist/quote.js'), 'app/quote.ts': '', 'dist/quote.js': '' })],
    [
      'the build of a file that the draft deletes',
      'mkdir dist; sed s/^/\\;/ app/rates.js > dist/rates.js; rm app/rates.js',
    ],
    [
      'what a check makes',
      `${put(using('dist/bundle.js'))}; ${BUNDLE}`,
      { checks: [{ ...CHECK, run: `${BUNDLE} && ${CHECK.run}` }] },
    ],
  ])('does not block where it is %s', async (_what, shell, bar = {}) => {
    expect((await stack.run({ repo: project(bar), writer: writerOf(shell), maxRounds: 1 })).status).toBe('approved');
  });
});
