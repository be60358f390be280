import { posix } from 'node:path';
import picomatch from 'picomatch';
import { groupedBy } from '../../common/lists.js';
import { isWithin } from '../../common/paths.js';
import { type Base, textInBase } from '../../workspace/git/base.js';
import { callsIn, INTERPRETERS, isInterpreter, isRunner, SHELLS } from './calls.js';
import { captures, CHANGES_FOLDER, commandsBehind } from './check-files.js';
import type { Matcher } from './globs.js';
import { ENDINGS, importsOf, startedBy } from './loaded-code.js';
import { SearchPath } from './search-path.js';

// A `command:` reviewer runs in a copy of the draft, so a script of the repository that it runs is part of the judge.

const SCRIPT = /\.((ba|z)?sh|[cm]?[jt]s|py|rb|pl|php|lua|awk|sed|jq)$/;
/** Beside shells and interpreters, these can run what a file holds. */
const RUNS_TEXT = /(^|[;&|(\n])\s*(eval|source)\s|\b([gm]?awk|sed|jq)\b[^|;&\n]*\s(-\w*f|--file|--from-file)\b/;
const PASTED_FILE = /(?:\$\(|`)(?:cat +|< *)["']?([\w./-]+)/g;
/** A folder that is run has one of these. */
const RUN_AS = [...ENDINGS, '/__main__.py', '/package.json'];
/** Scripts that enter a folder and call one another would lead on for ever. Every path then counts. */
const MAX_SHELLS = 1000;

/**
 * Matches the scripts that these commands run, and what those run or import in turn. No reading finds all that a script
 * loads, so one that has a folder of its own stands for all of that folder.
 */
export function reviewerScripts(base: Base, commands: string[], dir: string): Matcher {
  if (commands.length === 0) return () => false;
  const byName = (isWanted: (path: string) => boolean): Map<string, string[]> =>
    groupedBy(
      [...base.files].flatMap(([path, { mode }]) => (mode === '100755' || isWanted(path) ? path : [])),
      (path) => posix.basename(path),
    );
  const [programs, scripts] = [byName((path) => /\.(ba|z)?sh$/.test(path)), byName((path) => SCRIPT.test(path))];
  const [searchPath, modulePath] = [new SearchPath(base, dir), new SearchPath(base, dir, /^(PYTHON|NODE_|LUA_)?PATH$/)];
  const found = new Set<string>();
  const folders = new Set<string>();
  const globs = new Set<string>();
  /** Each with the folders that its paths may start from. */
  const shells = new Map<string, { shell: string; starts: string[] }>();
  const addShell = (shell: string, from: string[]): void => {
    const starts = [...new Set(from)].filter((folder) => !folder.startsWith('..')).toSorted();
    if (shell !== '' && shells.size < MAX_SHELLS) shells.set([shell, ...starts].join('\0'), { shell, starts });
  };
  for (const shell of commands) addShell(shell, ['.', dir || '.']);
  const add = (path: string, isShell: boolean): void => {
    if (found.has(path)) return;
    found.add(path);
    const text = textInBase(base, path);
    const mayBeShell = /^(\.(ba|z)?sh)?$/.test(posix.extname(path)) && !text.startsWith('#!');
    if (isShell || mayBeShell || /^#!.*sh\b/.test(text)) addShell(text, ['.', dir || '.', posix.dirname(path)]);
    else {
      const starts = ['.', dir || '.', posix.dirname(path)];
      for (const imported of importsOf(path, text, starts)) if (base.files.has(imported)) add(imported, false);
      const { shells: started, names } = startedBy(text);
      for (const shell of started) addShell(shell, starts);
      for (const script of names.flatMap((name) => scripts.get(name) ?? [])) add(script, false);
    }
  };
  const addWithFolder = (path: string, isShell: boolean): void => {
    add(path, isShell);
    if (/^[\w./*?-]{1,200}$/.test(path) && /[*?]/.test(path)) globs.add(path);
    if (base.files.has(path) && !isWithin(dir || '.', posix.dirname(path))) folders.add(posix.dirname(path));
  };
  // A map is iterated as it grows.
  for (const { shell, starts } of shells.values()) {
    const plain = shell.replace(OWN_FOLDER, '.').replace(COMPUTED_FOLDER, '.$2/');
    const entered = captures(plain, CHANGES_FOLDER).flatMap((to) => starts.map((from) => posix.join(from, to)));
    const here = [...starts, ...entered];
    const pasted = captures(plain, PASTED_FILE).filter((name) => SCRIPT.test(name) || /prompt/i.test(name));
    const pathsOf = (names: string[]): string[] =>
      names
        .map((name) => name.replace(UNKNOWN_ROOT, ''))
        .flatMap((name) => (posix.isAbsolute(name) ? [] : here.map((from) => posix.join(from, name))));
    for (const one of [searchPath, modulePath]) one.read(shell);
    for (const words of callsIn(plain).flatMap((call) => withWrapped(call.words))) {
      for (const path of searchPath.programsOf(words)) add(path, false);
      for (const folder of new Set([...here, ...workspacesOf(base, words)]))
        for (const behind of commandsBehind(base, words, folder)) addShell(behind, [...starts, folder]);
      const { names, isShell } = scriptsOf(words, plain);
      names.push(...pasted);
      if (isShell && words.some((word) => /^-\w*c$/.test(word))) for (const text of names) addShell(text, here);
      const inputs = new Set(pathsOf(argumentsOfScript(words)));
      for (const path of pathsOf(names)) (inputs.has(path) ? add : addWithFolder)(path, isShell);
    }
    // A file can come to be run in too many ways to list, so any that the command names may be its script.
    const words = plain.match(/[\w./-]+/g) ?? [];
    const runsText = commands.includes(shell) && (RUNS_TEXT.test(plain) || words.some(isInterpreter));
    // It may be found through PATH, which a tool such as mise or direnv can set.
    for (const path of words.flatMap((word) => programs.get(word) ?? [])) add(path, false);
    for (const path of pathsOf(words)) {
      const mode = base.files.get(path)?.mode;
      if (mode === '100755') addWithFolder(path, false);
      else if (mode && runsText && (SCRIPT.test(path) || posix.extname(path) === '')) add(path, false);
    }
  }
  if (shells.size >= MAX_SHELLS) return () => true;
  folders.delete('.');
  const isMatched = picomatch([...globs]);
  const isSearched = (path: string): boolean => searchPath.wouldRun(path) || modulePath.names(posix.dirname(path));
  return (path) =>
    found.has(path) || isMatched(path) || isSearched(path) || [...folders].some((folder) => isWithin(path, folder));
}

/** Any program, such as `flock`, may run the command that follows its own arguments. */
function withWrapped(words: string[]): string[][] {
  const at = words.findIndex(isRunner);
  return at > 0 ? [words, words.slice(at)] : [words];
}

/** How a shell script names the folder that it stands in. */
const OWN_FOLDER = /\$\(dirname [^)]*\)|\$\{(0|BASH_SOURCE(\[0])?)%\/\*}/g;
/** A path that starts at a command's output or at the current folder may well lead into the repository. */
const COMPUTED_FOLDER = /(\$\([^()]*\)|`[^`]*`|\$\{?PWD\b\}?)("?)\//g;
const UNKNOWN_ROOT = /^(\/workspace|\$\{?\w+\}?)\//;

/** Where a package manager is told to run a workspace's script, any package of the repository may be meant. */
function workspacesOf({ files }: Base, words: string[]): string[] {
  if (!words.some((word) => /^(-w|-r|-F|--filter|--recursive|(--)?workspaces?)(=|$)/.test(word))) return [];
  return [...files.keys()].filter((path) => path.endsWith('/package.json')).map((path) => posix.dirname(path));
}

/** An option that surely does not take the next word as its value. */
const WHOLE_OPTION =
  /^(--no-[\w-]+|--[\w-]+=.*|--enable-source-maps|--experimental-(strip|transform)-types|-[uBOsEw])$/;

/** As `src/a.js` in `node tools/judge.js src/a.js`. It is guarded, in case that runs it, but its folder is not. */
function argumentsOfScript([program = '', ...args]: string[]): string[] {
  const [script = '', ...rest] = args.slice(args.findIndex((word) => !WHOLE_OPTION.test(word)));
  return isInterpreter(program) && SCRIPT.test(script) && !script.startsWith('-')
    ? rest.filter((word) => word !== script)
    : [];
}

/** Any argument of an interpreter may be a script, since an option may take a value or load a file. */
function scriptsOf([program = '', ...args]: string[], shell: string): { names: string[]; isShell: boolean } {
  const tool = posix.basename(program);
  const isShell = SHELLS.test(tool) || tool === '.' || tool === 'source';
  if (!isShell && !INTERPRETERS.test(tool)) return { names: program.includes('/') ? [program] : [], isShell };
  const operandsOf = (words: string[]): string[] =>
    words.map((word) => word.replace(/^--[\w-]+=/, '')).filter((word) => !word.startsWith('-'));
  const names = operandsOf(args);
  // With no script, it runs what the rest of the command gives it.
  if (names.length === 0)
    return { names: (shell.match(/[\w./-]+/g) ?? []).filter((word) => SCRIPT.test(word)), isShell };
  if (isShell) return { names, isShell };
  // The script's ending may be left out. What follows the first word that is surely no option's value is its input.
  const last = args.findIndex((word, i) => ![word, args[i - 1]].some((one) => one?.startsWith('-')));
  const scripts = operandsOf(last === -1 ? args : args.slice(0, last + 1));
  const modules = args.includes('-m') ? names.map((name) => name.replaceAll('.', '/')) : [];
  const files = [...scripts, ...modules].flatMap((name) => RUN_AS.map((ending) => name + ending));
  const inline = args.some((word) => /^(-[cep]|--eval|--print)$/.test(word)) ? names : [];
  const imported = inline.flatMap((code) => [
    ...importsOf('inline.js', code, []),
    ...importsOf('inline.py', code, ['.']),
  ]);
  return { names: [...names, ...files, ...modules.map((name) => `${name}.py`), ...imported], isShell };
}
