import type { Entry } from './items.js';
import type { Problem } from './source.js';

const NAMES_A_BAR = /criteri|checklist|requirement|\b(must|should|rules|checks)\b|definition of done/i;
const NAMES_STEPS =
  /\bhow to\b|\b(steps?|instructions|usage|set-?up|getting started|types? of changes?|contents|references|resources|links|see also|further reading)\b/i;

/** Lists that are read as items and look like none, and the reverse. `offset` lines come before the Markdown. */
export function doubtfulLists(entries: Entry[], hasCriteria: boolean, offset: number): Problem[] {
  const hasBoxes = entries.some(({ isBoxed }) => isBoxed);
  const looksLikeItem = ({ heading, isBoxed }: Entry): boolean => isBoxed || NAMES_A_BAR.test(heading ?? '');
  const looksLikeStep = (entry: Entry): boolean =>
    NAMES_STEPS.test(entry.heading ?? '') || (hasBoxes && !looksLikeItem(entry));

  const doubtful = entries.filter((entry) =>
    hasCriteria ? !entry.inCriteria && looksLikeItem(entry) : looksLikeStep(entry),
  );
  const advice = hasCriteria
    ? 'is not under the heading "Criteria", so nobody judges it. Move it there, or make its heading a subheading.'
    : 'is read as items that a draft has to meet. If it is not that, put the real items under a heading "Criteria".';
  const headings = new Set(doubtful.map(({ heading }) => heading));
  return [...headings].map((heading) => {
    const lines = doubtful.filter((entry) => entry.heading === heading).map(({ line }) => offset + line);
    const [first = 0, last] = [lines[0], lines.at(-1)];
    return { line: first, text: `the list from here to line ${last} ${advice}` };
  });
}
