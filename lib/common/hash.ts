import { createHash } from 'node:crypto';

export function sha256(text: string): string {
  return createHash('sha256').update(text).digest('hex');
}

/** A short hash of JSON values, which is safe to store even if they are secret. */
export function hashOf(...values: unknown[]): string {
  return sha256(JSON.stringify(values)).slice(0, 32);
}
