import { createHash } from 'node:crypto';

/** A hash of JSON values, which is safe to store even if they are secret. */
export function digest(...values: unknown[]): string {
  return createHash('sha256').update(JSON.stringify(values)).digest('hex').slice(0, 32);
}
