import { describe, expect, it } from 'vitest';
import { parseItems } from '../../../lib/rubric/parser/items.js';

const texts = (markdown: string): string[] => parseItems('r.md', markdown).items.map((item) => item.text);

describe('the items of a rubric', () => {
  it('are the top-level entries of every list, with what is nested in them', () => {
    const markdown = 'Intro.\n\n7. First\n   - detail\n8. Second\n\nMore.\n\n- [x] Third\n\n```\n- code\n```\n';
    expect(texts(markdown)).toEqual(['First\n- detail', 'Second', 'Third']);
  });

  it('may be pasted from a word processor', () => {
    expect(texts('•\tOne\n•\tTwo\n[ ] Three')).toEqual(['One', 'Two', 'Three']);
  });

  it('stay apart where the space after a marker is missing', () => {
    expect(texts('1. One\n2.Two\n\n-Three, with\n-v set')).toEqual(['One', 'Two', 'Three, with\n-v set']);
  });

  it('are the rows of a table, without their numbers', () => {
    const table = '| # | Area | Bar |\n|---|---|---|\n| 1 | Speed | Fast |\n| | | |\n| 2 | | Small |';
    expect(texts(table)).toEqual(['Area: Speed; Bar: Fast', 'Small']);
  });

  it('are only those under "Criteria", where there is such a heading', () => {
    expect(texts('- no\n## Criteria\n- a\n### Detail\n- b\n## Notes\n- no')).toEqual(['a', 'b']);
  });

  it('carry the heading and the sentence that turn their sense round', () => {
    const { items } = parseItems('r.md', '## Defects\nRead closely. Fail if any are true:\n\n- Slow');
    expect(items[0]?.heading).toBe('Defects / Fail if any are true:');
  });

  it('are nits only where their own first paragraph says so', () => {
    const { items } = parseItems('r.md', '- **(nit)** A\n- B (Nit)\n- C\n  - (nit) d\n- No `(nit)` tags');
    expect(items.map(({ text, nit }) => [text, nit])).toEqual([
      ['A', true],
      ['B', true],
      ['C\n- (nit) d', false],
      ['No `(nit)` tags', false],
    ]);
  });

  it.each([
    ['- a\n\n| b |\n|---|\n| c |', /^r\.md:5: there are both lists and tables.*"Criteria"/],
    ['- a\n- [ ]\n', /^r\.md:2: this item is empty/],
    ['- a\n'.repeat(201), /^r\.md:201: there are more than 200 items/],
  ])('are refused where they are unclear (%#)', (markdown, message) => {
    expect(() => texts(markdown)).toThrow(message);
  });
});

describe("a review guide's", () => {
  const BAR = '## Review focus\n\n- No secret is logged.\n\n';

  it.each([
    '## Ignore',
    '## 🚫 What NOT to flag',
    '## 3. Skip (generated code)',
    "### Don't report these",
    '## Files to ignore during review',
    '## Known false positives',
    '**Ignore**',
    'Keep it short. Do not flag:',
    '## Ignore\n\n### Generated',
    '## Tech Stack',
    '## Do not flag\n\nAnything CI already checks:',
    '## Ignore\n\n### Lint rules',
    '## Ignore / do not report',
    '## What to leave alone',
    '## Project overview',
  ])('list under %j is context', (title) => {
    expect(texts(`${BAR}${title}\n\n- dist/\n\n## Style\n\n- It is tidy.`)).toEqual([
      'No secret is logged.',
      'It is tidy.',
    ]);
  });

  it.each([
    '## Do not ignore',
    '## Ignored errors',
    '## Never skip',
    '## Exclude',
    '## Ignore\n\nAlways flag the following. They have caused outages.',
    '## Project overview\n\nIn every change:',
    '## Tech stack\n\nIt is small.\n\n**Security**',
    '## Skip\n\n- dist/\n\n**Always check**',
    '## Skip\n\n- dist/\n\nDo flag these.',
    '## Do not flag\n\n- dist/\n\n### Exceptions',
    '## Project context\n\nRules for every change:',
    '## Background',
    '## Stack traces',
    '## Ignore\n\n- dist/\n\nBut always flag:',
    '## Ignore\n\n- dist/\n\n### Rules',
    '## Project overview\n\n### Security',
    '# Ignore\n\n## Security',
  ])('list under %j is items', (title) => {
    expect(texts(`${BAR}${title}\n\n- It is tidy.`)).toEqual(['No secret is logged.', 'It is tidy.']);
  });

  it('table of context needs no heading "Criteria", and a demand in it stays an item', () => {
    const stack =
      '## Tech stack\n\n| Part | Tool |\n|-|-|\n| API | Go |\n\n- pnpm\n- Never use npm.\n- [ ] Node 20 is enough.';
    expect(texts(`${BAR}${stack}`)).toEqual(['No secret is logged.', 'Never use npm.', 'Node 20 is enough.']);
  });

  it('list that only stands further down in a section of context is named', () => {
    const { doubts } = parseItems('r.md', `${BAR}## Skip\n\n- dist/\n\n**Payments**\n\n- A\n- B`);
    expect(doubts).toMatchObject([{ line: 11 }]);
  });

  it('demand further down in a section to ignore stays an item', () => {
    const demands = ['A refund must be logged.', 'Never log a card.', 'Totals should be cents.', "Don't round twice."];
    const ignored = ['Fixtures', 'Never flag a typo.', 'Mocks should be ignored.', "Don't worry about names."];
    const list = [...ignored, ...demands].map((text) => `- ${text}\n`).join('');
    expect(texts(`## Ignore\n\n- dist/\n\n**Payments**\n\n${list}`)).toEqual(demands);
  });

  it('headings mean nothing under "Criteria", or in a policy', () => {
    expect(texts('## Criteria\n\n### Tech stack\n\n- It uses Go.')).toEqual(['It uses Go.']);
    expect(parseItems('p.md', '## Exclusions\n\n- Gift cards', 0, 'policy').items).toHaveLength(1);
  });
});

it('keeps an item that was pasted from a terminal with its colours', () => {
  expect(texts('\u001b[32m- A\u001b[0m\n- B')).toEqual(['A', 'B']);
});
