// A title may hold a time, a port or a random name. Its shape is the title with what varies taken out.

/** A long number or a hash. Only a title that has one may differ from run to run. */
export const VOLATILE = /\d{4}|\b(?=[a-f]*\d)[\da-f]{8}/i;

const NUMBERED_WORD = /[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|(?<![a-z\d])[a-z]*\d[a-z\d]*/gi;
const WORD = /([\p{L}\p{N}]+)/u;
/** A random name may hold any number of dashes and underscores, so those end no part of a title. */
const BETWEEN_PARTS = /([^\p{L}\p{N}_-]+)/u;

/** Without each word that has a digit. */
export function closeShapeOf(title: string): string {
  return title.replace(NUMBERED_WORD, '#');
}

/** Without all that stands between two spaces and has a digit, since a random name beside a number may have none. */
export function looseShapeOf(title: string): string {
  return title
    .split(' ')
    .map((part) => (/\d/.test(part) ? '#' : part))
    .join(' ');
}

/**
 * Says which words of a title differ in other runs, part by part: `0` is a word that stays, `1` one that varies, and `*`
 * any number of those. So the part `admin-1700000000-x7` may have the mask `0*`.
 */
export function maskOf(title: string, others: string[]): string {
  const otherParts = others.map((other) => other.split(BETWEEN_PARTS));
  const maskAt = (part: string, i: number): string => {
    const differing = otherParts.map((parts) => parts[i] ?? '').filter((other) => other !== part);
    return differing.length > 0 ? maskOfWords(wordsOf(part), differing.map(wordsOf)) : '';
  };
  return title.split(BETWEEN_PARTS).map(maskAt).join(' ');
}

function wordsOf(part: string): string[] {
  return part.split(WORD).filter((_, i) => i % 2 === 1);
}

/** A shorter word may stand in two random names by chance. */
const TELLING_CHARS = 3;

/** A random name may be any number of words, so those around it are counted from the nearer end. */
function maskOfWords(words: string[], others: string[][]): string {
  const bitAt = (i: number): number => Number(others.some((other) => other.at(i) !== words.at(i)));
  const bitsOf = (length: number, indexOf: (i: number) => number): number[] =>
    Array.from({ length }, (_, i) => bitAt(indexOf(i)));
  const upToLastFixed = (bits: number[]): number[] => bits.slice(0, bits.lastIndexOf(0) + 1);
  const shortest = Math.min(words.length, ...others.map(({ length }) => length));
  const fromEnd = bitsOf(shortest, (i) => -1 - i);
  const fixedAtEnd = fromEnd.includes(1) ? fromEnd.indexOf(1) : shortest;
  const head = upToLastFixed(bitsOf(shortest - fixedAtEnd, (i) => i));
  const tail = upToLastFixed(fromEnd.slice(0, shortest - head.length)).toReversed();
  const isEverywhere = (word: string): boolean => others.every((other) => other.includes(word));
  const between = words.slice(head.length, words.length - tail.length);
  // Between two such names a fixed word has no place to be compared at, and must not be taken to vary.
  if (between.some((word) => word.length >= TELLING_CHARS && isEverywhere(word))) return '';
  return `${head.join('')}*${tail.join('')}`;
}

/** Without the words that a mask says vary. */
export function maskedShapeOf(title: string, mask: string): string {
  const masks = mask.split(' ');
  return title
    .split(BETWEEN_PARTS)
    .map((part, i) => (masks[i] ? shapeOfPart(part, masks[i]) : part))
    .join('');
}

function shapeOfPart(part: string, mask: string): string {
  // Every second piece is a word.
  const pieces = part.split(WORD);
  const [head = '', tail = ''] = mask.split('*');
  const masked = (some: string[], bits: string, firstWord: number): string =>
    some.map((piece, i) => (bits[(i - firstWord) / 2] === '1' ? '#' : piece)).join('');
  return `${masked(pieces.slice(0, 2 * head.length), head, 1)}#${masked(pieces.slice(pieces.length - 2 * tail.length), tail, 0)}`;
}
