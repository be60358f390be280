import { stripVTControlCharacters } from 'node:util';
import type { ListItem, Nodes, RootContent, Table } from 'mdast';
import { toString } from 'mdast-util-to-string';
import { LIMITS } from '../../common/limits.js';
import { parseMarkdown } from '../../common/markdown.js';
import { withinLimits } from '../../common/time-limit.js';
import type { Item } from '../rubric.js';
import { type Context, contextsOf, isContext } from './context.js';
import { type Doubt, pastLimit, refusal } from './yaml.js';

// Reads the items of a rubric, or the rules of a policy, from Markdown.

export interface Outline {
  items: Item[];
  /** Whether there is any text besides headings and comments. */
  hasProse: boolean;
  /** The Markdown's lines, with those of fenced code left empty. */
  unfenced: string[];
  doubts: Doubt[];
}

interface Entry extends Omit<Item, 'id'> {
  line: number;
  kind: 'list' | 'table';
  inCriteria: boolean;
  context?: Context;
  /** Whether it is written with a checkbox. */
  isBoxed: boolean;
}

const NIT = /(\*{0,2}|_{0,2})\(nit\)\1/i;
const BOX = /^\s*(?:(?:[-*+]|\d+[.)])\s*)?(?:\[[ xX]?\](?!\()|[☐☑☒])/;
/** What word processors leave in place of a list's marker, and a box with no marker before it. */
const PASTED_MARKER = /^([ \t]*)(?:[•◦▪●‣☐☑☒][ \t\u00a0]*|\[[ xX]\] |[-*+]\u00a0)/gm;
/** "2.Text" and "-Text", which Markdown would take as more of the item above. */
const TIGHT_MARKER = /^([ \t]*(?:\d+[.)]|-))(?:\u00a0|(?=\p{Lu}\p{Ll}))/gmu;

/** Reads the items of a rubric or the rules of a policy. `offset` lines of the file come before `text`. */
export function parseItems(label: string, text: string, offset = 0, of: 'rubric' | 'policy' = 'rubric'): Outline {
  return withinLimits('Markdown', () => outlineOf(label, text, offset, of), pastLimit(label));
}

function outlineOf(label: string, text: string, offset: number, of: 'rubric' | 'policy'): Outline {
  const markdown = stripVTControlCharacters(text).replace(PASTED_MARKER, '$1- ').replace(TIGHT_MARKER, '$1 ');
  const blocks = parseMarkdown(markdown, 'tables');
  const lines = text.split('\n');
  const found = entriesOf(blocks.children, markdown).map((entry) => ({
    ...entry,
    isBoxed: BOX.test(lines[entry.line - 1] ?? ''),
  }));
  const isLeftOut = (entry: Entry): boolean =>
    of === 'rubric' && !entry.inCriteria && entry.context !== undefined && isContext(entry.context, entry);
  const all = found.filter((entry) => !isLeftOut(entry));
  const hasCriteria = blocks.children.some(isCriteria);
  const entries = hasCriteria ? all.filter((entry) => entry.inCriteria) : all;

  const refuse = (entry: Entry | undefined, problem: string): void => {
    if (entry) throw refusal(label, [{ line: offset + entry.line, text: problem }]);
  };
  refuse(
    entries.find(({ kind }) => !hasCriteria && kind !== entries[0]?.kind),
    'there are both lists and tables, so it is unclear which are the items. Put the items under a heading "Criteria".',
  );
  refuse(
    entries.find((entry) => entry.text === ''),
    'this item is empty. Write it or remove it.',
  );
  refuse(entries[LIMITS.rubricItems], `there are more than ${LIMITS.rubricItems} items. Merge or remove some.`);

  return {
    items: entries.map((entry, i) => ({ id: String(i + 1), text: entry.text, nit: entry.nit, heading: entry.heading })),
    hasProse: blocks.children.some((block) => block.type !== 'heading' && !/^(<!--|$)/.test(toString(block))),
    unfenced: withoutFences(blocks, markdown, markdown.split('\n')),
    doubts: [
      ...doubtfulLists(all, hasCriteria, offset),
      ...(hasCriteria ? [] : doubtfulContext(found.filter(isLeftOut), offset)),
      ...strayBoxes(blocks.children, lines, offset),
      ...(entries.length === 0 ? fencedLists(blocks.children, offset) : []),
    ],
  };
}

function isCriteria(block: RootContent): boolean {
  return block.type === 'heading' && /^criteria:?$/i.test(toString(block).trim());
}

function entriesOf(blocks: RootContent[], markdown: string): Omit<Entry, 'isBoxed'>[] {
  let title = '';
  let criteriaDepth: number | null = null;
  const contexts = contextsOf(blocks);
  return blocks.flatMap((block, i) => {
    if (block.type === 'heading') {
      title = toString(block).trim();
      if (block.depth <= (criteriaDepth ?? Infinity)) criteriaDepth = isCriteria(block) ? block.depth : null;
    }
    if (block.type !== 'list' && block.type !== 'table') return [];
    const heading = [title, leadIn(blocks[i - 1])].filter(Boolean).join(' / ') || null;
    const found =
      block.type === 'list' ? block.children.map((item) => listEntry(item, markdown)) : rows(block, markdown);
    const context = contexts.get(block);
    return found.map((entry) => ({ ...entry, heading, kind: block.type, inCriteria: criteriaDepth !== null, context }));
  });
}

/** The sentence that introduces a list, such as "Fail if any are true:". */
function leadIn(block: RootContent | undefined): string {
  const prose = block?.type === 'paragraph' ? toString(block).replace(/\s+/g, ' ').trim() : '';
  return prose.endsWith(':') ? (prose.split(/(?<=[.!?]) /).at(-1) ?? '') : '';
}

function listEntry(item: ListItem, markdown: string): Pick<Entry, 'text' | 'nit' | 'line'> {
  const [first] = item.children;
  const { column = 1, offset = item.position?.end.offset } = first?.position?.start ?? {};
  const written = markdown
    .slice(offset, item.position?.end.offset)
    .replace(new RegExp(`\\n {0,${column - 1}}`, 'g'), '\n')
    .replace(/^\[[ xX]?\](\s+|$)/, '');
  // A nested "(nit)" speaks of its own line, and must not stop the whole item from blocking.
  const nit = first?.type === 'paragraph' && marksNit(first);
  return { text: tidy(written, nit), nit, line: lineOf(item) };
}

function rows(table: Table, markdown: string): Pick<Entry, 'text' | 'nit' | 'line'>[] {
  const [header, ...body] = table.children;
  return body.flatMap((row) => {
    const nit = marksNit(row);
    const cells = row.children
      .map(({ children }, i) => {
        const written = markdown.slice(children[0]?.position?.start.offset, children.at(-1)?.position?.end.offset ?? 0);
        return { name: toString(header?.children[i]).trim(), value: tidy(written, nit) };
      })
      // A row's number is no part of what it says.
      .filter(({ name, value }, i) => value && !(i === 0 && /^(#|no\.?|id|)$/i.test(name) && /^\d+\.?$/.test(value)));
    const text = cells.map(({ name, value }) => (name && cells.length > 1 ? `${name}: ${value}` : value)).join('; ');
    return text ? [{ text, nit, line: lineOf(row) }] : [];
  });
}

function marksNit(node: Nodes): boolean {
  return node.type === 'text' ? NIT.test(node.value) : 'children' in node && node.children.some(marksNit);
}

function tidy(written: string, nit: boolean): string {
  const text = nit ? withoutNitMark(written) : written;
  return text.replace(/(?<![ \t])[ \t]+$/gm, '').trim();
}

/** Takes out one mark: the one that begins the text, or else the first. */
function withoutNitMark(text: string): string {
  const leading = new RegExp(`^${NIT.source}:?`, 'i');
  const anywhere = new RegExp(` ?${NIT.source}`, 'i');
  return text.replace(leading.test(text) ? leading : anywhere, '');
}

function withoutFences(node: Nodes, markdown: string, lines: string[]): string[] {
  if (node.type === 'code' && /^\s*[`~]{3}/.test(markdown.slice(node.position?.start.offset))) {
    lines.fill('', lineOf(node) - 1, node.position?.end.line);
  }
  if ('children' in node) for (const child of node.children) withoutFences(child, markdown, lines);
  return lines;
}

function lineOf(node: Nodes): number {
  return node.position?.start.line ?? 1;
}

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
function doubtfulLists(entries: Entry[], hasCriteria: boolean, offset: number): Doubt[] {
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

/** Lists that are context only because they stand further down in a section of it. */
function doubtfulContext(entries: Entry[], offset: number): Doubt[] {
  const text =
    'this list is read as context, like the section that it is in. If it has items, give it a heading of that level.';
  return entries
    .filter(({ context }, i) => !context?.isPlain && context !== entries[i - 1]?.context)
    .map(({ line }) => ({ line: offset + line, text }));
}

/** Checkboxes that Markdown does not take for a list: in a quote, in code, in HTML, or with no space after the dash. */
function strayBoxes(blocks: RootContent[], lines: string[], offset: number): Doubt[] {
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

/** A list in a code fence, with no words around it, is no example: it was pasted with its fence. */
function fencedLists(blocks: RootContent[], offset: number): Doubt[] {
  if (blocks.some(({ type }) => type === 'paragraph')) return [];
  const text = 'this list is inside a code fence, so nobody judges it. Remove the fence.';
  return blocks
    .filter(
      (block) =>
        block.type === 'code' && /^(md|markdown|text|)$/i.test(block.lang ?? '') && /^([-*]|\d+\.) /m.test(block.value),
    )
    .map((block) => ({ line: offset + lineOf(block), text, isOmission: true }));
}
