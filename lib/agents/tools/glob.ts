import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { runInNewContext } from 'node:vm';
import picomatch from 'picomatch';
import * as z from 'zod';
import { page, SKIP } from './page.js';
import { defineTool, ToolError, type Workspace } from './tool.js';

const MATCH_TIMEOUT_MS = 1000;

export const glob = defineTool({
  name: 'glob',
  description: 'Lists the files whose paths match a glob, in alphabetical order.',
  input: z.strictObject({
    pattern: z
      .string()
      .min(1)
      .max(500)
      .describe('From the root of the workspace, as in "src/**/*.ts". "**" lists all.'),
    offset: SKIP,
  }),
  async run({ pattern, offset }, workspace) {
    const files = await filesUnder('', workspace);
    const match = (): string[] => {
      const matches = picomatch(pattern, { dot: true });
      return files.filter((file) => matches(file));
    };
    try {
      // A glob becomes a regular expression, which can backtrack for ever. Only the VM's timeout can interrupt one.
      return page((runInNewContext('match()', { match }, { timeout: MATCH_TIMEOUT_MS }) as string[]).sort(), offset);
    } catch {
      throw new ToolError('That pattern is too complex. Use a simpler one.');
    }
  },
});

/** Links are listed, and never followed. */
async function filesUnder(folder: string, workspace: Workspace): Promise<string[]> {
  workspace.signal.throwIfAborted();
  const found: string[][] = [];
  for (const entry of await readdir(join(workspace.root, folder), { withFileTypes: true })) {
    if (entry.name.toLowerCase() === '.git') continue;
    const path = join(folder, entry.name);
    found.push(entry.isDirectory() ? await filesUnder(path, workspace) : [path]);
  }
  return found.flat();
}
