import { describe, expect, it } from 'vitest';
import { InputError } from '../../../lib/common/errors.js';
import { KEY, rubricOf, withSettings } from './rubric-fixture.js';

describe('the front matter of a rubric', () => {
  it('gives every setting, with defaults for those left out', async () => {
    const settings = `owners: [{ name: ana, key: ${KEY} ana@laptop }]
threshold: 85
checks:
  - { name: test, run: npm test, junit: ./junit.xml, minTests: 20, weight: 3, required: true }
  - { name: fps, run: node bench.js, timeout: 2m, metric: { pattern: 'fps=([\\d.]+)', min: 55 } }
  - { name: edge, run: node .rubric/edge.js, files: [./edge.js], hidden: true }
policy: ../policy.md
protect: ['fixtures/**', '!package.json']`;
    const rubric = await rubricOf(withSettings(settings), { 'edge.js': 'x', '../policy.md': '- Be kind.' });
    expect(rubric).toMatchObject({
      owners: [{ name: 'ana', key: KEY }],
      threshold: 85,
      checks: [
        { junit: 'junit.xml', minTests: 20, weight: 3, required: true, timeoutMs: 600_000, network: false },
        { timeoutMs: 120_000, weight: 1, metric: { pattern: 'fps=([\\d.]+)', min: 55, max: null } },
        { files: ['edge.js'], hidden: true, expectExit: 0 },
      ],
      policy: { file: '../policy.md', rules: [{ id: '1', text: 'Be kind.' }] },
      body: '1. It works.\n',
      warnings: [],
    });
  });

  it('takes `run: true` as a command, and names a check after its command', async () => {
    const { checks } = await rubricOf(withSettings('checks: [{ run: true }, true, npm test]'));
    expect(checks.map(({ name, run }) => [name, run])).toEqual([
      ['true', 'true'],
      ['true (2)', 'true'],
      ['npm test', 'npm test'],
    ]);
  });

  it.each([
    ['threshold:', /^r\.md:2: threshold is empty/],
    ['threshold: null', /^r\.md:2: threshold is empty/],
    ["threshold: ''", /^r\.md:2: threshold is empty/],
    ['threshold: 101', /^r\.md:2: threshold must be a number from 0 to 100, not 101/],
    ['setup: x\ntreshold: 80', /^r\.md:3: unknown key "treshold"\. Did you mean "threshold"\?/],
    ['checks:\n  - run: a\n    min_tests: 2', /^r\.md:4: unknown key "min_tests"\. Did you mean "minTests"\?/],
    ['checks:\n  - { run: a, weight: 0 }\n  - { run: b, weight: 0 }', /^r\.md:2: every weight is 0/],
    ['checks:', /^r\.md:2: checks is empty/],
    ['checks:\n  - name: a', /^r\.md:3: run is missing/],
    ['setup: a\nsetup: b', /^r\.md:3: the key "setup" is given twice/],
    ['checks:\n  - { name: a, run: x }\n  - { name: a, run: y }', /^r\.md:4: two checks have the name "a"/],
    ['checks: [{ run: a, minTests: 3 }]', /minTests .* needs junit/],
    ['checks: [{ run: a, junit: ../out.xml }]', /junit must name a file inside/],
    ['checks: [{ run: a, files: [x/../../secret] }]', /files must name a file inside the rubric's folder/],
    ['checks: [{ run: a, files: [gone.js] }]', /^r\.md:2: cannot read gone\.js: there is no such file/],
    ['checks: [{ run: a, timeout: 30 }]', /timeout must be a duration/],
    ['checks: [{ run: a, metric: { pattern: "(", min: 1 } }]', /must be a regular expression/],
    ['checks: [{ run: a, metric: { pattern: "x", min: 1 } }]', /must have one group/],
    ['checks: [{ run: a, metric: { pattern: "(x)" } }]', /needs a min, a max or both/],
    ['checks: [{ run: a, serve: { run: b, ready: "localhost:3000" } }]', /serve\.ready must be an http/],
    ['checks:\n  - run: ! grep TODO src', /^r\.md:3: YAML reads "!" as a tag/],
    ['protect:\n  - *.lock', /^r\.md:3: .* Put the value in quotes/],
    [`owners: [{ name: ana, key: ${KEY.slice(0, -4)} }]`, /owners\.key must be a whole SSH public key/],
    ['reviewer: gpt', /reviewer must be claude/],
  ])('refuses %j, naming the line and the cause', async (settings, message) => {
    const error: unknown = await rubricOf(withSettings(settings)).catch((thrown: unknown) => thrown);
    expect(error).toBeInstanceOf(InputError);
    expect(error).toHaveProperty('message', expect.stringMatching(message));
  });

  it('is found after empty lines', async () => {
    expect((await rubricOf(`\n\n${withSettings('checks: [npm test]')}`)).checks).toHaveLength(1);
  });

  it.each([
    ['is never closed', '---\nchecks:\n  - run: a\n', /^r\.md:1: the front matter is never closed/],
    ['lacks its opening dashes', 'checks:\n  - run: a\n---\n1. Works.', /^r\.md:1: "checks:" stands outside/],
    ['follows a title', '# Bar\n\n---\nchecks: [a]\n---\n1. Works.', /^r\.md:4: "checks:" stands outside/],
    ['is in a code block', '```yaml\nchecks: [a]\n```\n1. Works.', /^r\.md:2: "checks:" stands outside/],
  ])('is not taken for prose when it %s', async (_how, source, message) => {
    await expect(rubricOf(source)).rejects.toThrow(message);
  });
});

describe('a rubric in which nothing can block', () => {
  it.each([
    ['an empty file', '', /no check and no item/],
    ['only nits', '- (nit) Tidy.', /every item is a nit/],
    ['a threshold of 0', withSettings('threshold: 0\nchecks: [a]', ''), /^r\.md:2: .*threshold is 0/],
    ['a policy with no rules', withSettings('policy: p.md'), /^p\.md:1: the policy has no rules/],
    ['evidence with no item', withSettings('checks: [a]\nevidence: b', ''), /^r\.md:3: evidence is for the reviewer/],
    ['a broken schema', withSettings('schema: s.json'), /^s\.json:1: this is not a valid JSON Schema/],
  ])('is refused: %s', async (_what, source, message) => {
    await expect(rubricOf(source, { 'p.md': 'Be kind.', 's.json': '{"type": "text"}' })).rejects.toThrow(message);
  });

  it.each(['schema: s.json', 'policy: p.md'])('is not one with just `%s`', async (settings) => {
    const rubric = await rubricOf(withSettings(settings, ''), { 'p.md': '- Be kind.', 's.json': '{"type": "object"}' });
    expect(rubric.items).toEqual([]);
  });
});

describe("a rubric's version", () => {
  const source = withSettings('checks: [{ run: a, files: [f] }]');
  const versionOf = async (text: string, f: string): Promise<string> => (await rubricOf(text, { f })).version;

  it('ignores line endings and a byte-order mark', async () => {
    const windows = (text: string): string => `\uFEFF${text.replaceAll('\n', '\r\n')}`;
    expect(await versionOf(windows(source), windows('a\nb'))).toBe(await versionOf(source, 'a\nb'));
  });

  it('changes with a file, and with every byte of a binary one', async () => {
    expect(await versionOf(source, 'a')).not.toBe(await versionOf(source, 'b'));
    expect(await versionOf(source, '\0\r\n')).not.toBe(await versionOf(source, '\0\n'));
  });
});

describe('a warning', () => {
  it.each([
    [withSettings('checks: [a]', 'Make it good.'), /prose but no item/],
    [withSettings('evidence: node scripts/shoot.mjs'), /capture script \(scripts\/shoot\.mjs\)/],
    [withSettings('evidence: node .rubric/shoot.mjs'), /capture script \(shoot\.mjs\)/],
    [withSettings('checks: [{ run: a, files: [f], hidden: true }, { run: b, files: [f] }]'), /f, a file of a hidden/],
  ])('is drawn by %j', async (source, warning) => {
    expect((await rubricOf(source, { f: '' })).warnings).toEqual([expect.stringMatching(warning)]);
  });
});
