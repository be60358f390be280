import { type Changes, contentOf, isSameChange } from '../../workspace/draft.js';
import type { Conflict } from '../bar.js';
import type { GateVerdict } from '../verdicts/verdict.js';

const MARKER = /^(<{7}|>{7}) [\da-f]{40}/m;
const CONFLICT = /^<{7} [\da-f]{40}.*\r?\n[^]*?^={7}\r?\n([^]*?)^>{7} [\da-f]{40}.*\r?\n?/gm;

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

/** A merged file with the incoming side of each conflict, as `git merge -X theirs` leaves it. Null if it has none. */
export function withIncomingSide(merged: Uint8Array): Buffer | null {
  const text = Buffer.from(merged).toString('latin1');
  return MARKER.test(text) ? Buffer.from(text.replace(CONFLICT, '$1'), 'latin1') : null;
}
