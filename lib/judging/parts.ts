import { LIMITS } from '../common/limits.js';
import type { ReadableDiff } from '../workspace/git/diff.js';

/** A stretch of a diff or a document that fits one prompt. */
export interface WorkPart {
  start: number;
  end: number;
  /** The files that it shows, wholly or in part. */
  paths: string[];
}

/** Cuts the work into parts that cover all of it. A file is cut only if no part could hold it whole. */
export function partsOf(
  { text, files }: Pick<ReadableDiff, 'text' | 'files'>,
  room: number = LIMITS.diffChars,
): WorkPart[] {
  let part: WorkPart = { start: 0, end: 0, paths: [] };
  const parts = [part];
  const startNext = (): void => void parts.push((part = { start: part.end, end: part.end, paths: [] }));
  for (const { path, chars } of files) {
    const fileEnd = part.end + chars;
    const left = part.start + room - part.end;
    if (chars > left && (chars <= room || left < room / 2)) startNext();
    while (fileEnd - part.start > room) {
      part.paths.push(path);
      part.end = cutPoint(text, part.end, part.start + room);
      startNext();
    }
    part.paths.push(path);
    part.end = fileEnd;
  }
  return parts;
}

/** Cuts at the end of a line, unless that would waste more than half of the room. */
export function cutPoint(text: string, from: number, to: number): number {
  if (text.length <= to) return text.length;
  const lineEnd = from + text.slice(from, to).lastIndexOf('\n') + 1;
  if (lineEnd > (from + to) / 2) return lineEnd;
  return /[\uD800-\uDBFF]/.test(text.charAt(to - 1)) ? to - 1 : to;
}
