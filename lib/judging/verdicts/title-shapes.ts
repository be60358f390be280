// A title may hold a time, a port or a random name. Its shape is the title with what varies taken out.

/** A long number or a hash. Only a title that has one may differ from run to run. */
export const VOLATILE = /\d{4}|\b(?=[a-f]*\d)[\da-f]{8}/i;

const NUMBERED_WORD = /[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|(?<![a-z\d])[a-z]*\d[a-z\d]*/gi;
const WORD = /([\p{L}\p{N}]+)/u;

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
 * Says which words of a title differ in other runs, for each part between spaces: `0` is a word that stays, `1` one that
 * varies, and `*` any number of those. So `as admin-1700000000-x7` may have the mask ` 0*`.
 */
export function maskOf(title: string, others: string[]): string {
  const otherParts = others.map((other) => other.split(' '));
  const maskAt = (part: string, i: number): string => {
    const differing = otherParts.map((parts) => parts[i] ?? '').filter((other) => other !== part);
    return differing.length > 0 ? maskOfWords(wordsOf(part), differing.map(wordsOf)) : '';
  };
  return title.split(' ').map(maskAt).join(' ');
}

function wordsOf(part: string): string[] {
  return part.split(WORD).filter((_, i) => i % 2 === 1);
}

function maskOfWords(words: string[], others: string[][]): string {
  const staysAt = (i: number): boolean => others.every((other) => other.at(i) === words.at(i));
  const shortest = Math.min(words.length, ...others.map(({ length }) => length));
  let [first, last] = [0, 0];
  while (first < shortest && staysAt(first)) first++;
  while (first + last < shortest && staysAt(-1 - last)) last++;
  // Between two words that vary, a number is the same only by chance, as the seconds of two times are.
  const middle = words
    .slice(first, words.length - last)
    .map((word, i) => Number(/\d/.test(word) || !staysAt(first + i)));
  const isAligned = middle.includes(0) && others.every(({ length }) => length === words.length);
  return '0'.repeat(first) + (isAligned ? middle.join('') : '*') + '0'.repeat(last);
}

/** Without the words that a mask says vary. */
export function maskedShapeOf(title: string, mask: string): string {
  const masks = mask.split(' ');
  return title
    .split(' ')
    .map((part, i) => (masks[i] ? shapeOfPart(part, masks[i]) : part))
    .join(' ');
}

function shapeOfPart(part: string, mask: string): string {
  // Every second piece is a word.
  const pieces = part.split(WORD);
  const [head = '', tail] = mask.split('*');
  if (tail === undefined) return pieces.map((piece, i) => (mask[(i - 1) / 2] === '1' ? '#' : piece)).join('');
  return [...pieces.slice(0, 2 * head.length), '#', ...pieces.slice(pieces.length - 2 * tail.length)].join('');
}
