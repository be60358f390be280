import type { RootContent } from 'mdast';
import type { Entry } from './items.js';
import type { Doubt } from './source.js';

const NAMES_A_BAR = /criteri|checklist|requirement|\b(must|should|rules|checks)\b|definition of done/i;
const NAMES_STEPS =
  /\bhow to\b|\b(steps?|instructions|usage|set-?up|getting started|types? of changes?|contents|references|resources|links|see also|further reading)\b/i;
const NAMES_BACKGROUND = /\b(terms|glossary|context|background|notes?|examples?|out of scope|history|changelog)\b/i;
const NAMES_WISHES = /\b(optional|nice[- ]to[- ]haves?|nits?|suggestions?|non-?blocking)\b/i;
const STARTS_WITH_BOX = /^[\s>]*(?:(?:[-*+]|\d+[.)])\s*)?(?:\[[ xX]\](?![(:[])|[☐☑☒✅✔✓])/;

const NOT_JUDGED =
  'is not under the heading "Criteria", so nobody judges it. Move it there, or make its heading a subheading. If it is no criterion, put it under "Notes".';
const JUDGED =
  'is read as items that a draft has to meet. If it is not that, put the real items under a heading "Criteria".';
const BLOCKS = 'blocks a draft like any other, whatever its heading says. Put "(nit)" before an item that should not.';

/** Lists that are read as items and look like none, and the reverse. `offset` lines come before the Markdown. */
export function doubtfulLists(entries: Entry[], hasCriteria: boolean, offset: number): Doubt[] {
  const hasBoxes = entries.some(({ isBoxed }) => isBoxed);
  const firstItemLine = entries.find(({ inCriteria }) => inCriteria)?.line ?? Infinity;
  const isUnder = (name: RegExp, { heading }: Entry): boolean => name.test(heading ?? '');
  const looksLikeItem = (entry: Entry): boolean => entry.isBoxed || isUnder(NAMES_A_BAR, entry);
  const goesOnFromItems = (entry: Entry): boolean =>
    entry.line > firstItemLine && !isUnder(NAMES_STEPS, entry) && !isUnder(NAMES_BACKGROUND, entry);

  const doubtOf = (entry: Entry): string | null => {
    if (hasCriteria && !entry.inCriteria) return looksLikeItem(entry) || goesOnFromItems(entry) ? NOT_JUDGED : null;
    if (!entry.nit && isUnder(NAMES_WISHES, entry)) return BLOCKS;
    if (hasCriteria) return null;
    return isUnder(NAMES_STEPS, entry) || (hasBoxes && !looksLikeItem(entry)) ? JUDGED : null;
  };

  const doubtful = entries.filter((entry) => doubtOf(entry) !== null);
  const headings = new Set(doubtful.map(({ heading }) => heading));
  return [...headings].flatMap((heading) => {
    const list = doubtful.filter((entry) => entry.heading === heading);
    const [first, last] = [list[0], list.at(-1)];
    if (!first || !last) return [];
    const text = `the list from here to line ${offset + last.line} ${doubtOf(first)}`;
    return { line: offset + first.line, text, isOmission: doubtOf(first) === NOT_JUDGED };
  });
}

/** Checkboxes that Markdown does not take for a list: in a quote, in code, in HTML, or with no space after the dash. */
export function strayBoxes(blocks: RootContent[], lines: string[], offset: number): Doubt[] {
  const isComment = (block: RootContent): boolean => block.type === 'html' && block.value.startsWith('<!--');
  // Unlike indented code, a fence is no accident.
  const isFenced = ({ position }: RootContent): boolean =>
    /^\s*(```|~~~)/.test(lines[(position?.start.line ?? 0) - 1] ?? '');
  return blocks.flatMap((block) => {
    if (block.type === 'list' || block.type === 'table' || isComment(block) || !block.position) return [];
    const { start, end } = block.position;
    const at = lines.slice(start.line - 1, end.line).findIndex((line) => STARTS_WITH_BOX.test(line));
    const text = 'this checkbox is in no plain list, so nobody judges it. If it is an item, begin its line with "- ".';
    return at === -1 ? [] : [{ line: offset + start.line + at, text, isOmission: !isFenced(block) }];
  });
}
