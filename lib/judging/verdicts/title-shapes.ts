// A title may hold a time, a port or a random name. Its shape is the title with what varies taken out.

/** A long number or a hash. Only a title that has one may differ from run to run. */
export const VOLATILE = /\d{4}|(?<![a-z\d])(?=[a-f]*\d)[\da-f]{8}/i;

const NUMBERED_WORD = /[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|(?<![a-z\d])[a-z]*\d[a-z\d]*/gi;
const NUMBER = /\d+/g;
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
 * Says what of a title differs in other runs, part by part. `0` is a word that stays, `1` one that varies, and `*` any
 * number of those. Two counts follow, of the characters that stay at each end. So the part `admin-1700000000-x7` may have
 * the mask `0*,6,0`. Where only numbers differ, the mask is `#` and a bit for each number.
 */
export function maskOf(title: string, others: string[]): string {
  const otherParts = others.map((other) => other.split(BETWEEN_PARTS));
  const maskAt = (part: string, i: number): string => {
    const differing = otherParts.map((parts) => parts[i] ?? '').filter((other) => other !== part);
    if (differing.length === 0) return '';
    const ends = [fixedAt(part, differing, (n) => n), fixedAt(part, differing, (n) => -1 - n)];
    const ofWords = maskOfWords(wordsOf(part), differing.map(wordsOf));
    return maskOfNumbers(part, differing) ?? (ofWords && [ofWords, ...ends].join());
  };
  return title.split(BETWEEN_PARTS).map(maskAt).join(' ');
}

function maskOfNumbers(part: string, others: string[]): string | null {
  if (others.some((other) => other.replace(NUMBER, '#') !== part.replace(NUMBER, '#'))) return null;
  const [numbers = [], ...ofOthers] = [part, ...others].map((one): string[] => one.match(NUMBER) ?? []);
  return `#${numbers.map((number, i) => Number(ofOthers.some((other) => other[i] !== number))).join('')}`;
}

/** How many characters stay at one end, up to the first digit. */
function fixedAt(part: string, others: string[], indexOf: (n: number) => number): number {
  const at = (text: string, n: number): string => text.at(indexOf(n)) ?? '';
  let n = 0;
  while (/\D/.test(at(part, n)) && others.every((other) => at(other, n) === at(part, n))) n++;
  return n;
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
  if (mask.startsWith('#')) {
    let at = 0;
    return part.replace(NUMBER, (number) => (mask[++at] === '1' ? '#' : number));
  }
  // Every second piece is a word.
  const pieces = part.split(WORD);
  const [head = '', tail = '', start, end] = mask.split(/[*,]/);
  const ends = `${part.slice(0, Number(start))} ${part.slice(part.length - Number(end))} `;
  const masked = (some: string[], bits: string, firstWord: number): string =>
    some.map((piece, i) => (bits[(i - firstWord) / 2] === '1' ? '#' : piece)).join('');
  return `${ends}${masked(pieces.slice(0, 2 * head.length), head, 1)}#${masked(pieces.slice(pieces.length - 2 * tail.length), tail, 0)}`;
}
