import { posix } from 'node:path';
import { isRunner } from './calls.js';
import { captures } from './check-files.js';

// Reads a program that is no shell script for what it imports and what it starts.

export const ENDINGS = ['', '.js', '.ts', '.mjs', '.cjs', '.tsx', '.json', '/index.js', '/index.ts'];
const RELATIVE_IMPORT = /(?:\bfrom|\b(?:require|fork)\(|\bimport\(?)\s*['"](\.\.?\/[^'"]+)/g;
const MAIN = /"main"\s*:\s*"([^"]+)/g;
const PYTHON_IMPORT = /(?:\bfrom +([\w.]+) +)?\bimport +(\([^)]*|[^\n;#]*)/g;
const STARTS_PROGRAMS =
  /\b(child_process|worker_threads|subprocess|runpy|execa|zx|Open3|Deno\.Command|Bun\.spawn|os\.(system|popen|exec|spawn))|(?<![\w.])(system|exec|shell_exec|popen) ?\(/;
const STRING = /"[^"\n]{1,300}"|'[^'\n]{1,300}'|`[^`\n]{1,300}`/g;
/** A list of arguments may go over several lines. */
const MAX_ARGUMENTS = 5;

/** The paths that it may mean. Python looks for a module in each of `starts`. */
export function importsOf(path: string, text: string, starts: string[]): string[] {
  if (path.endsWith('.py')) {
    const folders = new Set([posix.dirname(path), ...starts]);
    return pythonFilesOf(text).flatMap((name) => [...folders].map((folder) => posix.join(folder, name)));
  }
  return (
    captures(text, path.endsWith('package.json') ? MAIN : RELATIVE_IMPORT)
      // TypeScript imports `ask.ts` as `ask.js`.
      .flatMap((name) => [...ENDINGS.map((ending) => name + ending), name.replace(/\.([cm]?)js$/, '.$1ts')])
      .map((name) => posix.join(path, '..', name))
  );
}

/** Each module that it imports, with the packages around it. */
function pythonFilesOf(text: string): string[] {
  const modules = [...text.matchAll(PYTHON_IMPORT)].flatMap(([, from = '', list = '']) =>
    ['', ...(list.match(/[\w.]+/g) ?? [])].map((name) => `${from}.${name}`.split('.').filter(Boolean).slice(0, 10)),
  );
  const paths = new Set(modules.flatMap((names) => names.map((_, i) => names.slice(0, i + 1).join('/'))));
  return [...paths].flatMap((one) => [`${one}.py`, `${one}/__init__.py`]);
}

/**
 * The commands that it may start, and the names of files that it may run from any folder. Code puts a path together in
 * too many ways to follow.
 */
export function startedBy(code: string): { shells: string[]; names: string[] } {
  const strings = STARTS_PROGRAMS.test(code) ? (code.match(STRING) ?? []).map((text) => text.slice(1, -1)) : [];
  const shells = strings.flatMap((text, i) => {
    const [first = '', ...rest] = text.split(' ');
    if (text === '-m') return `python3 -m ${strings[i + 1]}`;
    if (!isRunner(first) && first !== 'uv') return [];
    return rest.length > 0
      ? text
      : strings
          .slice(i, i + MAX_ARGUMENTS)
          .filter((one) => !one.includes(' '))
          .join(' ');
  });
  const named = strings.flatMap((text) => text.match(/[\w./-]+/g) ?? []);
  const imported = code.includes('sys.path') ? pythonFilesOf(code) : [];
  const names = [...named, ...imported].map((path) => posix.basename(path));
  return { shells, names: names.filter((name) => name !== '__init__.py') };
}
