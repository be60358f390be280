import { randomBytes } from 'node:crypto';
import { firstLine } from '../lib/common/text.js';

/** A few words of the task, and an ending that comes from `inputHash` or, with none, by chance. */
export function loopIdOf(task: string, inputHash: string | null): string {
  const ending = inputHash?.slice(0, 8) ?? randomBytes(4).readUInt32BE().toString(36).padStart(6, '0').slice(-6);
  return `${slugOf(task)}-${ending}`;
}

function slugOf(task: string): string {
  const words =
    firstLine(task)
      .normalize('NFKD')
      .replace(/\p{M}/gu, '')
      .toLowerCase()
      .match(/[a-z\d]+/g) ?? [];
  const telling = words.filter((word) => !['a', 'an', 'the', 'to', 'of', 'in', 'so', 'that'].includes(word));
  return telling.slice(0, 3).join('-').slice(0, 32).replace(/-$/, '') || 'loop';
}
