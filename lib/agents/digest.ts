import { createHash } from 'node:crypto';

/** Names JSON values without giving them away. */
export function digest(...values: unknown[]): string {
  return createHash('sha256').update(JSON.stringify(values)).digest('hex').slice(0, 32);
}
