import { type Problem, refusal } from './source.js';

export interface Parts {
  /** Padded with empty lines, so that its line numbers are the file's. Null where there is none. */
  frontMatter: string | null;
  body: string;
  /** How many lines of the file come before the body. */
  bodyOffset: number;
}

export function splitFrontMatter(label: string, source: string): Parts {
  const lines = source.split('\n');
  const open = lines.findIndex((line) => line.trim() !== '');
  const first = lines[open]?.trimEnd() ?? '';
  if (first.trim() === '+++') {
    throw refusal(label, [{ line: open + 1, text: 'front matter must be YAML, between two lines of "---".' }]);
  }
  if (first.trim() !== '---') return { frontMatter: null, body: source, bodyOffset: 0 };

  // Dashes that are indented further belong to a multi-line command.
  const fences = [first, first.replace('---', '...'), '---'];
  const close = lines.findIndex((line, i) => i > open && fences.includes(line.trimEnd()));
  if (close === -1) {
    throw refusal(label, [{ line: open + 1, text: 'the front matter is never closed. End it with a line of "---".' }]);
  }
  return {
    frontMatter: `${'\n'.repeat(open + 1)}${lines.slice(open + 1, close).join('\n')}\n`,
    body: lines.slice(close + 1).join('\n'),
    bodyOffset: close + 1,
  };
}

/** Finds a setting among the prose, where it would be read as text and its checks would never run. */
export function straySetting(lines: string[], offset: number, settings: string[]): Problem | null {
  const patterns = [
    new RegExp(`^"?(${settings.join('|')})"? ?:(?:\\s|$)`),
    /^\s*(?:-+\s*|\{\s*)?"?(checks|threshold)"? ?:\s*(?:$|[[\d#])/,
    /^\s*-\s+(?:\{(?:.*,)?\s*)?(run):\s/,
  ];
  for (const [i, line] of lines.entries()) {
    const key = patterns.map((pattern) => pattern.exec(line)?.[1]).find(Boolean);
    if (!key) continue;
    const fix = 'Settings go between two lines of "---" at the very top. If this is prose, reword it.';
    return { line: offset + i + 1, text: `"${key}:" stands outside the front matter, where it has no effect. ${fix}` };
  }
  return null;
}
