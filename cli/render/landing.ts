import { plural, short } from '../../lib/common/text.js';
import { type Landing, nextCommandsOf } from '../../lib/views/landing.js';
import type { Line, Style } from '../terminal.js';
import { section } from './loop.js';

function styleOf({ status, left }: Landing): Style {
  if (status === 'done') return left.length > 0 ? 'yellow' : 'green';
  return status === 'running' ? 'cyan' : 'red';
}

export function landingLines(landing: Landing): Line[] {
  const { id, status, detail, onto, tip, branch, commit, landed, left, repairs, updated, gateRuns, warnings } = landing;
  const repairOf = (loop: string): string =>
    repairs
      .filter((one) => one.id === loop)
      .map(({ by }) => ` (repaired by ${by})`)
      .join('');
  return [
    [
      ['bold', `${id} `],
      [styleOf(landing), `${status}: ${landed.length} landed, ${left.length} left out`],
      ['dim', ` (onto ${onto} at ${short(tip)}, ${plural(gateRuns, 'gate run')})`],
    ],
    ...(detail ? [`  ${detail}`] : []),
    ...(commit
      ? [`  The result is commit ${short(commit)} on the branch ${branch}${updated ? `, and on ${onto}` : ''}.`]
      : []),
    ...section(
      'Landed',
      landed.map((loop) => `  ${loop}${repairOf(loop)}`),
    ),
    ...section(
      'Left out',
      left.map((one) => `  ${one.id}: ${one.reason}`),
    ),
    ...section(
      'Warnings',
      warnings.map((text) => [['yellow', `  ${text}`]]),
    ),
    ...section(
      'Next',
      nextCommandsOf(landing).map((command) => [['cyan', `  ${command}`]]),
    ),
  ];
}
