import type { Nodes, Root } from 'mdast';
import { fromMarkdown, type Options } from 'mdast-util-from-markdown';
import { gfmTableFromMarkdown } from 'mdast-util-gfm-table';
import { gfmTable } from 'micromark-extension-gfm-table';
import { LIMITS } from './limits.js';
import { TooDeep } from './time-limit.js';

const DIALECTS = {
  plain: {},
  tables: { extensions: [gfmTable()], mdastExtensions: [gfmTableFromMarkdown()] },
} satisfies Record<string, Options>;

/**
 * A line that opens hundreds of lists or quotes, for which the parser needs the square of their number.
 * Fewer are left to the parser, since in code, as in a row of `>>>>`, they open nothing.
 */
const PLAINLY_TOO_DEEP = /^(?:[ \t]*(?:>|(?:[-*+]|\d{1,9}[.)])(?=[ \t]))){500}/m;

/** Call it within `withinLimits`. */
export function parseMarkdown(text: string, dialect: keyof typeof DIALECTS): Root {
  if (PLAINLY_TOO_DEEP.test(text)) throw new TooDeep();
  const root = fromMarkdown(text, DIALECTS[dialect]);
  assertShallow(root, 0);
  return root;
}

function assertShallow(node: Nodes, depth: number): void {
  if (depth > LIMITS.nesting) throw new TooDeep();
  const isLevel = !['root', 'listItem', 'paragraph'].includes(node.type);
  if ('children' in node) for (const child of node.children) assertShallow(child, depth + Number(isLevel));
}
