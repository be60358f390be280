import { posix } from 'node:path';
import { type Command, parse, type SyntaxNode } from 'unbash';
import { nodesOf, wordsOf } from '../../workspace/commands/shell.js';
import { isExaminer } from './examiners.js';

// Reads shell text for the commands whose exit code counts, and for what it goes on to examine.

export interface Call {
  /** Without wrappers such as `timeout`, and with plain variables filled in. They may hold globs. */
  words: string[];
  /** Whether the text requires something of its output, so that it would not do to print nothing. */
  isExamined: boolean;
  /** The later commands that require something. */
  examiners: string[];
}

export const SHELLS = /^(ba|z|da|k)?sh$/;
export const INTERPRETERS = /^(node|tsx|ts-node|deno|bun|python[\d.]*|ruby|perl|php|lua|go)$/;
const LAUNCHERS = /^(npm|pnpm|yarn|g?make)$/;
export const WRAPPERS =
  /^(env|exec|time|command|nice|ionice|nohup|setsid|stdbuf|unbuffer|g?timeout|sudo|flock|xvfb-run|cross-env|dotenv|npx|c8|nyc|coverage|uv|poetry|pipenv|bundle|mise|xargs)$/;

/** Any log would satisfy these. */
const ASKS_FOR_ANY = /^(test|\[\[?) -[sfe] \S+( \]+)?$/;

type Found = [node: SyntaxNode, above: SyntaxNode[]];

export function callsIn(shell: string): Call[] {
  const nodes = [...nodesOf(parse(shell))];
  // With the commands that feed it, as in `cat out | grep`.
  const examiners = nodes
    .filter(([node, above]) => isExaminer(node, above, shell))
    .map(([node, above]) => ({ pos: node.pos, fed: pipelineOf(node, above) }));
  const textOf = ({ pos, end }: SyntaxNode): string => shell.slice(pos, end);
  const values = variablesIn(nodes);
  const functions = new Set(nodes.flatMap(([node]) => (node.type === 'Function' ? node.name.value : [])));
  const isAwaited = nodes.some(([node]) => node.type === 'Command' && node.name?.value === 'wait');

  return nodes.flatMap(([node, above]): Call[] => {
    if (node.type !== 'Command' || (!isAwaited && above.some((one) => one.type === 'Statement' && one.background)))
      return [];
    const later = examiners.filter(({ pos }) => pos >= node.end).map(({ fed }) => textOf(fed));
    const pipeline = pipelineOf(node, above);
    const isPiped = examiners.some(({ pos }) => pos >= node.end && pos < pipeline.end);
    const isKept = [...nodesOf(pipeline)]
      .flatMap(([one]) => (one.type === 'Command' && one.pos >= node.pos ? filesWrittenBy(one) : []))
      .some((file) => file !== '/dev/null' && later.some((text) => text.includes(file) && !ASKS_FOR_ANY.test(text)));
    const own = [...wordsOf(node), ...targetsOf(node, /^<$/)];
    const calls = expanded(own, values)
      .flatMap((words) => withScriptsNamedIn(shell, unwrapped(words, functions)))
      .map((words) => ({ words, isExamined: isPiped || isKept, examiners: later }));

    // An assignment has the exit code of the command that it captures.
    const captured = node.prefix.flatMap((one) => {
      const [, name, inner] = (one.type === 'Assignment' && /^(\w+)="?(?:\$\(|`)([^]*)[)`]"?$/.exec(one.text)) || [];
      if (inner === undefined) return [];
      const isUsed = later.some((text) => new RegExp(`(\\$\\{?|^\\(\\( *)${name}\\b`).test(text));
      return callsIn(inner).map((call) => ({ ...call, isExamined: call.isExamined || isUsed }));
    });
    return [...calls, ...captured];
  });
}

export function isInterpreter(word: string): boolean {
  return [SHELLS, INTERPRETERS].some((one) => one.test(posix.basename(word)));
}

export function isRunner(word: string): boolean {
  return isInterpreter(word) || LAUNCHERS.test(word);
}

function pipelineOf(node: SyntaxNode, above: SyntaxNode[]): SyntaxNode {
  return above.findLast(({ type }) => type === 'Pipeline') ?? node;
}

function filesWrittenBy(command: Command): string[] {
  const [program, ...args] = wordsOf(command);
  const isOutput = (word: string, i: number): boolean =>
    program === 'tee' ? !word.startsWith('-') : /^(-o|--out(put)?)$/.test(args[i - 1] ?? '');
  return [...targetsOf(command, /^&?>>?$/), ...args.filter(isOutput)];
}

function targetsOf({ redirects }: Command, operator: RegExp): string[] {
  return redirects.flatMap((one) =>
    one.type === 'Redirect' && operator.test(one.operator) ? (one.target?.value ?? []) : [],
  );
}

/** The values that assignments and `for` give to each variable. */
function variablesIn(nodes: Found[]): Map<string, string[]> {
  const values = new Map<string, string[]>();
  const add = (name: string, more: string[]): void => void values.set(name, [...(values.get(name) ?? []), ...more]);
  for (const [node] of nodes) {
    if (node.type === 'For')
      add(
        node.name.value,
        (node.wordlist ?? []).map(({ value }) => value),
      );
    for (const one of node.type === 'Command' ? node.prefix : [])
      if (one.type === 'Assignment' && one.value.type === 'Word') add(one.name, [one.value.value]);
  }
  return values;
}

const MAX_FORMS = 50;
const SHELLS_OWN = new Map(Object.entries({ SHELL: ['sh'], BASH: ['bash'] }));

function expanded(words: string[], values: Map<string, string[]>): string[][] {
  let forms: string[][] = [[]];
  for (const word of words) {
    const [variable = '', name = '', fallback] = /\$\{?(\w+)(?::?-([^}]*))?\}?/.exec(word) ?? [];
    const known = values.get(name) ?? (fallback ? [fallback] : SHELLS_OWN.get(name));
    // A value such as `$(dirname "$0")` is left for the reader of paths.
    const plain = (known ?? []).filter((value) => !value.includes('$'));
    const options = plain.length > 0 ? plain.map((value) => word.replace(variable, () => value).split(' ')) : [[word]];
    if (options.length === 1) for (const form of forms) form.push(...options.flat());
    else forms = forms.flatMap((form) => options.map((option) => [...form, ...option])).slice(0, MAX_FORMS);
  }
  return forms;
}

/** A wrapper's own arguments vary, so what it runs is the first word that looks like a program. */
function unwrapped(words: string[], functions: Set<string>): string[] {
  const nameOf = (word: string): string => word.replace(/^\/.*\/|^.*\/bin\//, '');
  if (words[0] === 'find' && words.includes('-exec')) return words.slice(words.indexOf('-exec') + 1);
  const byUv = nameOf(words[0] ?? '') === 'uv' ? pythonRunByUv(words) : null;
  if (byUv) return byUv;
  if (!WRAPPERS.test(nameOf(words[0] ?? '')) && !functions.has(words[0] ?? '')) return words;
  const isProgram = (word: string): boolean =>
    [SHELLS, INTERPRETERS, LAUNCHERS].some((names) => names.test(nameOf(word))) || /^[^-=]*\//.test(word);
  const at = words.findIndex((word, i) => i > 0 && isProgram(word) && !WRAPPERS.test(nameOf(word)));
  // After a tool that is not known, such as a linter, a path is only its input.
  const isInput =
    /^(npx|uv|poetry|pipenv|bundle)$/.test(nameOf(words[0] ?? '')) &&
    /^(?!run$|exec$)[a-z][\w-]*$/.test(words[at - 1] ?? '') &&
    at > 1;
  return at === -1 || isInput ? words : words.slice(at);
}

const UV_TAKES_VALUE = /^(-[pw]|--(with[\w-]*|python|project|package|extra|group|env-file|index[\w-]*))$/;

/** `uv run` takes a script or a module as well as a program. */
function pythonRunByUv(words: string[]): string[] | null {
  const args = words.slice(words.indexOf('run') + 1);
  const at = args.findIndex((word, i) => !word.startsWith('-') && !UV_TAKES_VALUE.test(args[i - 1] ?? ''));
  if (/^(-m|--module)$/.test(args[at - 1] ?? '')) return ['python', '-m', ...args.slice(at)];
  return args[at]?.endsWith('.py') ? ['python', ...args.slice(at)] : null;
}

/** Where a shell gets its script from a pipe or an unknown variable, that may be any which the text names or finds. */
function withScriptsNamedIn(shell: string, words: string[]): string[][] {
  const [program = '', ...args] = words;
  const operand = args.find((word) => !word.startsWith('-')) ?? '$';
  const isUnknown = (word: string): boolean => /^(\$\{?\w*\}?|\{\})$/.test(word);
  if (!isUnknown(program) && !(SHELLS.test(program) && isUnknown(operand))) return [words];
  // One that follows `sh` has a call of its own.
  const named = shell.match(/(?! )(?<![\w./*-]|(?<![\w.])(ba)?sh +)[\w./*-]+\.(ba)?sh\b/g) ?? [];
  const folders = [...shell.matchAll(/\bfind\s+([\w./-]+)/g)].map(([, folder]) => folder);
  const names = named.filter((name) => !name.includes('/'));
  const found = folders.flatMap((folder) =>
    (names.length > 0 ? names : ['*.sh']).map((name) => `${folder}/**/${name}`),
  );
  const direct = named.filter((name) => folders.length === 0 || !name.startsWith('*'));
  return [...direct, ...found].map((script) => ['sh', script]);
}
