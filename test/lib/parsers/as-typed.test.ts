import { describe, expect, test } from 'vitest';
import { parseAnswer } from '../../../lib/judging/answer.js';
import { parseRubric } from '../../../lib/rubric/parser/parse.js';
import { parseSettings } from '../../../lib/rubric/parser/settings.js';
import { parseBatch } from '../../../lib/spec/batch.js';
import { parseCases } from '../../../lib/spec/cases.js';
import { parseDefaults } from '../../../lib/spec/defaults.js';

const settings = (yaml: string) => parseSettings('r.md', yaml).settings;
const defaults = (yaml: string) => parseDefaults('c.yaml', Buffer.from(yaml));
const batch = (yaml: string) =>
  parseBatch('b.yaml', Buffer.from(yaml)).entries.map(({ line: _line, ...entry }) => entry);
const cases = (yaml: string) => parseCases('c.yaml', Buffer.from(yaml));
const rubric = (text: string) => parseRubric('r.md', Buffer.from(text), () => Promise.reject(new Error('No file.')));
const step = (after: string) => `loops: [{id: a, task: a}, {id: b, task: b}, {id: c, task: c, after: ${after}}]`;

test.each([
  [settings, 'owners: a, b', 'owners: [a, b]'],
  [settings, 'owners:\n- a@x.org,b@x.org\n- Doe, Jane', 'owners: [a@x.org, b@x.org, {name: "Doe, Jane"}]'],
  [settings, 'mount: /a,/b\ncopy: .env, data\nwritable: a, b', 'mount: [/a, /b]\ncopy: [.env, data]\nwritable: [a, b]'],
  [settings, 'checks:\n- run: x\n  env: A, B\n  files: a, b', 'checks: [{run: x, env: [A, B], files: [a, b]}]'],
  [settings, 'reviewer: claude:m, codex, command:cut -d, -f1', 'reviewer: [claude:m, codex, "command:cut -d, -f1"]'],
  [defaults, 'unprotect: a, b\nreviewer: claude,codex', 'unprotect: [a, b]\nreviewer: [claude, codex]'],
  [batch, step('"a, b"'), step('[a, b]')],
  [settings, 'threshold: "80"\nreviewerRuns: "true"', 'threshold: 80\nreviewerRuns: true'],
  [
    settings,
    "checks: [{run: x, weight: '0.5', retries: '2', hidden: Yes, network: off, metric: {pattern: (.), min: '-1'}}]",
    'checks: [{run: x, weight: 0.5, retries: 2, hidden: true, network: false, metric: {pattern: (.), min: -1}}]',
  ],
  [defaults, 'maxRounds: "3"\nbudget: "2.50"\nreview: no', 'maxRounds: 3\nbudget: 2.5\nreview: false'],
])('a file as typed means what its plain form does, %#', (read, typed, plain) => {
  expect(read(typed)).toEqual(read(plain));
});

test('a comma stays in a name, a glob and a command that own it', async () => {
  expect(settings('protect: ["a/*.{js, ts}", "c,d"]\nreviewer: command:cut -d, -f1')).toMatchObject({
    protect: ['a/*.{js, ts}', 'c,d'],
    reviewer: 'command:cut -d, -f1',
  });
  const commands = ['echo one, two && x', 'x "a, b"', 'x # a, b', 'x --tags a,b', 'cut -d, -f1', "grep 'a\u00a0b' f"];
  const block = commands.map((run) => `- |-\n  ${run}\n`).join('');
  expect((await rubric(`---\nchecks:\n${block}---`)).omissions).toEqual([]);
});

test.each([
  [settings, 'owners: a@x.org; b@x.org', /r.md:1: .*one person each/],
  [settings, 'protect: src/** docs/**', /comma between two globs/],
  [defaults, 'unprotect: src/ docs/', /comma between two globs/],
  [defaults, 'unprotect:\n- a, b', /c.yaml:2: .*one path, with its comma/],
  [batch, 'loops:\n- task: a\n  check: npm test\n    npm run lint', /b.yaml:3: YAML joins/],
  [settings, 'threshold: ""', /threshold is empty/],
  [defaults, 'maxRounds: "2.5"', /whole number/],
  [defaults, '```yaml\nmaxRounds: 3\n```', /^c.yaml:1: .*code fence[^\n]*$/],
  [batch, 'loops:\n- One\n```', /b.yaml:3: .*code fence/],
  [cases, '~~~\ncases: []\n~~~', /c.yaml:1: .*code fence/],
  [settings, 'checks:\n\u00a0\u00a0- run: x', /r.md:2: column 1 holds a no-break space/],
  [batch, 'loops:\n-\u00a0task: One', /b.yaml:2: column 2 holds a no-break space/],
  [batch, 'loops:\n- task:\u00a0One', /b.yaml:2: column 8 holds a no-break space/],
  [settings, 'protect: src/**\u00a0', /column 16 holds a no-break space/],
  [settings, 'protect: src\u200b', /U\+200B/],
  [settings, 'setup: |\n  true\n  npm\u00a0ci', /r.md:3: .*no-break space/],
  [settings, 'protect: “src/**”', /curly quotes/],
])('what cannot be read as it was meant is named, %#', (read, typed, message) => {
  expect(() => read(typed)).toThrow(message);
});

test.each([
  'checks: pytest tests, ruff check',
  'checks: x\nsetup: npm ci, npm run build',
  'checks: x\nprotect:\n- a, b',
])('no loop starts where a comma would leave something out: %j', async (yaml) =>
  expect((await rubric(`---\n${yaml}\n---`)).omissions).toEqual([expect.stringContaining('comma')]),
);

test('a task keeps its fences, spaces and quotes', () => {
  const loops = batch('loops:\n- “Enfin\u00a0!”\n- task: |\n    Run\n    ```\n    \u00a0a\n    ```\n');
  expect(loops.map(({ options }) => options.task)).toEqual(['“Enfin\u00a0!”', 'Run\n```\n\u00a0a\n```\n']);
});

describe('a rubric that was pasted with its code fence', () => {
  test('around all of it is refused', async () => {
    await expect(rubric('```markdown\n---\nchecks: x\n---\n- It is right.\n```')).rejects.toThrow(
      /r.md:1: .*code fence/,
    );
  });

  test('around its items starts no loop', async () => {
    expect((await rubric('---\nchecks: x\n---\n```\n- It is right.\n```')).omissions).toEqual([
      expect.stringMatching(/line 4: .*code fence/),
    ]);
  });
});

test("a verdict's status may be in any letter case, also where it was planted", () => {
  const items = ['pass', 'Fail', 'needs human'].map((status, i) => ({ id: `${i}`, status, reason: 'So it is.' }));
  const text = JSON.stringify({ items, rating: 2 });
  const question = { role: 'policy', items, evidence: [], material: '' };
  expect(parseAnswer(text, question).items.map(({ status }) => status)).toEqual(['PASS', 'FAIL', 'NEEDS_HUMAN']);
  expect(() => parseAnswer(`My verdict:\n\`\`\`\n${text}\n\`\`\``, { ...question, material: text })).toThrow(
    /repeats one/,
  );
});
