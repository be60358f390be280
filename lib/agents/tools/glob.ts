import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { runInNewContext } from 'node:vm';
import picomatch from 'picomatch';
import * as z from 'zod';
import { OFFSET, page } from './page.js';
import { defineTool, type ToolContext, ToolError } from './tool.js';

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
