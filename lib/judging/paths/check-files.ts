import { posix } from 'node:path';
import { ancestors } from '../../common/paths.js';
import { shellQuote } from '../../common/text.js';
import type { Rubric } from '../../rubric/rubric.js';
import { type Base, textInBase } from '../../workspace/git/base.js';
import { decidingScripts } from './deciding-scripts.js';
import { namedPaths, recipesOf, scriptsIn } from './mentions.js';
import { isCode, JUDGING_SCRIPT } from './names.js';

// Finds the files through which a draft could change what a check does.

/** Files that can change the result of the rubric's commands, although their names do not show it. */
interface CheckFiles {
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
const MAKE_RECIPE = /^([^\s:=#][^:=#\n]*)::?(?!=)([^;\n]*)((?:;.*)?(?:\n\t.*)*)/gm;
const MAKE_INCLUDE = /^[-s]?include\s+(.*)/gm;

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
  const indirect = [
    ...named,
    ...decidingScripts({ base, trusted }, runs, (words, folder) => commandsBehind(base, words, folder)),
  ];
  const scripts = new Set([...direct, ...indirect.map((path) => path.toLowerCase())]);
  const pythonFolders = indirect.filter((path) => path.endsWith('.py')).map((path) => posix.dirname(path));
  const included = fromDir(captures(makefile, MAKE_INCLUDE).flatMap(wordsOf));
  const targets = fromDir([...targetsReached(makefile, commands)].filter((target) => !isPhony(makefile, target)));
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

/** The package's scripts, or the Makefile's recipes, that a command runs. */
function commandsBehind(base: Base, [program = '', ...args]: string[], folder: string): string[] {
  const elsewhere = args[args.findIndex((word) => /^(-C|--prefix|--dir|--cwd)$/.test(word)) + 1 || -1] ?? '';
  const read = (name: string): string => textInBase(base, posix.join(folder, elsewhere, name));
  const there = (shell: string): string => (elsewhere ? `cd ${shellQuote(elsewhere)}\n${shell}` : shell);
  if (/^(npm|pnpm|yarn|bun|npm-run-all|run-[sp])$/.test(program)) {
    const names = args
      .map((word) => (word === 't' ? 'test' : word))
      .flatMap((name) => [`pre${name}`, name, `post${name}`]);
    const scripts = [...scriptsIn(read('package.json')).matchAll(/"([^"]+)"\s*:\s*("(?:[^"\\]|\\.)*")/g)];
    return scripts
      .filter(([, name = '']) => names.includes(name))
      .map(([, , text = '']) => there(text.slice(1, -1).replace(/\\(["\\/])/g, '$1')));
  }
  if (!/^(g?make|\$\(MAKE\))$/.test(program)) return [];
  const top = ['GNUmakefile', 'makefile', 'Makefile'].map(read).join('\n');
  const makefile = [top, ...captures(top, MAKE_INCLUDE).flatMap(wordsOf).map(read)].join('\n');
  const reached = targetsReached(makefile, args);
  return [...makefile.matchAll(MAKE_RECIPE)]
    .filter(([, targets = '']) => wordsOf(targets).some((target) => reached.has(target)))
    .map(([, , needed = '', recipe = '']) =>
      there(asShell(makefile, recipe.replaceAll('$<', wordsOf(needed)[0] ?? ''))),
    );
}

const MAKES_OWN: Record<string, string> = { MAKE: 'make', SHELL: 'sh', CURDIR: '.', PWD: '.' };

/** A recipe with the Makefile's plain variables filled in. */
function asShell(makefile: string, recipe: string): string {
  const valueOf = (name: string): string | undefined =>
    new RegExp(`^${name}\\s*[:?]?=\\s*(.*)`, 'm').exec(makefile)?.[1];
  return recipe
    .replace(/^[;\t]\s*[@+-]*/gm, '')
    .replace(/(?<!\$)\$[({](\w+)[)}]/g, (_all, name: string) => valueOf(name) ?? MAKES_OWN[name] ?? '')
    .replace(/\$\(wildcard ([^)]*)\)/g, '$1')
    .replaceAll('$$', '$');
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

/** The targets that these commands build. */
function targetsReached(makefile: string, commands: string[]): Set<string> {
  const needs = new Map<string, string[]>();
  for (const [, targets = '', needed = ''] of makefile.matchAll(MAKE_RULE))
    for (const target of wordsOf(targets)) needs.set(target, [...(needs.get(target) ?? []), ...wordsOf(needed)]);

  const byDefault = [...needs.keys()].filter((target) => !target.startsWith('.')).slice(0, 1);
  const reached = new Set([...byDefault, ...commands.flatMap(wordsOf)]);
  for (const target of reached) for (const needed of needs.get(target) ?? []) reached.add(needed);
  return new Set([...reached].filter((target) => needs.has(target)));
}

/** A file with the name of any other target would make `make` skip that. */
function isPhony(makefile: string, target: string): boolean {
  return [...makefile.matchAll(MAKE_RULE)].some(
    ([, targets = '', needed = '']) => wordsOf(targets).includes('.PHONY') && wordsOf(needed).includes(target),
  );
}

function captures(text: string, pattern: RegExp): string[] {
  return [...text.matchAll(pattern)].map(([, captured = '']) => captured);
}

function wordsOf(text: string): string[] {
  return text.split(/[\s;&|()]+/).filter(Boolean);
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

/** What pytest and its usual plugins import. `org` is tried by the standard library's `copy`. */
const RUNNER = `
pytest _pytest pluggy iniconfig py pygments packaging exceptiongroup tomli colorama typing_extensions attr attrs
importlib_metadata coverage pytest_cov pytest_asyncio pytest_mock xdist execnet anyio org`;

const STANDARD_LIBRARY = `
__future__ _abc _aix_support _ast _asyncio _bisect _blake2 _bootsubprocess _bz2 _codecs _codecs_cn _codecs_hk
_codecs_iso2022 _codecs_jp _codecs_kr _codecs_tw _collections _collections_abc _colorize _compat_pickle _compression
_contextvars _crypt _csv _ctypes _curses _curses_panel _datetime _dbm _decimal _elementtree _frozen_importlib
_frozen_importlib_external _functools _gdbm _hashlib _heapq _imp _io _json _locale _lsprof _lzma _markupbase _md5
_msi _multibytecodec _multiprocessing _opcode _opcode_metadata _operator _osx_support _overlapped _pickle
_posixshmem _posixsubprocess _py_abc _py_warnings _pydatetime _pydecimal _pyio _pyrepl _queue _random _scproxy _sha1
_sha2 _sha256 _sha3 _sha512 _signal _sitebuiltins _socket _sqlite3 _sre _ssl _stat _statistics _string _strptime
_struct _symtable _thread _threading_local _tkinter _tokenize _tracemalloc _typing _uuid _warnings _weakref
_weakrefset _winapi _wmi _zoneinfo abc aifc annotationlib argparse array ast asynchat asyncio asyncore atexit
audioop base64 bdb binascii bisect builtins bz2 cProfile calendar cgi cgitb chunk cmath cmd code codecs codeop
collections colorsys compileall compression concurrent configparser contextlib contextvars copy copyreg crypt csv
ctypes curses dataclasses datetime dbm decimal difflib dis distutils doctest email encodings ensurepip enum errno
faulthandler fcntl filecmp fileinput fnmatch fractions ftplib functools gc genericpath getopt getpass gettext glob
graphlib grp gzip hashlib heapq hmac html http imaplib imghdr imp importlib inspect io ipaddress itertools json
keyword linecache locale logging lzma mailbox mailcap marshal math mimetypes mmap modulefinder msilib msvcrt
multiprocessing netrc nis nntplib nt ntpath nturl2path numbers opcode operator optparse os ossaudiodev pathlib pdb
pickle pickletools pipes pkgutil platform plistlib poplib posix posixpath pprint profile pstats pty pwd py_compile
pyclbr pydoc pyexpat queue quopri random re readline reprlib resource rlcompleter runpy sched secrets select
selectors shelve shlex shutil signal site smtpd smtplib sndhdr socket socketserver spwd sqlite3 sre_compile
sre_constants sre_parse ssl stat statistics string stringprep struct subprocess sunau symtable sys sysconfig syslog
tabnanny tarfile telnetlib tempfile termios textwrap threading time timeit token tokenize tomllib trace traceback
tracemalloc tty types typing unicodedata unittest urllib uu uuid venv warnings wave weakref webbrowser winreg
winsound wsgiref xdrlib xml xmlrpc zipapp zipfile zipimport zlib zoneinfo`;

const TAKEN = new Set(`${RUNNER} ${STANDARD_LIBRARY}`.trim().split(/\s+/));
const TOP_LEVEL = /^(\w+)(\/__init__)?\.(py|([\w-]+\.)?so)$/;

/** `python -m` searches the current folder first, so a new module there can take the place of the runner's own. */
export function replacesPythonModule(existing: ReadonlyMap<string, unknown>, dir: string, path: string): boolean {
  if (existing.has(path)) return false;
  return ['', `${dir}/`].some((root) => {
    const name = path.startsWith(root) ? TOP_LEVEL.exec(path.slice(root.length))?.[1] : undefined;
    if (name === undefined || !TAKEN.has(name)) return false;
    return ![`${name}.py`, `${name}/__init__.py`].some((own) => existing.has(posix.join(root, own)));
  });
}
