import { type Document, isPair, isScalar, visit } from 'yaml';
import { unquoted } from './fields.js';

// Finds what a chat, a web page or a word processor leaves in YAML that was copied from it.

export interface Found {
  offset: number;
  text: string;
}

const SPACES = String.raw`\u00a0\u2000-\u200b\u202f\u205f\u3000`;
const ODD_SPACE = new RegExp(`[${SPACES}]`);
/** In the indentation, or after a dash or a key. */
const IN_THE_SYNTAX = new RegExp(`^[ -]*(?:"?[\\w.][\\w.-]*"?: *)?[${SPACES}]`, 'gm');
const FENCE = /^ *(```|~~~)/gm;

/** People write these for an agent to read, in any characters that they like. */
const PROSE_KEYS = ['task', 'request', 'name', 'words'];

export function pastedMarks(document: Document, source: string): Found[] {
  const isText = new Uint8Array(source.length);
  const inValues: Found[] = [];
  visit(document, {
    Scalar(place, { type, range, value }, path) {
      if (!range || typeof value !== 'string') return;
      const [from, to] = range;
      if (type !== 'PLAIN') isText.fill(1, from, to);
      const key = path.findLast(isPair)?.key;
      const name = isScalar(key) && place !== 'key' ? String(key.value) : '';
      if (PROSE_KEYS.includes(name) || (name === 'loops' && typeof place === 'number') || type?.startsWith('QUOTE'))
        return;
      const space = ODD_SPACE.exec(unquoted(value));
      if (space) inValues.push(oddSpace(source, source.indexOf(space[0], from)));
      else if (/^[“”‘’„]/.test(value))
        inValues.push({ offset: from, text: 'these are curly quotes. Type straight ones.' });
    },
  });
  const outsideText = (pattern: RegExp): RegExpExecArray[] =>
    [...source.matchAll(pattern)].filter(({ index }) => !isText[index]);

  const [fence] = outsideText(FENCE);
  if (fence)
    return [{ offset: fence.index, text: 'this is a Markdown code fence, which is no YAML. Remove it, and its twin.' }];
  const inSyntax = outsideText(IN_THE_SYNTAX).map((match) => oddSpace(source, match.index + match[0].length - 1));
  return inSyntax.length > 0 ? inSyntax : inValues;
}

function oddSpace(source: string, offset: number): Found {
  const code = source.charCodeAt(offset).toString(16).toUpperCase().padStart(4, '0');
  const kind = code === '00A0' ? 'a no-break space' : 'an unusual or invisible space';
  const column = offset - source.lastIndexOf('\n', offset);
  return {
    offset,
    text: `column ${column} holds ${kind} (U+${code}), which YAML does not read as a space. Type a plain one.`,
  };
}
