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
