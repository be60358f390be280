/** Where a finding is, from the repository's root. */
export interface Place {
  file: string | null;
  line: number | null;
}

export const NOWHERE: Place = { file: null, line: null };

/** As in `line 12 of src/a.js`. */
const LINE_BEFORE = /\b[Ll]ine (\d+) (?:of|in) [`'"]?/u;
const PATH = /([\p{L}\p{N}_@+./-]+)/u;
/** As in `src/a.js:12`, `src/a.js(12,3)` and `"src/a.py", line 12`, unless that line is the next path's. */
const LINE_AFTER = /[`'"]?(?::|\(|#L|,? \(?lines? (?!\d+ (?:of|in) \S*[./]\w))(\d+)/u;
const MENTION = new RegExp(`(?:${LINE_BEFORE.source})?${PATH.source}(?:${LINE_AFTER.source})?`, 'gu');

/**
 * The first file of a draft that a judge's words name, with a line where they give one for any.
 * They may name it from `dir`, or by its whole path in a workspace.
 */
export function placeIn(text: string, dir: string, exists: (path: string) => boolean): Place {
  let first = NOWHERE;
  for (const [, lineBefore, named = '', lineAfter] of text.matchAll(MENTION)) {
    const file = fileNamed(named.replace(/(?<!\.)\.+$/, ''), dir, exists);
    const line = lineBefore ?? lineAfter;
    if (file && line) return { file, line: Number(line) };
    // Alone, a word such as "install" is hardly meant as the file of that name.
    if (file && /[./]/.test(file) && first === NOWHERE) first = { file, line: null };
  }
  return first;
}

export function fileNamed(named: string, dir: string, exists: (path: string) => boolean): string | undefined {
  return pathsFor(named, dir).find(exists);
}

/** No system has a longer path, and each of its tails would be tried. */
const MAX_PATH = 4096;

function pathsFor(named: string, dir: string): string[] {
  if (named.length > MAX_PATH || /(^|\/)(node_modules|site-packages)\//.test(named)) return [];
  if (named.startsWith('/')) return named.split('/').map((_, i, parts) => parts.slice(i).join('/'));
  const path = named.replace(/^\.\//, '');
  return dir ? [`${dir}/${path}`, path] : [path];
}

/** As in `src/a.js:12: `. Nothing where there is no place, or `words` name it already. */
export function placePrefix({ file, line }: Place, words = ''): string {
  if (file === null) return '';
  const place = line === null ? file : `${file}:${line}`;
  return words.includes(place) ? '' : `${place}: `;
}
