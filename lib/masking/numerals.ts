/** Everything that people put between the groups of a number's digits, or before its decimals. */
const MARK = "[.,'’_٫٬．，\\p{Cf}]";
const SPACE = '[ \\u00a0\\u2009\\u202f]';
const D = '\\p{Nd}';
/** A space joins only groups that look like thousands, Western or Indian. */
const SPACED = `${D}{1,3}(?:(?:${SPACE}${D}{2}){0,4}(?:,?${SPACE}${D}{3}(?!${D}))+)`;

/** A number in the digits of any script: `50,000`, `1 00 000`, `.5`, `5e4`, `1/4`. */
export const NUMERAL = `(?:${SPACED}|${D}+|(?<![\\p{L}${D}.])\\.${D}+)(?:${MARK}${D}+)*(?:[eE][+-]?\\d{1,2}(?![\\p{L}\\d])|[/⁄]${D}{1,3}(?!${MARK}?${D}))?`;

/** The values that a numeral may have, the likeliest first. */
export function readNumeral(written: string): number[] {
  const numeral = written
    .replace(/\p{Nd}/gu, asciiDigit)
    .replace(/[٫．]/g, '.')
    .replace(/[٬，]/g, ',');
  const [, digits = '', operator, operand] = /^(.*?)(?:([eE/⁄])([+-]?\d+))?$/s.exec(numeral) ?? [];
  const values = readDigits(digits);
  if (operator === undefined) return values;
  if (/e/i.test(operator)) return values.map((value) => value * 10 ** Number(operand));
  return [...values.map((value) => value / Number(operand)), ...values, Number(operand)];
}

function readDigits(digits: string): number[] {
  const groups = digits.split(/\D+/);
  const marks: string[] = digits.match(/\D+/g) ?? [];
  const mark = marks.at(-1);
  if (mark === undefined) return [Number(digits)];

  const last = groups.at(-1) ?? '';
  const whole = Number(groups.join(''));
  const decimal = Number(`${groups.slice(0, -1).join('')}.${last}`);
  // "100,200" and "100 200" may also be two numbers.
  const apart = groups.filter((group) => /^[1-9]/.test(group)).map(Number);
  const isGrouped = last.length === 3 && /^[1-9]/.test(digits) && marks.every((other) => other === mark);
  if (isGrouped && mark === '.') return marks.length === 1 ? [whole, decimal] : [whole];
  if (isGrouped) return apart.length === groups.length ? [whole, ...apart] : [whole];

  const isDecimal = /^[.,]$/.test(mark) && marks.indexOf(mark) === marks.length - 1;
  if (!isDecimal) return [whole, ...apart];
  return mark === ',' ? [decimal, ...apart] : [decimal];
}

/** Unicode keeps each script's digits together, from zero to nine. */
function asciiDigit(digit: string): string {
  const code = digit.codePointAt(0) ?? 0;
  if (code < 128) return digit;
  let zero = code;
  while (/\p{Nd}/u.test(String.fromCodePoint(zero - 1))) zero--;
  return String((code - zero) % 10);
}
