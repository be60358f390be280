import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { parseTestReport } from '../../../lib/judging/reports/test-report.js';
import { folder } from '../../support/files.js';

/** What the real runners printed. */
const saved = (name: string): string => readFileSync(join('test/fixtures/reports', name), 'utf8');
const SIGNS = { passed: '+', failed: '-', skipped: '~' };

/** `+` passed, `-` failed, `~` skipped, and `?` ends an entry that a later run need not have. */
function read(text: string | Buffer): string[] {
  const { cases, isPrinted } = parseTestReport(Buffer.from(text));
  expect(isPrinted).toBe(true);
  return cases.map(
    ({ status, id, mayVanish, placeholder }) => SIGNS[status] + id + (mayVanish && !placeholder ? '?' : ''),
  );
}

describe('TAP', () => {
  it.each([
    [
      'ava',
      '~a › off, ~a › later, -Error: early (as a whole), -b.test.mjs exited with a non-zero exit code: 1 (as a whole), +a › adds # 1, -a › fails, +a › known, -c › setup?',
    ],
    ['bats', '+one, -two, ~three, -setup_file failed (as a whole)'],
    [
      'mocha',
      '+s retried, -s always, +s twice, -s twice #2?, +s twin, +s twin #2, -s h "before all" hook for "x" (as a whole)',
    ],
    ['tape', '-sums, +other, +a remark, +sub, +sub > p, ~off, ~todo > x'],
    [
      'prove',
      '-t/a.t, +t/a.t > one, +t/a.t > sub, +t/a.t > sub > in, ~t/a.t > t, ~t/b.t, +t/c.t, -t/c.t (as a whole), -t/d.t (as a whole), +t/e.t, +t/e.t > one',
    ],
    [
      'node-tap',
      '+outer, -outer > inner, -outer > inner > is two, ~off, +empty, +buf, +buf > p, ~later, -b.test.mjs (as a whole), ~c.test.mjs',
    ],
    [
      'vitest',
      '~top > t, -top (as a whole), +outer > one, ~outer > inner > two, ~outer > inner > deep > d, -outer > inner (as a whole), +outer > late > l, -outer > late (as a whole), -outer > empty (as a whole), +outer > retried, -outer > always, +outer > rep, -late',
    ],
  ])('is read as %s writes it', (runner, cases) => {
    expect(read(saved(`${runner}.tap`)).map((one) => one.replace('a.test.mjs > ', ''))).toEqual(cases.split(', '));
  });

  it('from a real node:test run has no passing test for a file that exited early', () => {
    const cwd = folder({
      'a.test.mjs': `import { describe, it } from 'node:test';
        describe('outer', () => {
          it('prints # 1', () => console.log('ok 2 - ghost'));
          describe('throws', () => { throw new Error('early'); });
        });`,
      'exits.test.mjs': 'process.exit(0);',
    });
    const { stdout } = spawnSync(process.execPath, ['--test', '--test-reporter=tap'], { cwd });
    expect(read(stdout)).toEqual(['+outer > prints # 1', '-outer > throws (as a whole)']);
  });

  it.each([
    [
      'several streams',
      '1..1\nok 1 a\n1..1\nok 1 a\nok 1 b\n1..1\nTAP version 14\nnot ok 1 - c\n1..1',
      '+a, +a #2, +b, -c',
    ],
    ['plans that come last', 'ok 1 a\n1..1\nok 1 b\n1..1\n1..0 # SKIP', '+a, +b'],
    ['no numbers', '1..2\nok\nnot ok - b', '+a test with no name, -b'],
    ['other output, colours and CRLF', '{"level":1}\r\n1..1\r\nok then\r\n\x1b[32mok 1\x1b[0m a\r\n', '+a'],
    [
      'directives',
      '1..4\nok 1 a # skipped\nnot ok 2 b # todo\nnot ok 3 c # SKIP\nok 4 d \\# SKIP',
      '~a, ~b, -c, +d # SKIP',
    ],
    [
      'a failed assertion, which has to stay, and a thrown error, which need not',
      'TAP version 13\n# t\nnot ok 1 a\n  ---\n    operator: ok\n  ...\nnot ok 2 b\n  ---\n    operator: error\n  ...\n\n1..2\n# tests 2\n# pass  0\n# fail  2',
      '-t, -t > a, -t > b?',
    ],
    ['a bail-out', '1..2\nok 1 a\nBail out! no database', '+a, -the test run (as a whole)'],
    ['a subtest that is cut short', '1..1\n    1..2\n    ok 1 - a\nok 1 - s', '+s, +s > a, -s (as a whole)'],
    ['a failure under a parent that passes', '1..1\n    not ok 1\n    1..1\nok 1 - s', '-s'],
    ['YAML that holds points, or is left open', '1..2\nok 1 a\n  ---\n    ok 1 x\nnot ok 2 b', '+a, -b'],
    ['a printed stream after a failure', '1..1\nnot ok 1 a\n1..1\nok 1 a', '-a, +a #2'],
  ])('may have %s', (_what, text, cases) => {
    expect(read(text)).toEqual(cases.split(', '));
  });
});

describe('the output of cargo test', () => {
  const report = saved('cargo.txt');

  it('has the tests of every program that reached its end, and none that a test printed', () => {
    expect(read(report)).toEqual([
      '+api > same',
      ...['+adds', '+noisy', '-fails', '+panics - should panic', '~off'].map(
        (one) => `${one[0]}calc > tests::${one.slice(1)}`,
      ),
      '+api > same #2',
      '-exits (as a whole)',
      '-zdies (as a whole)',
      ...['+', '+ - compile', '+ - compile fail', '- #2', '~ #3'].map(
        (one) => `${one[0]}calc > src/lib.rs - add${one.slice(1)}`,
      ),
    ]);
    expect(parseTestReport(Buffer.from(report)).cases[3]?.message).toContain('right: 4');
  });

  it.each([
    ['doc tests move', report.replace(/\(line (\d+)\)/g, (_, line) => `(line ${Number(line) + 95})`)],
    ['programs are built anew', report.replace(/-[\da-f]{16}/g, '-0123456789abcdef')],
    ['a child leaves its line open', report.replace('from a child\n', 'from a child')],
    ['trybuild lists its files', report.replace('from a child', 'test tests/ui/a.rs ... ok')],
    ['output is not captured', report.replace('fails ... FAILED', 'fails ... said\nFAILED')],
  ])('gives the same tests when %s', (_when, text) => {
    expect(read(text)).toEqual(read(report));
  });

  it('has a placeholder for code that does not compile', () => {
    expect(read('error[E0425]: no `f`\nerror: could not compile `calc` (lib)\n')).toEqual(['-the build (as a whole)']);
  });
});

describe('the output of unittest', () => {
  it.each(['3.9', '3.13'])('is read as Python %s prints it', (version) => {
    const cases = read(saved(`unittest-${version}.txt`)).map((one) => one.replace('tests.test_a.', ''));
    // Older versions do not name a class that skips itself.
    expect(cases.filter((one) => one !== '~C > setUpClass')).toEqual([
      ...'+doc -error -fail +noisy +noisy2 +ok ~skip -sub ~subskip ~xfail -xpass'
        .split(' ')
        .map((one) => `${one[0]}A > test_${one.slice(1)}`),
      '-D > test_d',
      '+tests.test_a > f',
      '~tests.test_c',
      '-B > setUpClass (as a whole)',
      '-tests.test_b (as a whole)',
    ]);
  });

  it('shows a skip behind what the test has printed', () => {
    expect(
      read(
        "test_a (m.T.test_a) ... config ... ok\nconnecting: skipped 'away'\n\nRan 1 test in 0.1s\n\nOK (skipped=1)\n",
      ),
    ).toEqual(['~m.T > test_a']);
  });

  it("may stand among Django's lines, and beside another runner's", () => {
    const django =
      '  Applying auth.0001... OK\ntest_a (m.T.test_a) ... ERROR\nok\nRan 1 test in 0.1s\n\nOK\nDestroying\n';
    expect(read(`${django}TAP version 13\n1..1\nok 1 b\n`)).toEqual(['+m.T > test_a', '+b']);
  });
});

it.each([
  ['TAP with no plan', 'ok 1 - passes', /no plan/],
  ['TAP that is cut off', '1..2\nok 1', /plan is for 2/],
  ['TAP with a printed point', '1..1\nok 1 a\nok 2 ghost', /plan is for 1/],
  ['a second stream that is cut off', 'ok 1\n1..1\nTAP version 13\nok 1', /no plan/],
  ['a second stream that has only begun', 'ok 1\n1..1\nTAP version 13\n', /no plan/],
  ["cargo's with a printed test", saved('cargo.txt').replace('from a child', 'test ghost ... ok'), /add up/],
  ["cargo's that hides a skip", saved('cargo.txt').replace('off ... ignored', 'off ... ok\nignored'), /add up/],
  ["unittest's that is cut off", saved('unittest-3.13.txt').slice(0, -100), /cut off/],
  ["unittest's with a printed test", 'test_a (m.T) ... ok\ntest_b (m.T) ... ok\nRan 1 test in 0.1s\n\nOK', /lists 2/],
  ["unittest's with no names", '..\nRan 2 tests in 0.1s\n\nOK', /-v/],
])('%s is not believed', (_what, text, why) => {
  expect(() => read(text)).toThrow(why);
});
