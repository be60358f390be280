import { describe, expect, it } from 'vitest';
import { loosenings } from '../../../lib/rubric/loosening.js';
import { KEY, rubricOf } from '../parsers/rubric-fixture.js';

const BEFORE: Record<string, string> = {
  'r.md': `---
owners: [{ name: ana, key: ${KEY} }, { name: bo, key: ${KEY} }]
setup: npm ci
threshold: 80
reviewer: claude
reviewerRuns: true
checks:
  - { name: test, run: a, junit: j.xml, minTests: 5, required: true }
  - { name: fps, run: b, weight: 2, metric: { pattern: '(.)', min: 55 } }
  - { name: edge, run: c, files: [edge.js], hidden: true }
evidence: shoot
policy: p.md
schema: s.json
protect: [docs/**]
writable: [src/**]
---
Judge strictly.

## Must

1. It is fast.
2. (nit) It is tidy.
`,
  'edge.js': 'strict',
  'p.md': '- Pay little.\n- Be kind.',
  's.json': '{"type": "object"}',
};

async function afterEdit(from: string, to: string): Promise<string[]> {
  const edited = Object.fromEntries(Object.entries(BEFORE).map(([file, text]) => [file, text.replace(from, to)]));
  expect(edited).not.toEqual(BEFORE);
  return loosenings(await rubricOf(BEFORE['r.md']!, BEFORE), await rubricOf(edited['r.md']!, edited));
}

describe('an edit to a rubric', () => {
  it.each([
    ['threshold: 80', 'threshold: 70', /falls from 80 to 70/],
    ['  - { name: edge', '  # { name: edge', /"edge" is gone/],
    ['run: a', 'run: true', /another command/],
    [', required: true', '', /no longer required/],
    [', hidden: true', '', /no longer hidden/],
    ['weight: 2', 'weight: 1', /down from 2/],
    ['evidence:', '  - echo\nevidence:', /new check "echo" adds weight/],
    [', junit: j.xml, minTests: 5', '', /no longer reads a test report/],
    ['minTests: 5', 'minTests: 4', /down from 5/],
    ['min: 55', 'min: 50', /from 55 to 50/],
    ['run: b', 'run: b, network: true', /network/],
    ['run: b', 'run: b, env: [TOKEN]', /TOKEN/],
    ['protect:', 'mount: [/data]\nprotect:', /may now read \/data/],
    ['It is fast', 'It is fast enough', /"It is fast." is gone or reworded/],
    ['It is fast', '(nit) It is fast', /now a nit/],
    ['## Must', '## Optional', /another heading/],
    ['Judge strictly', 'Judge kindly', /text around the items/],
    ['- Pay little.\n', '', /rule "Pay little." is gone/],
    ['policy: p.md\n', '', /policy is gone/],
    ['"object"', '["object", "null"]', /schema changed/],
    ['evidence: shoot\n', '', /capture is gone/],
    ['[docs/**]', '[]', /docs\/\*\* is lifted/],
    ['[docs/**]', "[docs/**, '!Makefile']", /Makefile is lifted/],
    ['[src/**]', '[src/**, lib/**]', /may now change lib/],
    ['name: bo', 'name: cy', /cy is added as an owner/],
    [`bo, key: ${KEY}`, 'bo', /key of bo is removed/],
    ['owners:', '# owners:', /All owners are removed/],
    ['reviewer: claude\n', '', /no longer pinned/],
    ['reviewer: claude\n', 'reviewer: [codex, claude-code]\n', /reviewers are now codex, claude-code/],
    ['reviewer: claude\n', 'reviewer: [claude, "command:x"]\n', /reviewers are now claude, command:x/],
    ['reviewerRuns: true\n', '', /no longer run/],
    ['npm ci', 'npm i', /setup command changed/],
  ])('is pointed out when %j becomes %j', async (from, to, sentence) => {
    expect(await afterEdit(from, to)).toEqual([expect.stringMatching(sentence)]);
  });

  it("is pointed out when a check's file changes", async () => {
    expect(await afterEdit('strict', 'lax')).toContain('The file edge.js changed.');
  });

  it.each([
    ['threshold: 80', 'threshold: 90'],
    ['minTests: 5', 'minTests: 6'],
    ['min: 55', 'min: 60, max: 99'],
    ['reviewer: claude\n', 'reviewer: [codex, claude]\n'],
    ['run: b', 'run: b, required: true'],
    ['evidence:', '  - { run: d, weight: 0, required: true }\nevidence:'],
    ['1. It is fast.', '1. It is **safe**,\n   always.\n   - Even at night.\n2. It is\n   fast.'],
    ['(nit) It is tidy.', 'It is tidy.\n\n## More\n\nAlso:\n\n- It is small.'],
    ['- Be kind.', '- Be kind.\n- Be brief.'],
    ['[docs/**]', '[docs/**, ci/**]'],
    [`, { name: bo, key: ${KEY} }`, ''],
  ])('draws no remark when %j becomes %j', async (from, to) => {
    expect(await afterEdit(from, to)).toEqual([]);
  });
});
