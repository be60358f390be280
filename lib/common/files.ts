import { readFileSync } from 'node:fs';
import { codeOf } from './errors.js';

/** Empty for a file that is not there. */
export function readText(path: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch (error) {
    if (codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR') return '';
    throw error;
  }
}
