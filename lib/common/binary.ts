// Tells binary files from text, and makes unreadable bytes visible.

/** How much of a file's start `isBinary` looks at. */
export const SNIFF_BYTES = 8000;

const TEXT_EXTENSIONS = new Set(
  `js mjs cjs jsx ts mts cts tsx vue svelte astro coffee py pyi pyw pyx pth rb rake erb php phtml pl pm lua tcl r jl
  sh bash zsh ksh fish awk ps1 psm1 bat cmd vbs go rs c h cc cpp cxx hpp m mm s asm cs fs vb java kt kts scala groovy
  gradle clj swift dart zig ex exs erl hs ml el lisp sql mk cmake tf html htm css scss less svg xml json jsonc yaml yml
  toml ini cfg conf env properties md mdx rst txt csv tsv snap`.split(/\s+/),
);
const BINARY_EXTENSIONS = new Set(
  `png jpg jpeg gif webp avif bmp ico icns tif tiff psd pdf zip gz tgz bz2 xz zst 7z rar jar whl docx xlsx pptx woff
  woff2 ttf otf eot mp3 mp4 mov wav ogg flac webm wasm class pyc node so dll dylib exe a o bin sqlite db parquet
  npy`.split(/\s+/),
);

const UTF16_MARKS = ['fffe', 'feff'];
// In the patterns below, a NUL stands for any unreadable byte.
/** Source can hold unreadable bytes only in a comment, a string or a pattern, and one of these signs opens each. */
const UNREADABLE_BEFORE_ANY_OPENER = /^[^/#'"`<>]*\0/;
/** Binary formats that can have one of those signs early on. In GIF, RIFF and BMP it is a byte of a size field. */
const SIGNATURE = /^(%PDF-|!<arch>\n|BZh\d1AY&SY|(GIF8[79]a|RIFF|BM)[/#'"<>]\0)/;
const UNREADABLE_SHARE = 0.1;

function extensionOf(path: string): string {
  return /\.([^./]+)$/.exec(path)?.[1]?.toLowerCase() ?? '';
}

/** Such a file is never binary, whatever it holds. */
export function hasTextName(path: string): boolean {
  return TEXT_EXTENSIONS.has(extensionOf(path));
}

/**
 * Whether a file is of no use to read. Git's rule, one NUL, would let a writer hide source, and so would a share of
 * unreadable bytes, which padding raises at will. Nor does a name settle it: Node runs `require('./a.png')`.
 * So a file is binary only if it starts in a way that no source can.
 */
export function isBinary(path: string, content: Uint8Array): boolean {
  if (hasTextName(path)) return false;

  const head = content.subarray(0, SNIFF_BYTES);
  const marked = replaceUnreadable(head, (bytes) => '\0'.repeat(bytes.length));
  const hasBinaryName = BINARY_EXTENSIONS.has(extensionOf(path));
  if (hasBinaryName && SIGNATURE.test(marked)) return true;
  if (!UNREADABLE_BEFORE_ANY_OPENER.test(marked)) return false;
  if (hasBinaryName) return true;

  if (UTF16_MARKS.includes(Buffer.from(head).toString('hex', 0, 2))) return false;
  const unreadable = marked.split('\0').length - 1;
  return hasNulInFirstLine(head) && unreadable > head.length * UNREADABLE_SHARE;
}

/** A shell runs on past a line that it cannot make sense of, but refuses a script with a NUL in its first line. */
function hasNulInFirstLine(head: Uint8Array): boolean {
  const newline = head.indexOf(0x0a);
  return head.subarray(0, newline === -1 ? head.length : newline).includes(0);
}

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
function replaceUnreadable(content: Uint8Array, replace: (run: Uint8Array) => string): string {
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
