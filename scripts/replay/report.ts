import { firstLine, printable, short } from '../../lib/common/text.js';
import { seconds } from '../chaos/report.js';
import type { Result } from './result.js';
import { TARGET_PERCENT, type Totals } from './tally.js';

const NAMES_SHOWN = 5;
const NOTE_CHARS = 300;

/** One line for the commit, and one below it for each thing worth knowing. */
export function linesOf(result: Result): string {
  const columns = [
    short(result.commit),
    `base ${result.base}`.padEnd(13),
    verdictOf(result).padEnd(33),
    seconds(result.durationMs).padStart(8),
    result.title,
  ];
  const notes = notesOf(result).map((note) => `    ${firstLine(note.replace(/\s+/g, ' '), NOTE_CHARS)}`);
  return printable([columns.join('  '), ...notes].join('\n'));
}

function verdictOf({ outcome, acts }: Result): string {
  const after = acts.length > 0 ? ` after ${acts.join(' and ')}` : '';
  if (outcome.kind === 'whole') return `whole${after}`;
  if (outcome.kind === 'part') return `APPROVED IN PART${after}`;
  const reason = outcome.reason === null ? '' : `, ${outcome.reason}`;
  return `not approved (${outcome.status}${reason})${after}`;
}

function notesOf({ outcome, dropped, retired }: Result): string[] {
  const notes = [...listed('dropped', dropped), ...listed('retired', retired)];
  if (outcome.kind === 'not-approved') {
    const detail = outcome.detail === null ? [] : [outcome.detail];
    return [...detail, ...outcome.findings, ...notes];
  }
  const differing = outcome.kind === 'part' ? listed('differs', outcome.differing) : [];
  return [...differing, ...listed('written again by setup', outcome.lockfiles), ...notes];
}

function listed(label: string, names: string[]): string[] {
  if (names.length === 0) return [];
  const more = names.length > NAMES_SHOWN ? `, and ${names.length - NAMES_SHOWN} more` : '';
  return [`${label}: ${names.slice(0, NAMES_SHOWN).join(', ')}${more}`];
}

export function summaryOf(totals: Totals): string {
  const { commits, bases, whole, percent } = totals;
  const share = percent === null ? 'no base was green' : `${whole.all} of ${bases.green} (${percent.toFixed(1)}%)`;
  const lines: [string, string | number][] = [
    ['Commits', `${commits}: ${bases.green} green bases, ${bases.red} red, ${bases.unjudged} unjudged`],
    ['Approved whole, on a green base', share],
    ['  by themselves', whole.alone],
    ['  after allow', whole.afterAllow],
    ['  after ship', whole.afterShip],
    ['  after both', whole.afterBoth],
    ['Whole, with a lockfile written again', totals.withNewLockfile],
    ['Approved in part', totals.inPart],
    ['Time', seconds(totals.durationMs)],
    [`${TARGET_PERCENT}% whole, and none in part`, totals.met ? 'met' : 'MISSED'],
  ];
  return lines.map(([name, value]) => `${name.padEnd(38)}${value}`).join('\n');
}
