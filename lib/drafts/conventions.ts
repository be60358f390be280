import { readlinkSync } from 'node:fs';
import { join, posix } from 'node:path';
import { type Base, textInBase } from '../git/base.js';

const NAMES = ['AGENTS.md', 'CLAUDE.md'];
/** Many a CLAUDE.md only points to AGENTS.md, and is then left out. */
const POINTER = /^@(\.\/)?AGENTS\.md$/;

/**
 * What the base tells agents about the project, at its root and in the folder of the work.
 * A draft cannot change it.
 */
export function conventionsOf(base: Base, dir: string): { path: string; text: string }[] {
  const paths = ['', dir].flatMap((folder) => NAMES.map((name) => posix.join(folder, name)));
  const all = paths.map((path) => ({ path, text: textInBase(base, targetOf(base, path)).trim() }));
  const isFirstWith = (text: string, index: number): boolean => all.findIndex((one) => one.text === text) === index;
  return all.filter(({ text }, index) => text !== '' && !POINTER.test(text) && isFirstWith(text, index));
}

/** A link counts only where it leads to another file of the base. */
function targetOf({ files, template }: Base, path: string): string {
  if (files.get(path)?.mode !== '120000') return path;
  return posix.join(path, '..', readlinkSync(join(template.dir, 'work', path)));
}
