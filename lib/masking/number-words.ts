export type NumberWord =
  /** Adds to what came before: "twenty", "five". */
  | { kind: 'count'; value: number }
  /** Multiplies it: "thousand", "k". */
  | { kind: 'scale'; value: number }
  /** "fifth" is the fifth one, or one of five parts. */
  | { kind: 'ordinal'; value: number }
  | { kind: 'part'; value: number };

const WORDS = new Map<string, NumberWord>();

function define(kind: NumberWord['kind'], words: string, valueAt: (index: number) => number): void {
  for (const [i, spellings] of words.split(' ').entries()) {
    for (const word of spellings.split('|')) WORDS.set(word, { kind, value: valueAt(i) });
  }
}

define('count', 'zero one two|twice three|thrice four five six seven eight nine', (i) => i);
define('count', 'ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen', (i) => 10 + i);
define('count', 'twenty thirty forty fifty sixty seventy eighty ninety', (i) => 20 + 10 * i);
define('count', '〇|零 一 二|两 三 四 五 六 七 八 九', (i) => i);
define('ordinal', 'first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth', (i) => 1 + i);
define('ordinal', 'thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth', (i) => 13 + i);
define('ordinal', 'twentieth thirtieth fortieth fiftieth sixtieth seventieth eightieth ninetieth', (i) => 20 + 10 * i);
define('ordinal', 'hundredth thousandth', (i) => 100 * 10 ** i);
define(
  'part',
  'half|halves thirds quarter|quarters|fourths fifths sixths sevenths eighths ninths tenths',
  (i) => 2 + i,
);
define('scale', 'dozen', () => 12);
define('scale', '十 hundred|百|सौ thousand|grand|k|千|हज़ार|हजार 万|萬', (i) => 10 ** (1 + i));
define('scale', 'lakh|lakhs|lac|lacs|l|लाख million|millions|mil|mn|mm|m crore|crores|cr|करोड़', (i) => 10 ** (5 + i));
define('scale', '亿|億 billion|billions|bn|b', (i) => 10 ** (8 + i));
define('scale', 'trillion|tn', () => 1e12);

export function numberWord(word: string): NumberWord | undefined {
  return WORDS.get(word);
}

/** Words that mean a number only after another one: "50 k" but not "k", "a quarter" but not "last quarter". */
export function needsNumberBefore(word: string): boolean {
  return /^([a-z]{1,2}|mil|lacs?|grand|first|second|quarters?|halves|[a-z]+(ths|rds|ons))$/.test(word);
}

/** Scales that are also units, so that "5 m" may be five. */
export function isAlsoUnit(word: string): boolean {
  return /^(m|mm|l|b)$/.test(word);
}
