import { posix } from 'node:path';
import { ancestors } from '../../common/paths.js';
import { shellQuote } from '../../common/text.js';
import type { Rubric } from '../../rubric/rubric.js';
import { type Base, textInBase } from '../../workspace/git/base.js';
import { decidingScripts } from './deciding-scripts.js';
import { matcher } from './globs.js';
import { fileTargetsReached, includesOf, makefileIn, recipesRun, searchPathsIn } from './makefiles.js';
import { namedPaths, recipesOf, scriptsIn } from './mentions.js';
import { isCode, JUDGING_SCRIPT } from './names.js';
import { replacesPythonModule } from './python-modules.js';
import { SearchPath } from './search-path.js';

// Finds the files through which a draft could change what a check does.

/** Files that can change the result of the rubric's commands, although their names do not show it. */
interface CheckFiles {
  /** The scripts that judge, in lower case. */
  scripts: Set<string>;
  /** Why a change to this path could decide a check, or null. */
  whyGuarded(path: string): string | null;
}

const SHELL_SCRIPT = /\.(sh|bash)$/;
export const CHANGES_FOLDER = /\bcd\s+['"]?([\w./-]+)/g;
const RUNS_WITHOUT_ENDING = /\b(?:node|tsx)\s+(?:-\S+\s+)*([\w./-]+)/g;
const RUNS_MODULE = /\bpython[\d.]*\s+(?:-\w\s+)*-m\s+([\w.]+)/g;

/** Where `base` has a writer's changes, `trusted` is without them. */
export function checkFilesOf(base: Base, rubric: Rubric, dir: string, trusted = base): CheckFiles {
  const commands = judgingCommands(rubric);
  const recipes = recipesOf(commands, dir).map((path) => [path, textInBase(base, path)] as const);
  const makefile = recipes.flatMap(([path, text]) => (path.endsWith('.json') ? [] : [text])).join('\n');
  const fromDir = (names: string[]): Set<string> => new Set(names.map((name) => posix.join(dir, name)));

  const direct = judgingScripts(base, rubric, dir);
  const runs = [...rubric.checks, ...(rubric.evidence ? [{ ...rubric.evidence, junit: null, metric: null }] : [])].map(
    ({ run, junit, metric }) => ({ shell: run, folder: dir, isMeasured: junit !== null || metric !== null }),
  );
  const named = scriptsReached(base, [...commands, ...recipes.map(([, text]) => commandsIn(text))], dir);
  const searchPath = new SearchPath(base, dir);
  for (const path of named) searchPath.read(textInBase(base, path));
  const behind = (words: string[], folder: string): string[] => commandsBehind(base, words, folder);
  const indirect = [...named, ...searchPath.settle(() => decidingScripts({ base, trusted, searchPath }, runs, behind))];
  const scripts = new Set([...direct, ...indirect.map((path) => path.toLowerCase())]);
  const pythonFolders = indirect.filter((path) => path.endsWith('.py')).map((path) => posix.dirname(path));
  const included = matcher([...fromDir(includesOf(makefile))], false);
  const targets = fromDir(fileTargetsReached(makefile, commands));
  const inBase = (target: string): boolean =>
    [...base.files.keys()].some((path) => path === target || path.startsWith(`${target}/`));

  return {
    scripts,
    whyGuarded(path) {
      if (scripts.has(path.toLowerCase())) return 'a check runs it';
      if (searchPath.wouldRun(path) && !trusted.files.has(path))
        return 'a check would run it in place of a program of that name';
      if (included(path)) return 'the Makefile includes it';
      const target = [...ancestors(path), path].find((one) => targets.has(one) && !inBase(one));
      if (target) return `make would take the target ${target} for done`;
      // A script's own folder comes first on Python's path.
      const shadows = pythonFolders.some((folder) => replacesPythonModule(base.files, folder, path));
      return shadows ? "Python would import it in place of a module that a check's script uses" : null;
    },
  };
}

/** The package's scripts, or the Makefile's recipes, that a command runs. */
export function commandsBehind(base: Base, [program = '', ...args]: string[], folder: string): string[] {
  const elsewhere = args[args.findIndex((word) => /^(-C|--prefix|--dir|--cwd)$/.test(word)) + 1 || -1] ?? '';
  const there = (shell: string): string => (elsewhere ? `cd ${shellQuote(elsewhere)}\n${shell}` : shell);
  if (/^(npm|pnpm|yarn|bun|npm-run-all|run-[sp])$/.test(program)) {
    // A script that is spelled out, as in `npm exec --call TEXT`.
    if (/^(exec --call|(exec( --)?|run) sh -c)$/.test(args.slice(0, -1).join(' '))) return args.slice(-1).map(there);
    const names = args
      .map((word) => (word === 't' ? 'test' : word))
      .flatMap((name) => [`pre${name}`, name, `post${name}`]);
    const manifest = textInBase(base, posix.join(folder, elsewhere, 'package.json'));
    const scripts = [...scriptsIn(manifest).matchAll(/"([^"]+)"\s*:\s*("(?:[^"\\]|\\.)*")/g)];
    return scripts
      .filter(([, name = '']) => names.includes(name))
      .map(([, , text = '']) => there(text.slice(1, -1).replace(/\\(["\\/])/g, '$1')));
  }
  if (!/^(g?make|\$\(MAKE\))$/.test(program)) return [];
  const makefile = makefileIn(base, posix.join(folder, elsewhere), args);
  return [...searchPathsIn(makefile), ...recipesRun(makefile, args).map(there)];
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

export function captures(text: string, pattern: RegExp): string[] {
  return [...text.matchAll(pattern)].map(([, captured = '']) => captured);
}

/** Files that the rubric's commands run, and whose name says that they judge. */
function judgingScripts(base: Base, rubric: Rubric, dir: string): Set<string> {
  const commands = judgingCommands(rubric);
  const recipes = recipesOf(commands, dir).map((path) => [path, textInBase(base, path)] as const);
  const named = namedPaths(commands, recipes, dir).filter((path) => base.files.has(path) || isCode(path));
  return new Set(named.filter((path) => JUDGING_SCRIPT.test(path)).map((path) => path.toLowerCase()));
}

/** The commands of the checks, and that of the capture. */
function judgingCommands({ checks, evidence }: Rubric): string[] {
  return [...checks, ...(evidence ? [evidence] : [])].map(({ run }) => run);
}
