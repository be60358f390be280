import * as z from 'zod';
import { rowsThatFit } from './tool.js';

const ROWS = 300;

export const OFFSET = z.number().min(0).transform(Math.floor).default(0).describe('How many results to skip.');

/** One page of a search's results, and how to get the next. */
export function page(rows: string[], offset: number): string {
  if (rows.length === 0) return 'Nothing matches.';
  if (offset >= rows.length) return `There are only ${rows.length} results.`;
  const shown = rowsThatFit(rows.slice(offset, offset + ROWS));
  const end = offset + shown.length;
  if (end < rows.length) shown.push(`[Results ${offset + 1}-${end} of ${rows.length}. Go on with offset ${end}.]`);
  return shown.join('\n');
}
