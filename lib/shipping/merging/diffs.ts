import { git, type GitOptions, splitNul } from '../../workspace/git/git.js';
import type { Result } from './presence.js';

// What many commits change, for the price of one git process.

/** One file of a change. Two changes have done the same to a file where they have the same `mark`. */
export interface Edit {
  path: string;
  mark: string;
}

const HASH = /^[\da-f]{40,64}$/;
/** More would not fit on a command line. */
const MAX_PATH_CHARS = 100_000;

function diffTree(history: GitOptions, changes: Result[], options: string[]): Promise<string> {
  const input = changes.map(({ base, commit }) => `${`${commit} ${base}`.trim()}\n`).join('');
  const always = ['--stdin', '--always', '--root', '-r', '--no-renames', '--no-abbrev', '--ignore-submodules=none'];
  return git(['--literal-pathspecs', 'diff-tree', ...always, ...options], { ...history, input });
}

/** For each change, its files, marked by what they hold afterwards. */
export async function filesOf(history: GitOptions, changes: Result[]): Promise<(Edit & { isDeleted: boolean })[][]> {
  const fields = splitNul(await diffTree(history, changes, ['-z', '--raw']));
  const all: (Edit & { isDeleted: boolean })[][] = [];
  for (let i = 0; i < fields.length; i++) {
    const [first = '', mode, , blob, status] = (fields[i] ?? '').split(' ');
    if (HASH.test(first)) all.push([]);
    else {
      const path = fields[++i] ?? '';
      all.at(-1)?.push({ path, mark: `${mode} ${blob} ${path}`, isDeleted: status === 'D' });
    }
  }
  return all;
}

/** `path` is as a patch's header has it, and `mark` is the patch without its line numbers. */
export interface Patch extends Edit {
  /** The lines that it adds and removes, each with its sign. */
  lines: string[];
}

/** For each change, its patches of these paths. */
export async function patchesOf(history: GitOptions, changes: Result[], paths: string[]): Promise<Patch[][]> {
  const only = paths.join(' ').length > MAX_PATH_CHARS ? [] : paths;
  const text = await diffTree(history, changes, ['-p', '--full-index', '--', ...only]);
  // Each line of a file's content has a prefix, so none can pass for a hash or a header.
  const [, ...each] = `\n${text}`.split(/\n[\da-f]{40,64}(?=\n|$)/);
  return each.map((one) => one.split('\ndiff --git ').slice(1).map(parsePatch));
}

function parsePatch(text: string): Patch {
  const [header = '', ...hunks] = text.split(/\n@@ [^@]+@@/);
  const [path = ''] = header.split('\n', 1);
  // Only its blobs say what has become of a binary file.
  const about = hunks.length > 0 ? header.replace(/\nindex .*/, '') : header;
  const lines = hunks.flatMap((hunk) => hunk.split('\n').filter((line, i) => i > 0 && /^[+-]/.test(line)));
  return { path, mark: [about, ...hunks].join('\n@@'), lines };
}

/** The lines that a patch has more of afterwards, or fewer. Any diff of that change shows them, however it pairs lines. */
export function netLinesOf({ lines }: Patch): string[] {
  const gains = new Map<string, number>();
  for (const line of lines) gains.set(line.slice(1), (gains.get(line.slice(1)) ?? 0) + (line[0] === '+' ? 1 : -1));
  return [...gains].flatMap(([line, gain]) => (gain === 0 ? [] : `${gain > 0 ? '+' : '-'}${line}`));
}
