import { expect, test } from 'vitest';
import { repository, writerOf } from '../support/files.js';
import { useSharedStack } from '../support/stack.js';

const stack = useSharedStack();
const FILE = 'rubrics/default.md';
const withSettings = (settings: string, body = '') => ({ [FILE]: `---\n${settings}\n---\n${body}` });

test.concurrent.for([
  ['two commands that YAML joins', withSettings('checks:\n  - run:\n      echo building\n      false'), 'line 4'],
  ['two locked paths that YAML joins', withSettings('checks: true\nprotect:\n  a\n  b'), 'line 4'],
  ['a failure before &&', withSettings('checks:\n  - run: |\n      false && true\n      true'), '"&&"'],
  ['a list that nobody judges', withSettings('checks: true', '## Criteria\n- (nit) a\n## Security\n- b'), 'line 7'],
  ['joined defaults', { 'countersign.yaml': 'review: false\ncheck:\n  echo building\n  false\n' }, 'yaml:3'],
] as const)('nothing is approved under a bar with %s', async ([, files, place]) => {
  const repo = repository(files);
  await expect(stack.start({ repo, writer: writerOf('touch a') })).rejects.toThrow(place);
  expect(await stack.cli(['check'], repo)).toMatchObject({ code: 2, stderr: expect.stringContaining(place) });
});

test('such a rubric can still be read, and an example in a code fence stops nothing', async () => {
  const joined = repository(withSettings('checks:\n  - run:\n      echo building\n      false'));
  expect((await stack.cli(['rubric', 'show', FILE], joined)).code).toBe(0);
  const repo = repository(
    withSettings('checks: true', 'An item would look like this:\n\n```\n- [ ] An example\n```\n'),
  );
  expect((await stack.run({ repo, writer: writerOf('touch a') })).status).toBe('approved');
});
