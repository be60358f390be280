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

/** Whether a conflict has lost what its incoming side added, and the file has no new line that could stand for that. */
export function dropsIncomingSide(merged: Uint8Array, resolved: Uint8Array): boolean {
  const linesOf = (text = ''): string[] => text.split(/\r?\n/).filter((line) => line.trim() !== '');
  const [before, now] = [new Set(linesOf(textOf(merged))), new Set(linesOf(textOf(resolved)))];
  if ([...now].some((line) => !before.has(line))) return false;
  const ofTarget = new Set(linesOf(withSide(merged, 'target')?.toString('latin1')));
  return [...textOf(merged).matchAll(CONFLICT)].some(({ groups }) =>
    linesOf(groups?.incoming).some((line) => !ofTarget.has(line) && !now.has(line)),
  );
}

/** One character a byte, so that any encoding comes back as it was. */
function textOf(content: Uint8Array): string {
  return Buffer.from(content).toString('latin1');
}
