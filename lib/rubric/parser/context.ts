import type { RootContent } from 'mdast';
import { toString } from 'mdast-util-to-string';

// Tells the lists of a review guide, such as a REVIEW.md or a BUGBOT.md, that are no part of its bar.

/** The whole title has to match: "Do not ignore errors" heads real items, and so may a bare "Background". */
const whole = (...patterns: string[]): RegExp => new RegExp(`^(?:${patterns.join('|')})$`);

const SUBJECT = '(?:(?:what|things|files|paths|folders|directories|patterns|issues|areas)(?: and \\w+)?)';
const REMARK = '(?:flag|report|review|raise|comment on|block on|worry about|nitpick)';
const TAIL =
  '(?: (?:these|this|the following|list|files|paths|patterns|entirely|completely|(?:in|during|for|from) (?:code )?reviews?))*';

const IGNORED = whole(
  `(?:please |always |safe to |ok to |you (?:can|may) |${SUBJECT} to )?(?:ignored?|skip|deprioriti[sz]e|leave alone)${TAIL}`,
  `${SUBJECT} to exclude${TAIL}|excluded? from (?:code )?reviews?|excluded (?:files|paths)`,
  `(?:please )?(?:do not|dont|never|no need to|${SUBJECT} not to) ${REMARK}${TAIL}`,
  `(?:known |common )?false positives|non issues|not (?:a )?(?:bugs?|issues?|findings?)|out of scope (?:for|of) reviews?`,
);

const PROJECT = '(?:project|repo|repository|codebase|monorepo)';

const BACKGROUND = whole(
  '(?:(?:our |the )?(?:tech|technology|technical) )?stack(?: overview| context)?|technologies(?: used)?',
  `${PROJECT} (?:context|overview|background|summary|layout|map)|about (?:this|the) ${PROJECT}|(?:key|priority) (?:files|directories|paths)|review (?:tone|output|format)`,
);

const DEMANDS = /\b(must|never|always|shall|should|do not|don['’]t|flag|ensure|verify)\b/i;
const EXCEPTION = /^\W*(but|except\w*|(always|still|do) (flag|report|check))\b/i;

/** Words that make a list part of the bar again, as in "But always flag:". "Do not flag" is no such use. */
const ASKS =
  /(^\W*|[.!?]\s)(but|rules?)\b|(?<!(not|n['’]t|never|already)( to)? )\b(always|still|except\w*|must|every|criteria|flag|report|check|verify|ensure|block\w*|fail|reject|focus|look for|watch)\b/i;

type ContextKind = 'ignored' | 'background';

export interface Context {
  kind: ContextKind;
  /** Whether the list follows straight on the words that make it context. If not, its author is told. */
  isPlain: boolean;
}

type Section = Context & { depth: number };

/** What a heading, or the sentence before a list, says of the list. */
function kindOf(title: string): ContextKind | null {
  if (title.length > 100) return null;
  // Numbers, emoji and a remark in brackets are decoration.
  const bare = title.toLowerCase().replace(/\([^()]*\)|['’]/g, '');
  const names = bare.split(/ [/&] /).map((name) => name.match(/\p{L}+/gu)?.join(' ') ?? '');
  if (names.every((name) => IGNORED.test(name))) return 'ignored';
  return names.every((name) => BACKGROUND.test(name)) ? 'background' : null;
}

/** The lists and tables of a file that are context. */
export function contextsOf(blocks: RootContent[]): Map<RootContent, Context> {
  const contexts = new Map<RootContent, Context>();
  let section = null as Section | null;
  let lead = '';
  for (const block of blocks) {
    if (block.type === 'heading') {
      const title = toString(block);
      const kind = kindOf(title);
      // Only what is ignored takes its subheadings with it: real items often stand below an overview.
      const isInside: boolean =
        section?.kind === 'ignored' && section.depth > 1 && block.depth > section.depth && !ASKS.test(title);
      section =
        section && isInside ? { ...section, isPlain: false } : kind && { kind, isPlain: true, depth: block.depth };
      lead = '';
    } else if (block.type === 'paragraph') {
      const text = toString(block).trim();
      lead = text.split(/(?<=[.!?])\s/).at(-1) ?? '';
      // A line in bold stands for a subheading.
      const isSubheading = block.children.every(({ type }) => type === 'strong');
      if (ASKS.test(text) || (isSubheading && section?.kind === 'background')) section = null;
      section &&= { ...section, isPlain: false };
    } else if (block.type === 'list' || block.type === 'table') {
      const kind = kindOf(lead);
      if (kind) contexts.set(block, { kind, isPlain: true });
      else if (section) contexts.set(block, section);
      section &&= { ...section, isPlain: false };
      lead = '';
    }
  }
  return contexts;
}

/** A demand stays an item wherever it stands, unless it is plainly said to be ignored. */
export function isContext({ kind, isPlain }: Context, { text, isBoxed }: { text: string; isBoxed: boolean }): boolean {
  if (kind === 'background') return !isBoxed && !DEMANDS.test(text);
  return !EXCEPTION.test(text) && (isPlain || !(isBoxed || isDemandOfWork(text)));
}

const OF_REVIEWER = new RegExp(
  String.raw`(?:(?:\bnever|\bnot|n['’]t) (?:be )?(?:${REMARK}|mention)|\b(?:always|be) (?:ignor|skip))`,
  'i',
);

/** "Never log a token" is one. "Never flag a typo" tells the reviewer what to ignore. */
function isDemandOfWork(text: string): boolean {
  if (/\b(must|shall)\b/i.test(text)) return true;
  const demands = /\bshould\b|^\W*(never|always|do not|don['’]t|ensure|verify|make sure)\b/i;
  return demands.test(text) && !OF_REVIEWER.test(text);
}
