import { posix } from 'node:path';
import { type Base, textInBase } from '../git/base.js';

const QUOTED = /(['"`])([^'"`\n]{1,300})\1/g;
const RELATIVE_REQUIRE = /require\(['"]\.[^'"]*?([\w-]+)['"]\)/g;
const PYTHON_IMPORT = /^\s*(?:from\s+([\w.]+)\s+import\s+\(?([\w\s,]*)|import\s+([\w., ]+))/gm;

const COMMENT = /^\s*\/\*[^]*?\*\/|(^|\s)(\/\/|#).*/gm;
const SCRIPT_IMPORT = /\b(?:from|import|require|require_relative)\s*\(?\s*['"`]([^'"`\n]+)/g;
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
  const code = text.replace(COMMENT, '');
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
