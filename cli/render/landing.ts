import type { PrunedBranches } from '../../client/prune-branches.js';
import { groupedBy } from '../../lib/common/lists.js';
import { firstLine, plural, short } from '../../lib/common/text.js';
import {
  isOffTarget,
  passedTitleOf,
  type Landing,
  type LandingEntry,
  nextCommandsOf,
  whereText,
} from '../../lib/views/landing.js';
import { describeStatus } from '../../workflows/loop/status.js';
import type { Line, Style } from '../terminal.js';
import { section } from './loop.js';
import { columns } from './table.js';

function styleOf(landing: Landing): Style {
  const { status, left } = landing;
  if (status === 'done') return left.length > 0 || isOffTarget(landing) ? 'yellow' : 'green';
  return status === 'running' ? 'cyan' : 'red';
}

function headingOf(landing: Landing): Line {
  const { id, status, onto, tip, landed, left, results, gateRuns } = landing;
  if (results.length === 0) return [['green', `There is nothing to land on ${onto}.`]];
  const lacking = isOffTarget(landing) ? `, not on ${onto}` : '';
  return [
    ['bold', `${id} `],
    [styleOf(landing), `${status}: ${landed.length} landed, ${left.length} left out${lacking}`],
    ['dim', ` (onto ${onto} at ${short(tip)}, ${plural(gateRuns, 'gate run')})`],
  ];
}

function entryLines(entries: LandingEntry[]): Line[] {
  const rows = columns(entries.map(({ id, title }) => [id, firstLine(title, 60)]));
  return entries.flatMap(({ state, landed, reason, repair }, i): Line[] => {
    const [id = '', title = ''] = rows[i] ?? [];
    const ofRepair =
      repair &&
      (state === 'landed' ? `Repaired by ${repair.id}.` : `Its repair ${repair.id} is ${describeStatus(repair)}.`);
    const notes = [reason, ofRepair, state === 'left' && landed && 'It has landed since.'];
    return [[`  ${id}`, ['dim', title]], ...notes.flatMap((note) => (note ? `    ${note}` : []))];
  });
}

export function branchLines({ branches, kept }: PrunedBranches): Line[] {
  const bySource = (title: string, all: { source: string; text: string }[]): Line[] =>
    [...groupedBy(all, ({ source }) => source)].flatMap(([source, some]) =>
      section(
        `${title} in ${source}`,
        some.map(({ text }) => `  ${text}`),
      ),
    );
  return [
    ...(branches.length === 0 ? ['No branch was deleted.'] : []),
    ...bySource(
      'Deleted',
      branches.map(({ source, branch, commit }) => ({ source, text: `${branch} (was ${short(commit)})` })),
    ),
    ...bySource(
      'Kept',
      kept.map(({ source, branch, reason }) => ({ source, text: `${branch}: ${reason}` })),
    ),
  ];
}

export function landingLines(landing: Landing): Line[] {
  const { detail, source, createdAt, results, warnings } = landing;
  const that = (state: LandingEntry['state']): Line[] => entryLines(results.filter((one) => one.state === state));
  const begun = new Date(createdAt).toLocaleString('sv', { dateStyle: 'short', timeStyle: 'short' });
  const sentences = [detail, whereText(landing)?.replaceAll('`', '')].flatMap((text) => (text ? `  ${text}` : []));
  return [
    headingOf(landing),
    ...sentences,
    ...(results.length > 0 ? [[['dim', `  In ${source}, begun ${begun}.`]] satisfies Line] : []),
    ...section(passedTitleOf(landing), that('landed')),
    ...section('To come', that('queued')),
    ...section('Left out', that('left')),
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
