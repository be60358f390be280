import { createHash } from 'node:crypto';

/** A number from 0 up to 1 that depends on its arguments alone, and so not on the order in which things happen. */
export function chance(seed: number, ...about: (string | number)[]): number {
  const key = [seed, ...about].join('/');
  const digest = createHash('sha256').update(key).digest();
  return digest.readUInt32BE() / 2 ** 32;
}
