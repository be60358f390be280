import type { Loop } from '../../client/index.js';
import { firstLine, printable, short } from '../../lib/common/text.js';
import { isLockfile } from '../../lib/judging/paths/names.js';
import { seconds } from '../chaos/report.js';
import type { OwnerAct } from './replay.js';

// How each commit fared, and the totals.

/** `unjudged` is a base on which no check ran, as when the set-up fails there. */
type BaseState = 'green' | 'red' | 'unjudged';

export type Outcome =
  /** `lockfiles` are those that `setup` wrote again, and so differ from the real commit's. */
  | { kind: 'whole'; lockfiles: string[] }
  /** Approved, although the delivered tree is not the real commit's. */
  | { kind: 'part'; lockfiles: string[]; differing: string[] }
  | { kind: 'not-approved'; status: string; reason: string | null; detail: string | null; findings: string[] };

/** How one commit fared. */
export interface Result {
  commit: string;
  title: string;
  base: BaseState;
  acts: OwnerAct[];
  /** Whether it stopped to ask before any check had run. */
  asksFirst?: boolean;
  outcome: Outcome;
  dropped: string[];
  retired: string[];
  durationMs: number;
}

const FINDINGS_KEPT = 3;

export function baseStateOf({ base }: Loop): BaseState {
  if (base.gate === null) return 'unjudged';
  return base.gate === 'passed' ? 'green' : 'red';
}

/** Takes the paths in which the delivered commit differs from the real one, and those in which it differs from the base. */
export function approvedOutcome(fromReal: string[], fromBase: string[]): Outcome {
  // A lockfile that is still the base's was not written again: its change was lost.
  const lockfiles = fromReal.filter((path) => isLockfile(path) && fromBase.includes(path));
  const differing = fromReal.filter((path) => !lockfiles.includes(path));
  return differing.length === 0 ? { kind: 'whole', lockfiles } : { kind: 'part', lockfiles, differing };
}

export function unapprovedOutcome({ status, reason, detail, rounds, acts }: Loop): Outcome {
  const refusals = acts.filter(({ accepted }) => !accepted).map((act) => `${act.kind}: ${act.reason ?? 'no answer'}`);
  const blocking = (rounds.at(-1)?.findings ?? []).filter((finding) => finding.blocking).map(({ text }) => text);
  const findings = [...refusals, ...blocking].slice(0, FINDINGS_KEPT);
  return { kind: 'not-approved', status, reason, detail, findings };
}

const TARGET_PERCENT = 95;

interface Totals {
  commits: number;
  bases: { green: number; red: number; unjudged: number };
  /** Of the commits with a green base, those approved whole, by what it took of the owner. */
  whole: { all: number; alone: number; afterAllow: number; afterShip: number; afterBoth: number };
  /** `whole.all` as a share of the green bases. Null where there is none. */
  percent: number | null;
  /** On any base, since an approval in part is always a wrong result. */
  inPart: number;
  askedFirst: number;
  withNewLockfile: number;
  durationMs: number;
  met: boolean;
}

export function tally(results: Result[]): Totals {
  const withBase = (state: Result['base']): Result[] => results.filter(({ base }) => base === state);
  const green = withBase('green');
  const whole = green.filter(({ outcome }) => outcome.kind === 'whole');
  const after = (...acts: OwnerAct[]): number => whole.filter((result) => result.acts.join() === acts.join()).length;
  const percent = green.length === 0 ? null : (100 * whole.length) / green.length;
  const inPart = results.filter(({ outcome }) => outcome.kind === 'part').length;
  return {
    commits: results.length,
    bases: { green: green.length, red: withBase('red').length, unjudged: withBase('unjudged').length },
    whole: {
      all: whole.length,
      alone: after(),
      afterAllow: after('allow'),
      afterShip: after('ship'),
      afterBoth: after('allow', 'ship'),
    },
    percent,
    inPart,
    askedFirst: results.filter(({ asksFirst }) => asksFirst).length,
    withNewLockfile: results.filter(({ outcome }) => outcome.kind === 'whole' && outcome.lockfiles.length > 0).length,
    durationMs: results.reduce((sum, { durationMs }) => sum + durationMs, 0),
    // A run with no green base has shown nothing.
    met: inPart === 0 && percent !== null && percent >= TARGET_PERCENT,
  };
}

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
    ['Asked before any check', totals.askedFirst],
    ['Whole, with a lockfile written again', totals.withNewLockfile],
    ['Approved in part', totals.inPart],
    ['Time', seconds(totals.durationMs)],
    [`${TARGET_PERCENT}% whole, and none in part`, totals.met ? 'met' : 'MISSED'],
  ];
  return lines.map(([name, value]) => `${name.padEnd(38)}${value}`).join('\n');
}
