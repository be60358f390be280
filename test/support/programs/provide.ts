import { existsSync, mkdirSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { messageOf } from '../../../lib/common/errors.js';
import { cacheFolder } from '../../../lib/common/user-folders.js';
import { onPath } from '../../../stack/install.js';
import { findWorking, type Program, type ProgramName, PROGRAMS } from './list.js';
import { sourcesOf } from './sources.js';

/** Null for one that cannot be had. */
export type Provided = Record<ProgramName, string | null>;

/** Finds or fetches each program, and puts those that it has fetched on PATH. */
export async function providePrograms(): Promise<Provided> {
  const provided = {} as Provided;
  for (const [name, program] of Object.entries(PROGRAMS))
    provided[name as ProgramName] =
      findWorking(program, 'isApart' in program ? '' : (process.env.PATH ?? '')) ?? (await fetchProgram(name, program));
  return provided;
}

async function fetchProgram(name: string, program: Program): Promise<string | null> {
  const folder = join(cacheFolder(process.env), 'for-tests', name);
  // Last, unless it has to hide one that does not work: Gitea's folder, for one, has a git of its own.
  const hasBrokenTwin = program.names.some((one) => onPath(one, process.env).length > 0);
  const bin = join(folder, 'bin');
  const withOthers = hasBrokenTwin ? `${bin}:${process.env.PATH}` : `${process.env.PATH}:${bin}`;
  const PATH = program.isApart ? bin : withOthers;
  let found = existsSync(folder) ? findWorking(program, PATH) : null;
  for (const source of sourcesOf(program)) {
    if (found) break;
    console.error(`The tests need ${name}. Fetching it from ${source.name}.`);
    rmSync(folder, { recursive: true, force: true });
    mkdirSync(dirname(folder), { recursive: true });
    await source
      .install(folder)
      .catch((error) => console.error(`  That failed: ${messageOf(error).trim().split('\n').at(-1)}`));
    found = findWorking(program, PATH);
  }
  if (found?.startsWith(folder) && !program.isApart) process.env.PATH = PATH;
  return found;
}
