import { expect, test } from 'vitest';
import { parseTestReport } from '../../../../lib/judging/reports/test-report.js';
import { baselineOf, type CheckRun } from '../../../../lib/judging/verdicts/baseline.js';
import { judgeHeldRun } from '../../../../lib/judging/verdicts/held-run.js';
import { judgeOwnRun } from '../../../../lib/judging/verdicts/own-run.js';
import { barOf, baseOf, runOf, said } from './runs.js';

function junit(line: string, suite: string, inner = ''): string {
  const cases = line
    .split(' ')
    .map((one) => `<testcase name="${one[1]}">${one[0] === '-' ? '<failure/>' : ''}</testcase>`);
  return `<testsuites name="${suite}"><testsuite name="s">${inner}${cases.join('')}</testsuite></testsuites>`;
}

/** Each makes a report of a line such as `-a +a`. */
const RUNNERS: Record<string, (line: string) => string> = {
  gradle: (line) => junit(line, ''),
  pytest: (line) => junit(line, 'pytest tests'),
  vitest: (line) => junit(line, 'vitest tests'),
  gotestsum: (line) => junit(line, '', '<properties><property name="go.version"/></properties>'),
  go: (line) =>
    [
      ...line.split(' ').flatMap(([, Test]) => [
        { Action: 'run', Test },
        { Action: 'pass', Test, Output: '--- PASS: ' },
      ]),
      { Action: 'pass', Output: 'PASS' },
    ]
      .map((event) => JSON.stringify({ ...event, Package: 's' }))
      .join('\n'),
};

function reported(runner: string, line: string): CheckRun {
  const { cases } = parseTestReport(Buffer.from(RUNNERS[runner](line)));
  return runOf(line.includes('-') ? 'red' : 'green', { cases });
}

test.each([
  ['gradle', '-a -a -a', '+a', 'passes'],
  ['gradle', '-a +a', '+a', 'passes'],
  ['gradle', '+a +a', '+a', 'fails s > a #2'],
  ['gradle', '-a -a +b', '+b', 'fails s > a'],
  ['pytest', '+a +a -a', '+a', 'passes'],
  ['pytest', '+a', '+a -a', 'fails s > a'],
  ['gotestsum', '-a +b -a +b', '+a +b', 'passes'],
  ['go', '+a +b +a +b', '+a +b', 'passes'],
  ['go', '+a +b +a +b', '+a +a', 'fails s > b'],
  ['vitest', '-a +a', '+a', 'fails s > a #2'],
])('under %s, a base of %s and a draft of %s %s', (runner, onBase, onDraft, outcome) => {
  const base = baselineOf(reported(runner, onBase), !onBase.includes('-'), []);
  const run = reported(runner, onDraft);
  expect(said(judgeOwnRun(barOf(base), run))).toBe(outcome);
  expect(said(judgeHeldRun(barOf(base), base, run, run)) === 'passes').toBe(outcome === 'passes');
});

test.each([
  ['gradle', '-a +a', '+a +a', 'retires s > a #2'],
  ['gradle', '+a -a', '+a -a', 'fails s > a #2'],
  ['gradle', '-a -a', '+a -a', 'fails s > a #2'],
  ['go', '+a +a', '+a +a', 'retires s > a #2'],
])('under %s, removing a twin from %s, where the held run is %s, %s', (runner, onBase, held, outcome) => {
  const base = baselineOf(reported(runner, onBase), !onBase.includes('-'), []);
  const bar = barOf(base, { changesTests: true });
  expect(said(judgeHeldRun(bar, base, reported(runner, held), reported(runner, '+a')))).toBe(outcome);
});

test.each([
  ['+adds', '+a › adds, +b › new', 'passes'],
  ['+pkg > a › adds', '+pkg > unit › a › adds, +pkg > e2e › new', 'passes'],
  ['+a › adds, +b › adds', '+a › adds, +a › new', 'fails b › adds'],
])("where one more file lengthens ava's titles, a base of %s and a draft of %s %s", (base, own, outcome) => {
  expect(said(judgeOwnRun(barOf(baseOf(base)), runOf(own)))).toBe(outcome);
});

test('under --allow-failing, printed lines account for no exit code, whatever a draft makes them look like', () => {
  const base = baseOf('+a, -b', { isPrinted: true });
  const bar = barOf(base, { mayFail: () => true });
  expect(said(judgeOwnRun(bar, runOf('+a, -b')))).toBe('excuses check, b');
  expect(said(judgeOwnRun(bar, runOf('-a, -b')))).toBe('fails a');
  expect(said(judgeHeldRun(bar, base, runOf('+a, -b'), runOf('+a, +b')))).toBe('retires check');
});
