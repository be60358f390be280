import { isUtf8 } from 'node:buffer';
import { createTwoFilesPatch } from 'diff';
import type { Rubric } from '../types/rubric.js';

/** A unified diff of the rubric's own text, then of each file that belongs to it. */
export function diffRubrics(before: Rubric, after: Rubric): string {
  const names = [...new Set([...Object.keys(before.files), ...Object.keys(after.files)])].toSorted();
  const contentOf = (rubric: Rubric, name: string): Buffer => Buffer.from(rubric.files[name] ?? '', 'base64');
  return [
    patchOf('rubric', Buffer.from(before.source), Buffer.from(after.source)),
    ...names.map((name) => patchOf(name, contentOf(before, name), contentOf(after, name))),
  ].join('');
}

function patchOf(name: string, before: Buffer, after: Buffer): string {
  if (before.equals(after)) return '';
  const isText = [before, after].every((content) => isUtf8(content) && !content.includes(0));
  const options = { context: 3, timeout: 2000 };
  const patch =
    isText &&
    createTwoFilesPatch(`a/${name}`, `b/${name}`, before.toString(), after.toString(), undefined, undefined, options);
  return patch
    ? patch.replace(/^=+\n/, '')
    : `--- a/${name}\n+++ b/${name}\nThe content differs, and is binary or too changed to show.\n`;
}
