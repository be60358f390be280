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
 * Whether a conflict has lost its incoming side, and kept the target's. A repair may reshape both, so each is told by the
 * words that only it had. With none, it is told by the tokens that it added. With only another indentation, by its lines.
 */
export function dropsIncomingSide(merged: Uint8Array, resolved: Uint8Array): boolean {
  const texts = [withSide(merged, 'target') ?? merged, withSide(merged, 'incoming') ?? merged, resolved].map(textOf);
  const measures = MEASURES.map(([piece, isOwn]) => {
    const [withTarget, withIncoming, now] = texts.map((text) => counted(text.match(piece) ?? []));
    /** The share of a side's own pieces that are still there. Null where it has none. */
    const shareKept = (side: string, mine = withIncoming, others = withTarget): number | null => {
      const own = [...new Set(side.match(piece))].filter((one) => isOwn(mine?.get(one) ?? 0, others?.get(one) ?? 0));
      const kept = own.filter((one) => (now?.get(one) ?? 0) > (others?.get(one) ?? 0));
      return own.length === 0 ? null : kept.length / own.length;
    };
    return (target: string, incoming: string): boolean | null => {
      const share = shareKept(incoming);
      return share === null ? null : share < 0.5 && (shareKept(target, withTarget, withIncoming) ?? 1) >= 0.5;
    };
  });
  return [...textOf(merged).matchAll(CONFLICT)].some(({ groups: { target = '', incoming = '' } = {} }) =>
    measures.map((isDropped) => isDropped(target, incoming)).find((answer) => answer !== null),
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
