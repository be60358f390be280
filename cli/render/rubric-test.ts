import { firstLine } from '../../lib/common/text.js';
import { headlineOf, type Rate, type RubricTest, type TestedCase } from '../../lib/views/rubric-test.js';
import { formatUsd } from '../../lib/views/wording.js';
import type { Line } from '../terminal.js';
import { section } from './loop.js';

const FINDINGS_SHOWN = 3;

export function testLines(result: RubricTest): Line[] {
  const { cases, rates, costUsd, stopped, unjudged, source } = result;
  const isPast = source === 'ledger';
  const listed = (title: string, keep: (one: TestedCase) => boolean): Line[] =>
    section(title, cases.filter(keep).flatMap(caseLines));
  return [
    ...listed(
      isPast ? 'Failed then, and pass now' : 'Missed',
      ({ expect, got }) => expect === 'fail' && got === 'pass',
    ),
    ...listed(
      isPast ? 'Passed then, and fail now' : 'Refused',
      ({ expect, got }) => expect === 'pass' && got === 'fail',
    ),
    ...listed('Could not be judged', ({ got, error }) => got === null && error !== null),
    '',
    [['bold', headlineOf(result)]],
    ...rateLines(isPast ? 'Now pass' : 'Missed', rates.missed, isPast ? 'that failed' : 'that should fail'),
    ...rateLines(isPast ? 'Now fail' : 'Refused', rates.refused, isPast ? 'that passed' : 'that should pass'),
    ...rateLines('Flipped', rates.flipped, 'between repeats'),
    ...failedByLines(cases),
    ...(unjudged > 0 ? [`  Not judged: ${unjudged}`] : []),
    `  Spend: ${formatUsd(costUsd)}`,
    ...(stopped === null ? [] : ['', `It stopped early. ${stopped} Run the same command again to go on.`]),
  ];
}

function rateLines(name: string, { count, of, low, high }: Rate, among: string): Line[] {
  const percent = (share: number): string => `${Math.round(share * 100)}%`;
  return of === 0 ? [] : [`  ${name}: ${count} of ${of} ${among} (95% interval: ${percent(low)} to ${percent(high)})`];
}

function failedByLines(cases: TestedCase[]): Line[] {
  const judges = cases.flatMap(({ got, failedBy }) => (got === 'fail' && failedBy ? [failedBy] : []));
  const counts = [...new Set(judges)].map((judge) => `the ${judge} ${judges.filter((one) => one === judge).length}`);
  return counts.length > 0 ? [`  Failed by: ${counts.join(', ')}`] : [];
}

function caseLines({ name, got, results, findings, error }: TestedCase): Line[] {
  const why = got === null ? [error ?? ''] : got === 'fail' ? findings.slice(0, FINDINGS_SHOWN) : [];
  return [
    `  ${name}${results.length > 1 ? ` (${results.join(', ')})` : ''}`,
    ...why.map((text): Line => [['dim', `    ${firstLine(text.replaceAll('\n', ' '), 500)}`]]),
  ];
}
