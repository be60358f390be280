import { secretsIn } from '../commands/secrets.js';
import { type Base, textInBase } from '../git/base.js';
import { type Changes, contentOf } from '../types/draft.js';

/** What a checkpoint holds in place of a file with a key in it. The gate drops such a file aloud. */
export const KEY_WITHHELD = Buffer.from("This file held one of the worker's keys, so Countersign did not keep it.\n");

/** A variable whose value a draft brings into a file. */
export function leakedKey(base: Base, changes: Changes, env: NodeJS.ProcessEnv): { name: string; path: string } | null {
  for (const { path, file } of changes.files) {
    const inName = file && !base.files.has(path) ? newKeyIn(Buffer.from(path), () => '', env) : null;
    if (inName) return { name: inName, path: "a file's name" };
    const name = file && keyIn(base, path, contentOf(changes, file.blob), env);
    if (name) return { name, path };
  }
  return null;
}

export function keyIn(base: Base, path: string, content: Uint8Array, env: NodeJS.ProcessEnv): string | null {
  return newKeyIn(content, () => textInBase(base, path), env);
}

/** The name of a variable whose value is in `content`. One that the file held before, such as a publishable key, is no leak. */
export function newKeyIn(content: Uint8Array, before: () => string, env: NodeJS.ProcessEnv): string | null {
  const bytes = Buffer.from(content.buffer, content.byteOffset, content.length);
  const isNew = (value: string): boolean => bytes.includes(value) && !before().includes(value);
  return secretsIn(env).find(({ value }) => isNew(value))?.name ?? null;
}
