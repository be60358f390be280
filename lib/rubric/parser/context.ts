// Tells the lists of a review guide, such as a REVIEW.md or a BUGBOT.md, that are no part of its bar.

/** The whole title has to match: "Do not ignore errors" heads real items, and so may a bare "Background". */
const whole = (...patterns: string[]): RegExp => new RegExp(`^(?:${patterns.join('|')})$`);

const SUBJECT = '(?:(?:what|things|files|paths|folders|directories|patterns|issues|areas)(?: and \\w+)?)';
const REMARK = '(?:flag|report|review|raise|comment on|block on|worry about|nitpick)';
const TAIL =
  '(?: (?:these|this|the following|list|files|paths|patterns|entirely|completely|(?:in|during|for|from) (?:code )?reviews?))*';

const IGNORED = whole(
  `(?:please |always |safe to |ok to |you (?:can|may) |${SUBJECT} to )?(?:ignored?|skip|deprioriti[sz]e)${TAIL}`,
  `${SUBJECT} to exclude${TAIL}|excluded? from (?:code )?reviews?|excluded (?:files|paths)`,
  `(?:please )?(?:do not|dont|never|no need to|${SUBJECT} not to) ${REMARK}${TAIL}`,
  `(?:known |common )?false positives|non issues|not (?:a )?(?:bugs?|issues?|findings?)|out of scope (?:for|of) reviews?`,
);

const PROJECT = '(?:project|repo|repository|codebase|monorepo)';

const BACKGROUND = whole(
  '(?:(?:our |the )?(?:tech|technology|technical) )?stack(?: overview| context)?|technologies(?: used)?',
  `${PROJECT} (?:context|overview|background|summary|layout|map)|about (?:this|the) ${PROJECT}|key (?:files|directories|paths)`,
);

const DEMANDS = /\b(must|never|always|shall)\b/i;

export type ContextKind = 'ignored' | 'background';

/** What a heading, or the sentence before a list, makes of the list. Null where it leaves it as items. */
export function contextKindOf(title: string): ContextKind | null {
  // Numbers, emoji and a remark in brackets are decoration.
  const words =
    title
      .toLowerCase()
      .replace(/\([^()]*\)|['’]/g, '')
      .match(/\p{L}+/gu)
      ?.join(' ') ?? '';
  if (words.length > 80) return null;
  if (IGNORED.test(words)) return 'ignored';
  return BACKGROUND.test(words) ? 'background' : null;
}

/** A demand stays an item wherever it stands, unless it is said to be ignored. */
export function isContext(kind: ContextKind | null, entry: { text: string; isBoxed: boolean }): boolean {
  return kind === 'ignored' || (kind === 'background' && !entry.isBoxed && !DEMANDS.test(entry.text));
}
