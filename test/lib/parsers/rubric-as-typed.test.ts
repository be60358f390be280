import { describe, expect, it } from 'vitest';
import { rubricOf, withSettings } from './rubric-fixture.js';

const warningsOf = async (source: string) => (await rubricOf(source)).warnings;

describe('a rubric as people type it', () => {
  it.each([
    [0.8, 80],
    [0.07, 7],
    [1, 100],
  ])('reads a threshold of %d as %d, and says so', async (typed, meant) => {
    const { threshold, warnings } = await rubricOf(withSettings(`checks: npm test\nthreshold: ${typed}`));
    expect([threshold, warnings]).toEqual([meant, [expect.stringMatching(`line 3: .* read as ${meant}\\.`)]]);
  });

  it('takes globs that commas set apart, and keeps those within braces', async () => {
    const rubric = await rubricOf(withSettings('protect: fixtures, golden/*.{a,b},x\nwritable: ["a, b"]'));
    expect([rubric.protect, rubric.writable]).toEqual([['fixtures', 'golden/*.{a,b}', 'x'], ['a, b']]);
  });

  it.each([
    ['checks:\n  - run: npm test\n      npm run lint', 3],
    ['checks:\n  - run:\n      npm test\n      ./lint.sh', 4],
    ['setup: >\n  npm ci\n  npm run build', 2],
  ])('is told where YAML joins two commands: %j', async (settings, line) => {
    expect(await warningsOf(withSettings(settings))).toEqual([expect.stringMatching(`line ${line}: YAML joins`)]);
  });

  it.each([
    ['checks: npm test\nprotect:\n  fixtures\n  golden', 'line 4: these lines are read as one path'],
    ['checks: npm test, npm run lint', 'is run as one command'],
  ])('is told where two things are read as one: %j', async (settings, warning) => {
    expect(await warningsOf(withSettings(settings))).toEqual([expect.stringContaining(warning)]);
  });

  it('is told where a block goes on past a failure', async () => {
    const block = 'checks:\n  - run: |\n      cd web && npm test\n      npm run lint';
    expect(await warningsOf(withSettings(block))).toEqual([expect.stringContaining('before "&&"')]);
  });

  it.each([
    'checks:\n  - run: npm test &&\n      npm run lint',
    'checks:\n  - run: pytest\n      --quiet',
    'checks:\n  - run: |\n      npm ci\n      npm run build &&\n        npm test',
  ])('draws no warning for %j', async (settings) => {
    expect(await warningsOf(withSettings(settings))).toEqual([]);
  });

  it.each([
    ['1. Clone it\n2. Run it\n\n## Review\n- [ ] It works', /line 1: .* to line 2 is read as items/],
    ['## How to test\n- Run it\n\n## Review\n- It works', /line 2: .* to line 2 is read as items/],
    ['## Criteria\n- a\n## Security criteria\n- b\n- c', /line 4: .* to line 5 is not under the heading/],
    ['## Criteria\n- a\n## Performance\n- b', /line 4: .* is not under the heading/],
    ['- a\n## Optional\n- b', /line 3: .* blocks a draft like any other/],
    ['- a\n\n> - [ ] b', /line 3: this checkbox is in no plain list/],
    ['- a\n\n<details>\n- [ ] b\n</details>', /line 4: this checkbox/],
    ['-[ ] a\n-[ ] b\n\n- c', /line 1: this checkbox/],
    ['## Criteria\n- a\n## More\n☐ b', /line 4: .* is not under the heading/],
  ])('is told of a list that may be misread: %j', async (body, warning) => {
    expect(await warningsOf(body)).toEqual([expect.stringMatching(warning)]);
  });

  it('may have a list of terms beside its criteria', async () => {
    expect(await warningsOf('## Terms\n- A slug is a name\n## Criteria\n- a\n### Security criteria\n- b')).toEqual([]);
  });
});
