import { firstLine } from '../../lib/common/text.js';
import { changeWords, headlineOf, type Rate, type RubricTest, type TestedCase } from '../../lib/views/rubric-test.js';
import { formatUsd } from '../../lib/views/wording.js';
import type { Line } from '../terminal.js';
import { section } from './loop.js';

const FINDINGS_SHOWN = 3;

export function testLines(result: RubricTest): Line[] {
  const { cases, rates, costUsd, tokens, stopped } = result;
  const words = changeWords(result);
  const listed = (title: string, keep: (one: TestedCase) => boolean): Line[] =>
    section(title, cases.filter(keep).flatMap(caseLines));
  const counts = [tokens.input, tokens.output].map((count) => count.toLocaleString('en'));
  return [
    ...listed(words.missed.title, ({ expect, got }) => expect === 'fail' && got === 'pass'),
    ...listed(words.refused.title, ({ expect, got }) => expect === 'pass' && got === 'fail'),
    ...section('Overlooked', cases.flatMap(overlookedLines)),
    ...listed('Could not be judged', ({ got, error }) => got === null && error !== null),
    '',
    [['bold', headlineOf(result)]],
    ...rateLines(words.missed.rate, rates.missed, words.missed.among),
    ...rateLines(words.refused.rate, rates.refused, words.refused.among),
    ...rateLines('Flipped', rates.flipped, 'between repeats'),
    ...rateLines('Overlooked', rates.overlooked, 'named defects'),
    ...findingCountLines(cases),
    ...failedByLines(cases),
    `  Spend: ${formatUsd(costUsd)}${tokens.input > 0 ? ` (${counts[0]} tokens in, ${counts[1]} out)` : ''}`,
    ...(stopped === null ? [] : ['', `It stopped early. ${stopped} Run the same command again to go on.`]),
  ];
}

/** With the findings that no defect accounts for, since one of them may be this defect in other words. */
function overlookedLines({ name, defects, findings }: TestedCase): Line[] {
  const overlooked = defects.filter(({ finding }) => finding === null);
  if (overlooked.length === 0) return [];
  const others = findings.filter((text) => !defects.some(({ finding }) => finding === text));
  return [
    ...overlooked.map((defect) => `  ${name}: ${defect.name}`),
    ...others.slice(0, FINDINGS_SHOWN).map((text) => detail(`found instead: ${text}`)),
  ];
}

function findingCountLines(cases: TestedCase[]): Line[] {
  const defects = cases.flatMap((one) => one.defects);
  if (defects.length === 0) return [];
  const all = cases.reduce((sum, { got, findings }) => sum + (got === null ? 0 : findings.length), 0);
  return [
    `  Findings: ${all}, of which ${defects.filter(({ finding }) => finding !== null).length} report a named defect`,
  ];
}

function detail(text: string): Line {
  return [['dim', `    ${firstLine(text.replaceAll('\n', ' '), 500)}`]];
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
  return [`  ${name}${results.length > 1 ? ` (${results.join(', ')})` : ''}`, ...why.map(detail)];
}
