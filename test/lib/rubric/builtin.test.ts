import { expect, it } from 'vitest';
import { BUILTIN_RUBRICS, builtinFiles, builtinText, type Fill, loadBuiltin } from '../../../lib/rubric/builtin.js';
import { KEY, rubricOf } from '../parsers/rubric-fixture.js';

const EMPTY: Fill = { setup: null, checks: [], review: true };
const FULL: Fill = {
  setup: 'true',
  checks: [{ name: 'test', run: '! grep "a: b" x #1\n---\necho', junit: 'junit.xml' }],
  review: true,
  owners: [{ name: 'ana@example.com', key: KEY }],
};

it.each(BUILTIN_RUBRICS)('the rubric %s can be used with nothing filled in', async (name) => {
  const rubric = await loadBuiltin(name, EMPTY);
  expect(rubric.warnings).toEqual([]);
  expect(rubric.items.filter((item) => !item.nit).length).toBeGreaterThan(4);
});

it.each(BUILTIN_RUBRICS)('what `init` writes for %s reads back as it was filled in', async (name) => {
  const rubric = await rubricOf(await builtinText(name, FULL), await builtinFiles(name, FULL));
  expect(rubric).toMatchObject({ setup: FULL.setup, checks: FULL.checks, owners: FULL.owners });
  expect(rubric.version).toBe((await loadBuiltin(name, FULL)).version);
});

it('without review, only the checks are left', async () => {
  expect(await loadBuiltin('ui', { ...FULL, review: false })).toMatchObject({
    items: [],
    evidence: null,
    warnings: [],
  });
  await expect(loadBuiltin('code', { ...EMPTY, review: false })).rejects.toThrow(/--check/);
});
