import { stat } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { execa, type Result } from 'execa';
import * as z from 'zod';
import { escapeBytes, isBinary, SNIFF_BYTES } from '../../common/binary.js';
import { MIB } from '../../common/limits.js';
import { clip } from '../../common/text.js';
import { readPlainFile } from '../../workspace/disk/scan.js';
import { foldersToSkip } from './read.js';
import { defineTool, locate, OFFSET, page, type ToolContext, ToolError } from './tool.js';

const TIMEOUT_MS = 15_000;
const MATCH_CHARS = 300;
const ARGUMENT = z
  .string()
  .min(1)
  .max(2000)
  .refine((text) => !text.includes('\0'), 'Write a NUL as \\x00.');

export const grep = defineTool({
  name: 'grep',
  description:
    'Searches text files with a regular expression. Gives path:line:text for each line that matches, and path-line-text for a line of context. Installed dependencies are searched only where the path leads into their folder.',
  input: z.strictObject({
    pattern: ARGUMENT.describe('A Perl-style regular expression.'),
    path: z.string().default('.').describe('A file or folder, relative to the root of the workspace.'),
    glob: ARGUMENT.optional().describe('In a folder, only files that match this, as in "*.ts" or "*.{js,jsx}".'),
    ignore_case: z.boolean().default(false),
    context: z.number().min(0).max(50).transform(Math.floor).default(0).describe('Lines to show around each match.'),
    offset: OFFSET,
  }),
  async run({ pattern, path, glob, ignore_case, context, offset }, workspace) {
    const { absolute, relative } = await locate(path, workspace);
    const isFolder = (await stat(absolute)).isDirectory();
    const paths = isFolder && glob ? globsUnder(relative, glob) : [`:(literal)${relative || '.'}`];
    const skipped = foldersToSkip(`${relative}/${glob ?? ''}`).map((name) => `:(exclude,glob)**/${name}/**`);
    const args = [...(ignore_case ? ['-i'] : []), `--context=${context}`, '-e', pattern, '--', ...paths, ...skipped];
    let result = await gitGrep(['-P', ...args], workspace);
    if (complaintOf(result).includes('USE_LIBPCRE')) result = await gitGrep(['-E', ...args], workspace);
    workspace.signal.throwIfAborted();

    const overflowed = result.isMaxBuffer;
    // Git exits with 1 where nothing matches.
    if (result.failed && !overflowed && result.exitCode !== 1) {
      if (result.timedOut) throw new ToolError('The search took too long. Simplify the pattern, or narrow the path.');
      if (result.code) throw new Error('git could not be started for a search.', { cause: result.cause });
      throw new ToolError(`The search failed: ${clip(complaintOf(result), 500)}`);
    }
    const matches = await inTextFiles(matchesOf(Buffer.from(result.stdout)), workspace);
    const rows = matches.map((match, i) => (context > 0 && isApart(matches[i - 1], match) ? '--\n' : '') + row(match));
    return page(rows, offset) + (overflowed ? '\n[The search stopped early, at too many matches. Narrow it.]' : '');
  },
});

const MAX_GLOBS = 100;

/** Git's globs have no braces, so those are expanded here. */
function globsUnder(folder: string, glob: string): string[] {
  if (glob.includes('..')) throw new ToolError('A glob may not hold "..".');
  const literal = folder.replace(/[*?[\\]/g, '\\$&');
  return withoutBraces(glob).map((one) => `:(glob)${posix.join(literal, '**', one)}`);
}

function withoutBraces(glob: string): string[] {
  const [, before, choices, after] = /^(.*)\{([^{}]*)\}(.*)$/.exec(glob) ?? [];
  if (choices === undefined) return [glob];
  const globs = choices.split(',').flatMap((choice) => withoutBraces(`${before}${choice}${after}`));
  if (globs.length > MAX_GLOBS) throw new ToolError(`A glob's braces may give at most ${MAX_GLOBS} choices.`);
  return globs;
}

type Search = Result<{ encoding: 'buffer'; reject: false }>;

/** Runs in a child process, so that no pattern can hang the worker. It follows no link, and reads no git settings. */
function gitGrep(args: string[], { root, signal }: ToolContext): Promise<Search> {
  // With `--text`, since git would pass over any file that holds a NUL.
  return execa('git', ['grep', '--no-index', '--text', '-n', '--column', '-z', ...args], {
    cwd: root,
    env: { PATH: process.env.PATH, LC_ALL: 'C.UTF-8', GIT_DIR: '/dev/null', GIT_CONFIG_NOSYSTEM: '1' },
    extendEnv: false,
    stdin: 'ignore',
    encoding: 'buffer',
    maxBuffer: 16 * MIB,
    cancelSignal: signal,
    timeout: TIMEOUT_MS,
    killSignal: 'SIGKILL',
    reject: false,
  });
}

function complaintOf({ stderr }: Search): string {
  return Buffer.from(stderr).toString().trim();
}

interface Match {
  path: string;
  line: number;
  /** Null for a line of context. */
  byteColumn: number | null;
  content: Buffer;
}

function matchesOf(output: Buffer): Match[] {
  // Latin-1 has one character for each byte, and so loses none.
  const records = output.toString('latin1').matchAll(/(?:--\n)?([^\0]+)\0(\d+)\0(?:(\d+)\0)?([^\n]*)\n?/gy);
  return Array.from(records, ([, path = '', line, byteColumn, content = '']) => ({
    path: Buffer.from(path, 'latin1').toString(),
    line: Number(line),
    byteColumn: byteColumn === undefined ? null : Number(byteColumn),
    content: Buffer.from(content, 'latin1'),
  }));
}

async function inTextFiles(matches: Match[], { root }: ToolContext): Promise<Match[]> {
  const binaryFiles = new Set<string>();
  for (const path of new Set(matches.map((match) => match.path))) {
    const head = await readPlainFile(join(root, path), SNIFF_BYTES);
    if (head && isBinary(path, head)) binaryFiles.add(path);
  }
  return matches.filter(({ path }) => !binaryFiles.has(path));
}

function isApart(before: Match | undefined, { path, line }: Match): boolean {
  return before !== undefined && (before.path !== path || before.line !== line - 1);
}

function row({ path, line, byteColumn, content }: Match): string {
  const endsInReturn = content.at(-1) === 0x0d;
  const text = escapeBytes(endsInReturn ? content.subarray(0, -1) : content).trimEnd();
  if (byteColumn === null) return `${path}-${line}-${text.slice(0, MATCH_CHARS)}`;
  if (text.length <= MATCH_CHARS) return `${path}:${line}:${text}`;
  const before = escapeBytes(content.subarray(0, byteColumn - 1));
  const start = Math.max(0, before.length - MATCH_CHARS / 3);
  return `${path}:${line}:[from column ${start + 1} of ${text.length}] ${text.slice(start, start + MATCH_CHARS)}`;
}
