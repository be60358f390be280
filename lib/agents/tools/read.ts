import { readdir, readFile, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { runInNewContext } from 'node:vm';
import picomatch from 'picomatch';
import * as z from 'zod';
import { escapeBytes, isBinary } from '../../common/binary.js';
import { MIB } from '../../common/limits.js';
import { plural } from '../../common/text.js';
import {
  defineTool,
  locate,
  OFFSET,
  OUTPUT_CHARS,
  page,
  type Place,
  rowsThatFit,
  type ToolContext,
  ToolError,
} from './tool.js';

// The tools that read and list files.

const FILE_BYTES = 256 * MIB;
const LINE_CHARS = 2000;

export const read = defineTool({
  name: 'read',
  description:
    'Reads a text file. Each line comes after its number and a tab, which are not part of the file. Long files and long lines are cut, with a note on how to read on. Control bytes and bytes that are not UTF-8 are shown as escapes, such as \\0 and \\xe9.',
  input: z.strictObject({
    path: z.string().describe('Relative to the root of the workspace.'),
    offset: z.number().min(1).transform(Math.floor).default(1).describe('The first line to show, counted from 1.'),
    limit: z.number().min(1).transform(Math.floor).default(2000).describe('How many lines to show.'),
    column: z
      .number()
      .min(1)
      .transform(Math.floor)
      .optional()
      .describe('Shows only the line at offset, from this character on.'),
  }),
  async run({ path, offset, limit, column }, workspace) {
    const place = await locate(path, workspace);
    const content = await contentOf(place);
    if (content.length === 0) return 'The file is empty.';
    if (isBinary(place.relative, content)) return `This is a binary file of ${plural(content.length, 'byte')}.`;
    const lines = escapeBytes(content)
      .replace(/\r?\n$/, '')
      .split(/\r?\n/);
    const first = lines[offset - 1];
    if (first === undefined) throw new ToolError(`The file has only ${plural(lines.length, 'line')}.`);
    if (column !== undefined) return row(first, offset, column, OUTPUT_CHARS);
    const wanted = lines.slice(offset - 1, offset - 1 + Math.min(limit, OUTPUT_CHARS));
    const rows = rowsThatFit(wanted.map((line, i) => row(line, offset + i, 1, LINE_CHARS)));
    const last = offset + rows.length - 1;
    if (last < lines.length)
      rows.push(`[Lines ${offset}-${last} of ${lines.length}. Read on with offset ${last + 1}.]`);
    return rows.join('\n');
  },
});

export async function contentOf({ absolute }: Place): Promise<Buffer> {
  const stats = await stat(absolute);
  if (stats.isDirectory()) throw new ToolError('That is a folder. List its files with glob.');
  if (!stats.isFile()) throw new ToolError('That is not an ordinary file.');
  if (stats.size > FILE_BYTES) throw new ToolError('That file is too large to open. Search it with grep.');
  return readFile(absolute);
}

function row(line: string, number: number, column: number, maxChars: number): string {
  const end = column - 1 + maxChars;
  const more = ` [Cut: the line has ${line.length} characters. Read on with offset ${number} and column ${end + 1}.]`;
  return `${number}\t${line.slice(column - 1, end)}${end < line.length ? more : ''}`;
}

const MATCH_TIMEOUT_MS = 1000;
const INSTALLED = ['node_modules', '.venv', 'venv', '.tox', '__pycache__'];

export const glob = defineTool({
  name: 'glob',
  description:
    'Lists the files whose paths match a glob, in alphabetical order. To list installed dependencies, begin with their folder, as in "node_modules/zod/**".',
  input: z.strictObject({
    pattern: z
      .string()
      .min(1)
      .max(500)
      .describe('From the root of the workspace, as in "src/**/*.ts". "**" lists all.'),
    offset: OFFSET,
  }),
  async run({ pattern, offset }, workspace) {
    const files = await filesUnder('', workspace, foldersToSkip(pattern));
    const match = (): string[] => {
      const matches = picomatch(pattern, { dot: true });
      return files.filter((file) => matches(file));
    };
    try {
      // A glob becomes a regular expression, which can backtrack for ever. Only the VM's timeout can interrupt one.
      const matched = runInNewContext('match()', { match }, { timeout: MATCH_TIMEOUT_MS }) as string[];
      return page(matched.sort(), offset);
    } catch {
      throw new ToolError('That pattern is too complex. Use a simpler one.');
    }
  },
});

/** Installed dependencies would swamp the results, so they are skipped unless the search names their folder. */
export function foldersToSkip(searched: string): string[] {
  const isNamed = searched.split('/').some((name) => INSTALLED.includes(name));
  return isNamed ? [] : INSTALLED;
}

/** Links are listed, and never followed. */
export async function filesUnder(folder: string, workspace: ToolContext, skipped: string[] = []): Promise<string[]> {
  workspace.signal.throwIfAborted();
  const found: string[][] = [];
  for (const entry of await readdir(join(workspace.root, folder), { withFileTypes: true })) {
    if (entry.name.toLowerCase() === '.git' || skipped.includes(entry.name)) continue;
    const path = join(folder, entry.name);
    found.push(entry.isDirectory() ? await filesUnder(path, workspace, skipped) : [path]);
  }
  return found.flat();
}
