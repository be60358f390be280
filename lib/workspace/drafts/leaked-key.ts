import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { LRUCache } from 'lru-cache';
import { hasUnreadableName } from '../../common/paths.js';
import { isPlainWord, type Secret, secretsIn } from '../commands/secrets.js';
import { type Changes, contentOf } from '../draft.js';
import { type Base, textInBase } from '../git/base.js';

/** What a checkpoint holds in place of a file with a key in it. The gate drops such a file, and says so. */
export const KEY_WITHHELD = Buffer.from("This file held one of the worker's keys, so Countersign did not keep it.\n");

/** A variable whose value a draft brings into a file. */
export function leakedKey(base: Base, changes: Changes, env: NodeJS.ProcessEnv): { name: string; path: string } | null {
  for (const { path, file } of changes.files) {
    const inName = file && !base.files.has(path) ? keyIn(base, path, Buffer.from(path), env) : null;
    if (inName) return { name: inName, path: "a file's name" };
    const name = file && keyIn(base, path, contentOf(changes, file.blob), env);
    if (name) return { name, path };
  }
  return null;
}

/** The name of a variable whose value `content` would bring into the file at `path`. */
export function keyIn(base: Base, path: string, content: Uint8Array, env: NodeJS.ProcessEnv): string | null {
  const key = newKeyIn(content, () => textInBase(base, path), env);
  return key ?? secretWordsIn(content, env).find(({ value }) => !standsInBase(base, value))?.name ?? null;
}

/**
 * The name of a variable whose value is in `content`. One that the file held before, such as a publishable key, is no
 * leak. Plain words are left to `secretWordsIn`.
 */
export function newKeyIn(content: Uint8Array, before: () => string, env: NodeJS.ProcessEnv): string | null {
  return (
    secretsHeldBy(content, env).find(({ value }) => !isPlainWord(value) && !before().includes(value))?.name ?? null
  );
}

/** The secrets in `content` that are plain words. Each is a leak only if the base has that word nowhere. */
export function secretWordsIn(content: Uint8Array, env: NodeJS.ProcessEnv): Secret[] {
  return secretsHeldBy(content, env).filter(({ value }) => isPlainWord(value));
}

function secretsHeldBy(content: Uint8Array, env: NodeJS.ProcessEnv): Secret[] {
  const bytes = Buffer.from(content.buffer, content.byteOffset, content.length);
  return secretsIn(env).filter(({ value }) => bytes.includes(value));
}

/** Every checkpoint asks again, and one answer may take reading the whole base. */
const wordsInBases = new LRUCache<string, boolean>({ max: 1000 });

/** Whether the name or the content of any file of the base has this word, in lower case, in capitals or capitalised. */
export function standsInBase({ key, files, template }: Base, word: string): boolean {
  const known = wordsInBases.get(`${key} ${word}`);
  if (known !== undefined) return known;
  const [lower, upper] = [word.toLowerCase(), word.toUpperCase()];
  const spellings = [lower, upper, upper.slice(0, 1) + lower.slice(1)];
  const isIn = (text: string | Buffer): boolean => spellings.some((spelling) => text.includes(spelling));
  const readable = [...files].filter(([path, { mode }]) => mode.startsWith('100') && !hasUnreadableName(path));
  const stands =
    [...files.keys()].some(isIn) || readable.some(([path]) => isIn(readFileSync(join(template.dir, 'work', path))));
  wordsInBases.set(`${key} ${word}`, stands);
  return stands;
}
