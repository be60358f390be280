import type { RubricEdit } from '../../client/api.js';
import { short } from '../../lib/common/text.js';
import type { Line, Style } from '../terminal.js';

const STYLES: Record<string, Style> = { '+': 'green', '-': 'red', '@': 'cyan', d: 'bold' };

export function diffLines(patch: string): Line[] {
  return patch
    .replace(/\n$/, '')
    .split('\n')
    .map((line) => {
      const style = STYLES[line.charAt(0)];
      return style ? [[style, line]] : line;
    });
}

export function editLines({ version, problem, diff, loosens, locksOut }: RubricEdit): Line[] {
  if (problem) return [[['red', 'The file cannot be approved as it is:']], problem];
  const verdict: Line[] =
    loosens.length > 0
      ? [[['yellow', 'What loosens the bar, or may:']], ...loosens.map((text) => `  - ${text}`)]
      : ['Nothing was found in it that lowers the bar.'];
  const warnings = locksOut.map((text): Line => [['yellow', `If it is approved: ${text}`]]);
  return [
    [['bold', `Version ${short(version)} waits for an owner.`]],
    '',
    ...diffLines(diff),
    '',
    ...verdict,
    ...warnings,
  ];
}
