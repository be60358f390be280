import { posix } from 'node:path';
import { parse } from 'unbash';
import { nodesOf } from '../../workspace/commands/shell.js';
import { type Base, textInBase } from '../../workspace/git/base.js';
import { callsIn, INTERPRETERS, SHELLS } from './calls.js';
import { matcher } from './globs.js';
import { importsIn, stemOf } from './mentions.js';
import { hasTestName, isCode, isPlainlyTest } from './names.js';
import type { SearchPath } from './search-path.js';

// Finds the scripts that decide a check, whatever their names. A program whose output a check looks at is only tried out.

/** Shell text that a check comes to run. */
export interface Run {
  shell: string;
  folder: string;
  /** Set where the check's report or metric is taken from it. */
  isMeasured: boolean;
}

/** With these, a program only reads the file, or runs its own argument. */
const RUNS_NO_FILE = /^(-n|-c|-e|-p|--check|--eval|--test|--help|--version)$/;
const TAKES_VALUE = /^(-r|[-+][a-z]*[oO]|-W|-X|--require|--import|--loader)$/;
const RUNS_TESTS =
  /\b(pytest|unittest|vitest|jest|mocha|bats|ctest|rspec|tox)\b|\bnode\b.*\s--test\b|\b(npm|pnpm|yarn|go|cargo|make|mvn|gradlew?)( run)? (test|check)\b/;
const CAN_FAIL = /assert|expect|throw|raise|exit|\bdie\b|Fatal|panic|child_process|subprocess|\btests?\b/i;

/** `commandsOf` gives the commands of a package's script or of a target, as `npm run` or `make` would run them. */
export function decidingScripts(
  { base, trusted, searchPath }: { base: Base; trusted: Base; searchPath: SearchPath },
  runs: Run[],
  commandsOf: (words: string[], folder: string) => string[],
): string[] {
  const found = new Set<string>();
  const queue = new Map(runs.map((run) => [JSON.stringify(run), run]));
  const follow = (run: Run): void => void queue.set(JSON.stringify(run), run);
  // A Map's iterator also visits what is added to it.
  for (const { shell, folder: start, isMeasured } of queue.values()) {
    const folders = new Set([start]);
    searchPath.read(shell);
    for (const { words, isExamined, examiners } of callsIn(shell)) {
      const [program = '', first = '', second = ''] = words;
      if (program === 'cd' && folders.size < 20)
        for (const one of Array.from(folders)) folders.add(posix.join(one, first));
      for (const folder of [...folders].filter((one) => isFolder(base, one))) {
        const inner = SHELLS.test(program) && /^-\w*c$/.test(first) ? [second] : commandsOf(words, folder);
        for (const text of inner) searchPath.read(text);
        for (const text of isExamined ? [] : inner) follow({ shell: text, folder, isMeasured });
        for (const path of [...scriptsOf(base, words, folder), ...searchPath.programsOf(words)]) {
          const text = textInBase(base, path);
          if (isSourcing(program)) searchPath.read(text);
          const known = trusted.files.has(path) ? textInBase(trusted, path) : text;
          const isShell = /\.(ba)?sh$/.test(path) || SHELLS.test(program) || /^#!.*\b(ba|z|da|k)?sh\b/.test(text);
          const isLookedAt = isExamined || writesWhatIsExamined(trusted, path, examiners);
          if (!decides(trusted, path, known, { isLookedAt, isMeasured, isShell, isSourced: isSourcing(program) }))
            continue;
          found.add(path);
          for (const at of isShell ? [folder, posix.dirname(path)] : [])
            follow({ shell: text, folder: at, isMeasured: false });
        }
      }
    }
  }
  return [...found];
}

function isFolder({ files }: Base, folder: string): boolean {
  if (folder === '' || folder === '.') return true;
  for (const path of files.keys()) if (path.startsWith(folder.replace(/\/?$/, '/'))) return true;
  return false;
}

function isSourcing(program: string): boolean {
  return program === '.' || program === 'source';
}

/** The files of the repository that a command runs. There are several where a loop goes over a glob. */
function scriptsOf({ files }: Base, [program = '', ...args]: string[], folder: string): string[] {
  const name = files.has(posix.join(folder, program)) && program.includes('/') ? '' : posix.basename(program);
  const isInterpreter = SHELLS.test(name) || INTERPRETERS.test(name) || isSourcing(program);
  const at = args.findIndex((word, i) => !/^([-+]|run$)/.test(word) && !TAKES_VALUE.test(args[i - 1] ?? ''));
  const flags = isInterpreter ? args.slice(0, at) : [];
  // A shell's -e only has it stop at a failure.
  if (flags.some((flag) => RUNS_NO_FILE.test(flag) && !(flag === '-e' && SHELLS.test(name)))) return [];
  if (args.some((word) => word === '--help' || word === '--version')) return [];
  const word = isInterpreter ? (args[at] ?? '') : program;
  if (!isInterpreter && !word.includes('/')) return [];
  // As in `"$(dirname "$0")/lib.sh"` or `$PWD/run.sh`.
  const named = flags.includes('-m') ? word.replaceAll('.', '/') : word.replace(/^\$(\(.*\)|\{.*\}|\w+)\//, '');
  if (named.includes('*')) return [...files.keys()].filter(matcher([posix.join(folder, named)], false));
  const endings = ['', '.js', '.ts', '.py', '/__main__.py', '/index.js'];
  return endings
    .map((ending) => posix.join(folder, named + ending))
    .filter((path) => files.has(path))
    .slice(0, 1);
}

/** Whether a later command examines a file that the script names, and that the repository does not have. */
function writesWhatIsExamined(base: Base, script: string, examiners: string[]): boolean {
  const named = examiners.flatMap(
    (text) => text.match(/(?:(?<![\w/-])|(?<=\.[a-z]{2,4}))[\w/-]+\.[a-z]{2,4}\b/g) ?? [],
  );
  return named.some((file) => !base.files.has(file) && textInBase(base, script).includes(file));
}

interface Use {
  isLookedAt: boolean;
  isMeasured: boolean;
  isShell: boolean;
  isSourced: boolean;
}

function decides(base: Base, path: string, text: string, { isLookedAt, isMeasured, isShell, isSourced }: Use): boolean {
  // Those have the held run.
  if (hasTestName(path) || isPlainlyTest(path, textInBase(base, path))) return false;
  if (isShell && RUNS_TESTS.test(text.replace(/(^|\s)#.*/g, ''))) return true;
  if (isLookedAt) return false;
  // The writer has made it, so its text says nothing.
  if (!base.files.has(path)) return true;
  // A file that defines functions is a library, which the caller goes on to try.
  if (isSourced) return ![...nodesOf(parse(text))].some(([node]) => node.type === 'Function');
  return (isShell || isMeasured || CAN_FAIL.test(text)) && !isProduct(base, path);
}

/** Whether its package offers it, or other code imports it. */
function isProduct(base: Base, path: string): boolean {
  const isOffered = (manifest: string): boolean => {
    const offered = textInBase(base, manifest).match(/"(bin|main|module)"\s*:\s*(\{[^}]*\}|"[^"]*")/g) ?? [];
    const named = offered.flatMap((entry) => [...entry.matchAll(/:\s*"([^"]+)"/g)]);
    return named.some(([, file = '']) => posix.join(manifest, '..', file) === path);
  };
  const files = [...base.files.keys()];
  if (files.filter((one) => posix.basename(one) === 'package.json').some(isOffered)) return true;
  if (!/\.([cm]?[jt]s|py)$/.test(path)) return false;
  const [stem, folder] = [stemOf(path), posix.basename(posix.dirname(path))];
  const imports = (other: string): boolean => {
    const text = textInBase(base, other);
    const names = text.includes(stem) ? importsIn(text) : [];
    return (
      names.includes(stem) && (folder === '.' || names.includes(folder) || posix.dirname(other) === posix.dirname(path))
    );
  };
  return files.some((other) => other !== path && isCode(other) && imports(other));
}
