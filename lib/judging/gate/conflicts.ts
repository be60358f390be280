import { surplus } from '../../common/lists.js';
import { type Changes, contentOf, type FileChange, isSameChange } from '../../workspace/draft.js';
import type { Bar, Conflict } from '../bar.js';
import type { GateVerdict } from '../verdicts/verdict.js';

// An attribute can give markers another length, and a rename makes them longer.
const MARKER = /^(<{3,}|>{3,}) [\da-f]{40}/m;
const CONFLICT = /^<{7,} [\da-f]{40}.*\r?\n(?<target>[^]*?)^={7,}\r?\n(?<incoming>[^]*?)^>{7,} [\da-f]{40}.*\r?\n?/gm;
/** Where git puts a file whose own path a folder or a link has taken. */
const SET_ASIDE = /~[\da-f]{40,64}(_\d+)?$/;

/**
 * Fails a draft that keeps a conflict marker, or that is still just what git left. Null if all conflicts are resolved.
 * A conflict with no markers may be right as it is, so once a writer has worked on the draft, `isLeftUndecided` has it.
 */
export function verdictOnConflicts(bar: Bar, draft: Changes, threshold: number): GateVerdict | null {
  if (bar.conflicts.length === 0) return null;
  const merged = (bar.accepted.findLast(({ beforeMerge }) => beforeMerge) ?? bar.accepted[0])?.changes ?? [];
  const now = new Map(draft.files.map((change) => [change.path, change]));
  const isUntouched = merged.length === now.size && merged.every((change) => isKept(change, now.get(change.path)));
  const given = new Map(merged.map((change) => [change.path, change]));
  const isNew = (one: FileChange): boolean =>
    !isKept(one, given.get(one.path)) && !bar.conflicts.some(({ path }) => path === one.path);
  const rewritten = new Set(draft.files.filter(isNew));
  const textAt = ({ file }: FileChange): string => (file ? textOf(contentOf(draft, file.blob)) : '');
  const isOpen = ({ path, markers, meant = [] }: Conflict): boolean => {
    const file = now.get(path)?.file;
    // The markers may have been moved to any file that the writer has changed.
    const places = draft.files.filter((one) => one.path === path || rewritten.has(one));
    const text = places.map(textAt).join('\n');
    if (markers) return surplus(text.split(/\r?\n/), meant).some((line) => markers.includes(line));
    return isUntouched || MARKER.test(text) || (Boolean(file) && SET_ASIDE.test(path));
  };
  const conflicts = [...new Set(bar.conflicts.filter(isOpen).map(({ path }) => path))];
  return conflicts.length > 0
    ? { passed: false, score: 0, threshold, checks: [], setupFailure: null, conflicts }
    : null;
}

/** Whether a draft keeps one side of a conflict that has no markers, such as a file that the other side deleted. */
export function isLeftUndecided({ path, change }: Conflict, draft: Changes): boolean {
  const now = draft.files.find((one) => one.path === path);
  return change !== null && isKept(change, now);
}

function isKept(change: FileChange, now: FileChange | undefined): boolean {
  return now !== undefined && isSameChange(change, now);
}

export type Side = 'target' | 'incoming';
const OTHER: Record<Side, Side> = { target: 'incoming', incoming: 'target' };

/** A merged file with one side of each conflict, as `git merge -X` leaves it. Null if it has no conflict. */
export function withSide(merged: Uint8Array, side: Side): Buffer | null {
  const text = textOf(merged);
  return MARKER.test(text) ? Buffer.from(text.replace(CONFLICT, `$<${side}>`), 'latin1') : null;
}

const WORD = /[\w\x80-\xff]+/g;
/** Words and operators, without what a formatter adds or takes away. */
const TOKEN = /[\w\x80-\xff]+|[<>=!&|+*/%^~?-]+/g;
const LINE = /^.*\S/gm;

/** A way to tell a side's own pieces: by how often one is in the file with that side, and with the other. */
const MEASURES: [piece: RegExp, isOwn: (own: number, other: number) => boolean][] = [
  [WORD, (_own, other) => other === 0],
  [TOKEN, (own, other) => own > other],
  [LINE, (_own, other) => other === 0],
];

/**
 * The sides that a conflict has lost, where it has kept the other. A repair may reshape both, so each is told by the words
 * that only it had. With none, it is told by the tokens that it added. With only another indentation, by its lines.
 */
export function droppedSides(merged: Uint8Array, resolved: Uint8Array): Side[] {
  const texts = [withSide(merged, 'target') ?? merged, withSide(merged, 'incoming') ?? merged, resolved].map(textOf);
  const measures = MEASURES.map(([piece, isOwn]) => {
    const [target, incoming, now] = texts.map((text) => counted(text.match(piece) ?? []));
    const whole = { target, incoming };
    /** The share of a side's own pieces that are still there. Null where it has none. */
    const shareKept = (side: Side, conflict: Partial<Record<Side, string>>): number | null => {
      const ofOther = (one: string): number => whole[OTHER[side]]?.get(one) ?? 0;
      const pieces = [...new Set(conflict[side]?.match(piece))];
      const own = pieces.filter((one) => isOwn(whole[side]?.get(one) ?? 0, ofOther(one)));
      return own.length === 0 ? null : own.filter((one) => (now?.get(one) ?? 0) > ofOther(one)).length / own.length;
    };
    return (side: Side, conflict: Partial<Record<Side, string>>): boolean | null => {
      const share = shareKept(side, conflict);
      return share === null ? null : share < 0.5 && (shareKept(OTHER[side], conflict) ?? 1) >= 0.5;
    };
  });
  const conflicts = [...textOf(merged).matchAll(CONFLICT)].map(({ groups = {} }) => groups);
  return Object.values(OTHER).filter((side) =>
    conflicts.some((one) => measures.map((isDropped) => isDropped(side, one)).find((answer) => answer !== null)),
  );
}

/** Whether the incoming side had deleted what the target's has changed, and one of those lines is still there. */
export function keepsDeletedLines(merged: Uint8Array, resolved: Uint8Array): boolean {
  const linesOf = (text: string): string[] => text.match(LINE) ?? [];
  const beyond = new Set(surplus(linesOf(textOf(resolved)), linesOf(textOf(withSide(merged, 'incoming') ?? merged))));
  return [...textOf(merged).matchAll(CONFLICT)].some(
    ({ groups: { target = '', incoming = '' } = {} }) =>
      incoming === '' && linesOf(target).some((line) => beyond.has(line)),
  );
}

function counted(pieces: string[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const piece of pieces) counts.set(piece, (counts.get(piece) ?? 0) + 1);
  return counts;
}

/** One character a byte, so that any encoding comes back as it was. */
function textOf(content: Uint8Array): string {
  return Buffer.from(content).toString('latin1');
}
