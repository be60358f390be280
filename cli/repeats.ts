import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { caveatsOfRubric } from '../client/caveats.js';
import { sha256 } from '../lib/common/hash.js';
import type { Loop } from '../lib/views/loop.js';
import { showsCaveats } from './render/loop.js';
import type { Terminal } from './terminal.js';

/** A loop without what its user has been told before: the Temporal UI's address, and its rubric's caveats. `status` has all. */
export async function withoutRepeats(terminal: Terminal, loop: Loop): Promise<Loop> {
  if (terminal.json) return loop;
  const connection = await terminal.connection();
  const folder = join(connection.disk.home, 'told');
  const isNews = (...about: string[]): Promise<boolean> =>
    mkdir(folder, { recursive: true })
      .then(() => writeFile(join(folder, sha256(about.join('\n'))), '', { flag: 'wx' }))
      .then(
        () => true,
        (error: NodeJS.ErrnoException) => error.code !== 'EEXIST',
      );
  const told = new Set<string>();
  for (const caveat of showsCaveats(loop) ? await caveatsOfRubric(connection, loop) : [])
    if (!(await isNews(loop.source, loop.rubric.version, caveat))) told.add(caveat);
  const url = loop.url !== null && (await isNews(new URL(loop.url).origin)) ? loop.url : null;
  return { ...loop, url, notCovered: loop.notCovered.filter((caveat) => !told.has(caveat)) };
}
