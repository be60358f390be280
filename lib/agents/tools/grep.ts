import { execFile, type ExecFileException } from 'node:child_process';
import { stat } from 'node:fs/promises';
import { posix } from 'node:path';
import * as z from 'zod';
import { MIB } from '../../common/limits.js';
import { clip } from '../../common/text.js';
import { page, SKIP } from './page.js';
import { locate } from './paths.js';
import { defineTool, ToolError, type Workspace } from './tool.js';

const TIMEOUT_MS = 15_000;
const MATCH_CHARS = 300;
const ARGUMENT = z
  .string()
  .min(1)
  .max(2000)
  .refine((text) => !text.includes('\0'), 'Write a NUL as \\x00.');

export const grep = defineTool({
  name: 'grep',
  description: 'Searches text files with a regular expression. Gives path:line:text for each line that matches.',
  input: z.strictObject({
    pattern: ARGUMENT.describe('A Perl-style regular expression.'),
    path: z.string().default('.').describe('A file or folder, relative to the root of the workspace.'),
    glob: ARGUMENT.optional().describe('In a folder, only files that match this, as in "*.ts" or "*.{js,jsx}".'),
    ignore_case: z.boolean().default(false),
    offset: SKIP,
  }),
  async run({ pattern, path, glob, ignore_case, offset }, workspace) {
    const { absolute, relative } = await locate(path, workspace);
    const isFolder = (await stat(absolute)).isDirectory();
    const paths = isFolder && glob ? globsUnder(relative, glob) : [`:(literal)${relative || '.'}`];
    const args = [...(ignore_case ? ['-i'] : []), '-e', pattern, '--', ...paths];
    let result = await gitGrep(['-P', ...args], workspace);
    if (result.stderr.includes('USE_LIBPCRE')) result = await gitGrep(['-E', ...args], workspace);
    workspace.signal.throwIfAborted();

    const { error, stdout, stderr } = result;
    const overflowed = error?.code === 'ERR_CHILD_PROCESS_STDIO_MAXBUFFER';
    if (error && !overflowed && error.code !== 1) {
      if (error.killed) throw new ToolError('The search took too long. Simplify the pattern, or narrow the path.');
      if (typeof error.code === 'string') throw new Error('git could not be started for a search.', { cause: error });
      throw new ToolError(`The search failed: ${clip(stderr.trim(), 500)}`);
    }
    const rows = stdout.split('\n').filter(Boolean).map(row);
    return page(rows, offset) + (overflowed ? '\n[The search stopped early, at too many matches. Narrow it.]' : '');
  },
});

/** Git's globs have no braces. */
function globsUnder(folder: string, glob: string): string[] {
  if (glob.includes('..')) throw new ToolError('A glob may not hold "..".');
  const [, before = glob, choices = '', after = ''] = /^([^{]*)\{([^}]*)\}(.*)$/.exec(glob) ?? [];
  const literal = folder.replace(/[*?[\\]/g, '\\$&');
  return choices.split(',').map((choice) => `:(glob)${posix.join(literal, '**', before + choice + after)}`);
}

interface Search {
  error: ExecFileException | null;
  stdout: string;
  stderr: string;
}

/** In a child, so that no pattern can hang the worker. It follows no link, and reads no repository's settings. */
function gitGrep(args: string[], { root, signal }: Workspace): Promise<Search> {
  const env = { PATH: process.env.PATH, LC_ALL: 'C.UTF-8', GIT_DIR: '/dev/null', GIT_CONFIG_NOSYSTEM: '1' };
  const options = { cwd: root, env, signal, timeout: TIMEOUT_MS, killSignal: 'SIGKILL', maxBuffer: 16 * MIB } as const;
  return new Promise((resolve) => {
    execFile('git', ['grep', '--no-index', '-I', '-n', '--column', '-z', ...args], options, (error, stdout, stderr) =>
      resolve({ error, stdout, stderr }),
    );
  });
}

function row(match: string): string {
  const [path, line, byteColumn, ...rest] = match.split('\0');
  const text = rest.join(' ').trimEnd();
  if (text.length <= MATCH_CHARS) return `${path}:${line}:${text}`;
  const before = Buffer.from(text).toString('utf8', 0, Number(byteColumn) - 1);
  const start = Math.max(0, before.length - MATCH_CHARS / 3);
  return `${path}:${line}:[from column ${start + 1} of ${text.length}] ${text.slice(start, start + MATCH_CHARS)}`;
}
