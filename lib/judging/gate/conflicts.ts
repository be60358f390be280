import { type Changes, contentOf, isSameChange } from '../../workspace/draft.js';
import type { Conflict } from '../bar.js';
import type { GateVerdict } from '../verdicts/verdict.js';

const MARKER = /^(<{7}|>{7}) [\da-f]{40}/m;
const CONFLICT = /^<{7} [\da-f]{40}.*\r?\n(?<target>[^]*?)^={7}\r?\n(?<incoming>[^]*?)^>{7} [\da-f]{40}.*\r?\n?/gm;

/** Fails a draft that leaves a merge conflict untouched, or keeps a conflict marker. Null if all are resolved. */
export function verdictOnConflicts(merged: Conflict[], draft: Changes, threshold: number): GateVerdict | null {
  const isOpen = ({ path, change: left }: Conflict): boolean => {
    const now = draft.files.find((one) => one.path === path);
    if (!now) return left === null;
    if (left && isSameChange(left, now)) return true;
    return now.file !== null && MARKER.test(Buffer.from(contentOf(draft, now.file.blob)).toString());
  };
  const conflicts = merged.filter(isOpen).map(({ path }) => path);
  return conflicts.length > 0
    ? { passed: false, score: 0, threshold, checks: [], setupFailure: null, conflicts }
    : null;
}

export type Side = 'target' | 'incoming';

/** A merged file with one side of each conflict, as `git merge -X` leaves it. Null if it has no conflict. */
export function withSide(merged: Uint8Array, side: Side): Buffer | null {
  const text = textOf(merged);
  return MARKER.test(text) ? Buffer.from(text.replace(CONFLICT, `$<${side}>`), 'latin1') : null;
}

const WORD = /[\w\x80-\xff]+/g;
const LINE = /^.*\S/gm;

/**
 * Whether a conflict has lost its incoming side, and kept the target's. A repair may reshape both, so each is told by the
 * words that only it had. Where the incoming side had none, as with another indentation, they are told by their lines.
 */
export function dropsIncomingSide(merged: Uint8Array, resolved: Uint8Array): boolean {
  const [withTarget = '', withIncoming = ''] = (['target', 'incoming'] as const).map((side) =>
    textOf(withSide(merged, side) ?? merged),
  );
  const now = textOf(resolved);
  /** The share of a side's own pieces that are still there. Null where it has none. */
  const shareKept = (side: string, other: string, piece: RegExp): number | null => {
    const [known, kept] = [new Set(other.match(piece)), new Set(now.match(piece))];
    const own = [...new Set(side.match(piece))].filter((one) => !known.has(one));
    return own.length === 0 ? null : own.filter((one) => kept.has(one)).length / own.length;
  };
  return [...textOf(merged).matchAll(CONFLICT)].some(({ groups: { target = '', incoming = '' } = {} }) => {
    const piece = shareKept(incoming, withTarget, WORD) === null ? LINE : WORD;
    return (shareKept(incoming, withTarget, piece) ?? 1) < 0.5 && (shareKept(target, withIncoming, piece) ?? 1) >= 0.5;
  });
}

/** One character a byte, so that any encoding comes back as it was. */
function textOf(content: Uint8Array): string {
  return Buffer.from(content).toString('latin1');
}
