import { expect, test } from 'vitest';
import { rebind } from '../../../lib/workspace/commands/variables.js';

const RUBRIC: any = { checks: [{ env: ['DB'] }], evidence: null, items: [], policy: null, setup: null, reviewer: null };
const after = (variables: object, shell: Record<string, string>, emptied: string[] = []) => {
  const spec: any = {
    contract: { hasWriter: true },
    writer: { kind: 'command' },
    source: { kind: 'document' },
    variables,
  };
  return rebind(spec, RUBRIC, shell, emptied).variables;
};

test.each([
  ['ANTHROPIC_API_KEY', 'ANTHROPIC_BASE_URL'],
  ['CLAUDE_CODE_OAUTH_TOKEN', 'ANTHROPIC_BASE_URL'],
  ['CODEX_API_KEY', 'OPENAI_BASE_URL'],
  ['CODEX_API_KEY', 'CODEX_HOME'],
  ['GEMINI_API_KEY', 'GOOGLE_GEMINI_BASE_URL'],
])("one shell's %s never meets another's %s", (key, address) => {
  const own = { [key]: 'one', [address]: 'one' };
  expect(after(own, { [address]: 'two' })).toEqual({ [address]: 'two' });
  expect(after({ [key]: 'one' }, { [address]: 'two' })).toEqual({ [address]: 'two' });
  expect(after(own, { [key]: 'two' })).toEqual({ [key]: 'two' });
  expect(after(own, { EDITOR: 'two' })).toEqual({ ...own, EDITOR: 'two' });
});

test("another shell's key does not go to the gateway of a key with another name", () => {
  const own = { ANTHROPIC_API_KEY: 'one', ANTHROPIC_BASE_URL: 'one' };
  expect(after(own, { CLAUDE_CODE_OAUTH_TOKEN: 'two' })).toEqual({ CLAUDE_CODE_OAUTH_TOKEN: 'two' });
});

test('a variable that a check lists stays until a shell sets it, or sets it to nothing', () => {
  expect([after({ DB: 'one' }, {}), after({ DB: 'one' }, { DB: 'two' }), after({ DB: 'one' }, {}, ['DB'])]).toEqual([
    { DB: 'one' },
    { DB: 'two' },
    {},
  ]);
});
