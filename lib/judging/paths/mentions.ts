import { posix } from 'node:path';
import { type Base, textInBase } from '../../workspace/git/base.js';

// Finds the files that source code or a command refers to.

const QUOTED = /(['"`])([^'"`\n]{1,300})\1/g;
const RELATIVE_REQUIRE = /require\(['"]\.[^'"]*?(?<![\w-])([\w-]+)['"]\)/g;
const PYTHON_IMPORT = /^[^\S\r\n\u2028\u2029]*(?:from\s+([\w.]+)\s+import\s+\(?([\w\s,]*)|import\s+([\w., ]+))/gm;

const LINE_COMMENT = /(^|\s)(\/\/|#).*/gm;
const COMMENT = new RegExp(String.raw`^[^\S\r\n\u2028\u2029]*/\*[^]*?\*/|${LINE_COMMENT.source}`, 'gm');
const SCRIPT_IMPORT = /\b(?:from|import|require|require_relative)\s*(?:\(\s*)?['"`]([^'"`\n]+)/g;
const RUST_MODULE = /\bmod (\w+);/g;

/** A file's name without its ending, as an import spells it. */
export function stemOf(path: string): string {
  return posix.basename(path).replace(/(?<=.)\.[^.]*$/, '');
}

/** The names of files, folders and modules that a text may refer to: each part of its strings and of its imports. */
export function namesIn(text: string): string[] {
  const quoted = [...text.matchAll(QUOTED)].flatMap(([, , content = '']) => content.split(/[/\\]/));
  const imported = pythonImportsIn(text);
  // `require('./cases')` also finds cases.json.
  const required = [...text.matchAll(RELATIVE_REQUIRE)].map(([, name]) => `${name}.json`);
  return [...quoted, ...imported, ...required].filter(Boolean);
}

/** The names that a text imports. A comment or a mere string imports nothing. */
export function importsIn(text: string): string[] {
  // Past the line of the last `*/` no block can end, and each `/*` there would search all the rest.
  const lastEnd = Math.max(0, text.lastIndexOf('*/'));
  const cut = lastEnd + text.slice(lastEnd).search(/$/m);
  const code = text.slice(0, cut).replace(COMMENT, '') + text.slice(cut).replace(LINE_COMMENT, '');
  const paths = [...code.matchAll(SCRIPT_IMPORT), ...code.matchAll(RUST_MODULE)].flatMap(([, path = '']) =>
    path.split('/'),
  );
  const modules = pythonImportsIn(code);
  // TypeScript imports `parser.ts` as `parser.js`.
  return [...paths, ...paths.map(stemOf), ...modules].filter(Boolean);
}

function pythonImportsIn(text: string): string[] {
  return [...text.matchAll(PYTHON_IMPORT)].flatMap(([, ...names]) => names.join(' ').split(/[\s.,]+/));
}

/** All the names that these files of the base refer to. */
export function namesInFiles(base: Base, paths: string[]): Set<string> {
  const names = new Set<string>();
  for (const path of paths) for (const name of namesIn(textInBase(base, path))) names.add(name);
  return names;
}

export function isNamed(path: string, names: Set<string>): boolean {
  return names.has(posix.basename(path)) || names.has(stemOf(path));
}

/** The files through which these commands may run others. */
export function recipesOf(commands: string[], dir: string): string[] {
  const uses = (program: RegExp): boolean => commands.some((run) => program.test(run));
  return [
    ...(uses(/\b(npm|pnpm|yarn)\b/) ? ['package.json'] : []),
    ...(uses(/\bmake\b/) ? ['Makefile', 'makefile', 'GNUmakefile'] : []),
  ].map((name) => posix.join(dir, name));
}

/** Every word of the commands and of their recipes, read as a path from `dir`. */
export function namedPaths(
  commands: string[],
  recipes: (readonly [path: string, text: string])[],
  dir: string,
): string[] {
  const indirect = recipes.map(([path, text]) => (path.endsWith('.json') ? scriptsIn(text) : text));
  const words = [...commands, ...indirect].flatMap((run) => run.split(/[\s'"\\;&|()<>=]+/));
  return [...new Set(words.map((word) => posix.join(dir, word.replace(/^@/, ''))))];
}

/** The text of a package.json's `scripts`, which are all the commands that it has. */
export function scriptsIn(packageJson: string): string {
  return /"scripts"\s*:\s*\{[^]*?"\s*\}/.exec(packageJson)?.[0] ?? '';
}
