import { posix } from 'node:path';
import { ancestors } from '../common/paths.js';
import { type Base, textInBase } from '../git/base.js';
import type { Rubric } from '../types/rubric.js';
import { namedPaths, recipesOf, scriptsIn } from './named-paths.js';
import { JUDGING_SCRIPT } from './names.js';
import { replacesPythonModule } from './python-modules.js';
import { judgingCommands, judgingScripts } from './scripts.js';

/** Files that can change the result of the rubric's commands, although their names do not show it. */
export interface CheckFiles {
  /** The scripts that judge, in lower case. */
  scripts: Set<string>;
  /** Why a change to this path could decide a check, or null. */
  whyGuarded(path: string): string | null;
}

const SHELL_SCRIPT = /\.(sh|bash)$/;
const CHANGES_FOLDER = /\bcd\s+['"]?([\w./-]+)/g;
const RUNS_WITHOUT_ENDING = /\b(?:node|tsx)\s+(?:-\S+\s+)*([\w./-]+)/g;
const RUNS_MODULE = /\bpython[\d.]*\s+(?:-\w\s+)*-m\s+([\w.]+)/g;
const MAKE_RULE = /^([^\s:=#][^:=#\n]*)::?(?!=)([^;#\n]*)/gm;
const MAKE_INCLUDE = /^[-s]?include\s+(.*)/gm;

export function checkFilesOf(base: Base, rubric: Rubric, dir: string): CheckFiles {
  const commands = judgingCommands(rubric);
  const recipes = recipesOf(commands, dir).map((path) => [path, textInBase(base, path)] as const);
  const makefile = recipes.flatMap(([path, text]) => (path.endsWith('.json') ? [] : [text])).join('\n');
  const fromDir = (names: string[]): Set<string> => new Set(names.map((name) => posix.join(dir, name)));

  const direct = judgingScripts(base, rubric, dir);
  const indirect = scriptsReached(base, [...commands, ...recipes.map(([, text]) => commandsIn(text))], dir);
  const scripts = new Set([...direct, ...indirect.map((path) => path.toLowerCase())]);
  const pythonFolders = indirect.filter((path) => path.endsWith('.py')).map((path) => posix.dirname(path));
  const included = fromDir(captures(makefile, MAKE_INCLUDE).flatMap(wordsOf));
  const targets = fromDir(targetsReached(makefile, commands));
  const inBase = (target: string): boolean =>
    [...base.files.keys()].some((path) => path === target || path.startsWith(`${target}/`));

  return {
    scripts,
    whyGuarded(path) {
      if (scripts.has(path.toLowerCase())) return 'a check runs it';
      if (included.has(path)) return 'the Makefile includes it';
      const target = [...ancestors(path), path].find((one) => targets.has(one) && !inBase(one));
      if (target) return `make would take the target ${target} for done`;
      // A script's own folder comes first on Python's path.
      const shadows = pythonFolders.some((folder) => replacesPythonModule(base.files, folder, path));
      return shadows ? "Python would import it in place of a module that a check's script uses" : null;
    },
  };
}

function commandsIn(recipe: string): string {
  return recipe.trimStart().startsWith('{') ? scriptsIn(recipe) : recipe;
}

/** The base's judging scripts that these commands run: also after a `cd`, with no ending, or through one another. */
function scriptsReached(base: Base, commands: string[], dir: string): string[] {
  const found = new Set<string>();
  const texts = [...commands];
  // Shell scripts are appended to `texts` during the loop, since they can run further scripts.
  for (const text of texts) {
    const folders = [dir, ...captures(text, CHANGES_FOLDER).map((folder) => posix.join(dir, folder))];
    const words = [
      text,
      ...captures(text, RUNS_WITHOUT_ENDING).flatMap((name) => [`${name}.js`, `${name}.ts`]),
      ...captures(text, RUNS_MODULE).map((name) => `${name.replaceAll('.', '/')}.py`),
    ];
    for (const path of folders.flatMap((folder) => namedPaths(words, [], folder))) {
      if (found.has(path) || !base.files.has(path) || !JUDGING_SCRIPT.test(path)) continue;
      found.add(path);
      if (SHELL_SCRIPT.test(path)) texts.push(textInBase(base, path));
    }
  }
  return [...found];
}

/**
 * The targets that these commands build and that are not .PHONY. A file of the same name would make `make` skip one.
 */
function targetsReached(makefile: string, commands: string[]): string[] {
  const needs = new Map<string, string[]>();
  for (const [, targets = '', needed = ''] of makefile.matchAll(MAKE_RULE))
    for (const target of wordsOf(targets)) needs.set(target, [...(needs.get(target) ?? []), ...wordsOf(needed)]);

  const byDefault = [...needs.keys()].filter((target) => !target.startsWith('.')).slice(0, 1);
  const reached = new Set([...byDefault, ...commands.flatMap(wordsOf)]);
  for (const target of reached) for (const needed of needs.get(target) ?? []) reached.add(needed);
  return [...reached].filter((target) => needs.has(target) && !needs.get('.PHONY')?.includes(target));
}

function captures(text: string, pattern: RegExp): string[] {
  return [...text.matchAll(pattern)].map(([, captured = '']) => captured);
}

function wordsOf(text: string): string[] {
  return text.split(/[\s;&|()]+/).filter(Boolean);
}
