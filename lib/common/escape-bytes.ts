/** A longer run of unreadable bytes is only counted, so that padding cannot push the text out of view. */
const LONGEST_SPELLED_RUN = 32;
/** Characters that end a line for some runtime or reorder one on screen, although they look like nothing. */
const MISLEADING = /\r(?!\n)|[\v\f\u0080-\u009f\u2028-\u202e\u2066-\u2069]/g;

/** Bytes as text that hides nothing and that Postgres can hold: a NUL reads `\0`, another unreadable byte `\xe9`. */
export function escapeBytes(content: Uint8Array): string {
  const text = replaceUnreadable(content, spell);
  return text.replace(MISLEADING, (character) => `\\u{${character.charCodeAt(0).toString(16)}}`);
}

/** Decodes UTF-8, with `replace` standing in for each run of control bytes and of bytes that are not UTF-8. */
export function replaceUnreadable(content: Uint8Array, replace: (run: Uint8Array) => string): string {
  const bytes = Buffer.from(content.buffer, content.byteOffset, content.length);
  let text = '';
  let at = 0;
  while (at < bytes.length) {
    const readableFrom = at;
    for (let length = readableLength(bytes, at); length > 0; length = readableLength(bytes, at)) at += length;
    text += bytes.toString('utf8', readableFrom, at);

    const unreadableFrom = at;
    while (at < bytes.length && readableLength(bytes, at) === 0) at += 1;
    if (at > unreadableFrom) text += replace(bytes.subarray(unreadableFrom, at));
  }
  return text;
}

function spell(run: Uint8Array): string {
  if (run.length > LONGEST_SPELLED_RUN) return `${spell(run.subarray(0, 4))}[${run.length - 4} more unreadable bytes]`;
  return Array.from(run, (byte) => (byte === 0 ? '\\0' : `\\x${byte.toString(16).padStart(2, '0')}`)).join('');
}

/** The length in bytes of the character at `at`, or 0 where there is none or it is a control other than white space. */
function readableLength(bytes: Buffer, at: number): number {
  const first = bytes[at] ?? 0;
  if (first >= 0x20 && first < 0x7f) return 1;
  if (first >= 0x09 && first <= 0x0d) return 1;
  if (first < 0xc2 || first > 0xf4) return 0;
  const length = first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;
  // Bytes that are not UTF-8 decode to something else than they were.
  const character = bytes.subarray(at, at + length);
  return Buffer.from(character.toString()).equals(character) ? length : 0;
}
