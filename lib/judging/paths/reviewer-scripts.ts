import { posix } from 'node:path';
import { type Base, textInBase } from '../../workspace/git/base.js';
import { callsIn, INTERPRETERS, SHELLS } from './calls.js';
import { commandsBehind } from './check-files.js';

// A `command:` reviewer runs in a copy of the draft, so a script of the repository that it runs is part of the judge.

const RELATIVE_IMPORT = /(?:\bfrom|\brequire\(|\bimport\(?)\s*['"](\.\.?\/[^'"]+)/g;
const PYTHON_IMPORT = /^\s*(?:from|import)\s+(\w+)/gm;

/** The scripts that these commands run, and those that they run or import in turn. */
export function reviewerScripts(base: Base, commands: string[], dir: string): Set<string> {
  const found = new Set<string>();
  const shells = new Set(commands);
  const add = (path: string, isShell: boolean): void => {
    if (found.has(path)) return;
    found.add(path);
    const text = textInBase(base, path);
    if (isShell || /^#!.*sh\b/.test(text)) shells.add(text);
    else for (const imported of importsOf(path, text)) if (base.files.has(imported)) add(imported, false);
  };
  // A set is iterated as it grows.
  for (const shell of shells) {
    for (const { words } of callsIn(shell)) {
      for (const behind of commandsBehind(base, words, dir)) shells.add(behind);
      const { name, isShell } = scriptOf(words);
      if (name && !posix.isAbsolute(name)) for (const folder of ['', dir]) add(posix.join(folder, name), isShell);
    }
  }
  return found;
}

function scriptOf([program = '', ...args]: string[]): { name?: string; isShell: boolean } {
  const tool = posix.basename(program);
  const isShell = SHELLS.test(tool) || tool === '.' || tool === 'source';
  if (!isShell && !INTERPRETERS.test(tool)) return { name: program.includes('/') ? program : undefined, isShell };
  const name = args.find((word) => !word.startsWith('-') && word !== 'run');
  return { name: name && args.includes('-m') ? `${name.replaceAll('.', '/')}.py` : name, isShell };
}

function importsOf(path: string, text: string): string[] {
  const names = path.endsWith('.py')
    ? Array.from(text.matchAll(PYTHON_IMPORT), ([, name]) => `${name}.py`)
    : [...text.matchAll(RELATIVE_IMPORT)].flatMap(([, name = '']) => [name, `${name}.js`, `${name}.ts`]);
  return names.map((name) => posix.join(path, '..', name));
}
