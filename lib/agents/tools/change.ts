import { isAscii, isUtf8 } from 'node:buffer';
import { chmod, lstat, mkdir, rename, stat, unlink, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import * as z from 'zod';
import { isWithin } from '../../common/paths.js';
import { plural } from '../../common/text.js';
import { contentOf, filesUnder } from './read.js';
import { assertWritable, defineTool, locateWritable, ToolError } from './tool.js';

const PATH = z.string().describe('Relative to the root of the workspace.');

/** One character for each byte, so that an edit leaves the rest of a file alone even where it is not UTF-8. */
const bytesOf = (text: string): string => Buffer.from(text).toString('latin1');
const withCrlf = (text: string): string => bytesOf(text).replace(/\r?\n/g, '\r\n');

const NOT_UTF8 =
  'This file is not UTF-8, and that change would mix two encodings. Use edit with ASCII text alone, or convert with iconv in a command.';
const BOM = '\uFEFF';

function isMostlyCrlf(text: string): boolean {
  return text.split('\r\n').length * 2 > text.split('\n').length + 1;
}

function isUtf16(content: Buffer): boolean {
  return ['fffe', 'feff'].includes(content.toString('hex', 0, 2));
}

/** New text with the line endings and the byte-order mark of the file that it replaces. */
function inStyleOf(old: Buffer, text: string): string {
  if (!isUtf8(old)) throw new ToolError(NOT_UTF8);
  const oldText = old.toString();
  const mark = oldText.startsWith(BOM) && !text.startsWith(BOM) ? BOM : '';
  return mark + (isMostlyCrlf(oldText) ? text.replace(/\r?\n/g, '\r\n') : text);
}

export const edit = defineTool({
  name: 'edit',
  description:
    'Replaces exact text in a file. old_string must occur exactly once, unless replace_all is set. The file keeps its line endings.',
  input: z.strictObject({
    path: PATH,
    old_string: z
      .string()
      .min(1)
      .describe('The text as it stands in the file, with its indentation and no line numbers.'),
    new_string: z.string(),
    replace_all: z.boolean().default(false),
  }),
  edits: true,
  async run({ path, old_string, new_string, replace_all }, workspace) {
    const place = await locateWritable(path, workspace);
    const content = await contentOf(place);
    if (isUtf16(content) || (!isUtf8(content) && !isAscii(Buffer.from(new_string)))) throw new ToolError(NOT_UTF8);
    const file = content.toString('latin1');
    const spellings = isMostlyCrlf(file) ? [withCrlf, bytesOf] : [bytesOf, withCrlf];
    const spell = spellings.find((candidate) => file.includes(candidate(old_string)));
    if (!spell) throw new ToolError('old_string is not in the file. Read the file, and copy the text exactly.');
    const pieces = file.split(spell(old_string));
    const count = pieces.length - 1;
    if (count > 1 && !replace_all) {
      throw new ToolError(`old_string occurs ${count} times. Include more of what surrounds it, or set replace_all.`);
    }
    await writeFile(place.absolute, pieces.join(spell(new_string)), 'latin1');
    return `Made ${plural(count, 'replacement')} in ${path}.`;
  },
});

export const write = defineTool({
  name: 'write',
  description:
    'Creates a file, with any folders above it, or replaces all of one, which keeps its line endings. To change part of a file, use edit.',
  input: z.strictObject({
    path: PATH,
    content: z.string(),
    executable: z.boolean().optional().describe('Left out, an existing file keeps its mode.'),
  }),
  edits: true,
  async run({ path, content, executable }, workspace) {
    const place = await locateWritable(path, workspace);
    const { absolute } = place;
    const existing = await stat(absolute).catch(() => null);
    if (existing && !existing.isFile()) throw new ToolError('That is not an ordinary file.');
    await mkdir(dirname(absolute), { recursive: true });
    await writeFile(absolute, existing ? inStyleOf(await contentOf(place), content) : content);
    if (executable !== undefined) await chmod(absolute, executable ? 0o755 : 0o644);
    return `Wrote ${path}.`;
  },
});

export const remove = defineTool({
  name: 'delete',
  description: 'Deletes one file or symbolic link.',
  input: z.strictObject({ path: PATH }),
  edits: true,
  async run({ path }, workspace) {
    const { absolute } = await locateWritable(path, workspace, false);
    if ((await lstat(absolute)).isDirectory()) throw new ToolError('That is a folder. Delete its files one by one.');
    await unlink(absolute);
    return `Deleted ${path}.`;
  },
});

export const move = defineTool({
  name: 'move',
  description: 'Moves or renames a file, a symbolic link or a folder. Nothing may be at the new path yet.',
  input: z.strictObject({ from: PATH, to: PATH }),
  edits: true,
  async run({ from, to }, workspace) {
    const source = await locateWritable(from, workspace, false);
    const target = await locateWritable(to, workspace, false);
    const isFolder = (await lstat(source.absolute)).isDirectory();
    if (await lstat(target.absolute).catch(() => null)) throw new ToolError(`${to} exists. Delete it first.`);
    if (isWithin(target.absolute, source.absolute)) throw new ToolError('Nothing can be moved into itself.');
    for (const inner of isFolder ? await filesUnder(source.relative, workspace) : []) {
      assertWritable(inner, workspace);
      assertWritable(target.relative + inner.slice(source.relative.length), workspace);
    }
    await mkdir(dirname(target.absolute), { recursive: true });
    await rename(source.absolute, target.absolute);
    return `Moved ${from} to ${to}.`;
  },
});
