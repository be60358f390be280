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

/** A merged file with one side of each conflict, as `git merge -X` leaves it. Null if it has no conflict. */
export function withSide(merged: Uint8Array, side: Side): Buffer | null {
  const text = textOf(merged);
  return MARKER.test(text) ? Buffer.from(text.replace(CONFLICT, `$<${side}>`), 'latin1') : null;
}

/** Whether the incoming side had deleted what the target's has changed, and one of those lines is still there. */
export function keepsDeletedLines(merged: Uint8Array, resolved: Uint8Array): boolean {
  const linesOf = (text: string): string[] => text.match(/^.*\S/gm) ?? [];
  const beyond = new Set(surplus(linesOf(textOf(resolved)), linesOf(textOf(withSide(merged, 'incoming') ?? merged))));
  return [...textOf(merged).matchAll(CONFLICT)].some(
    ({ groups: { target = '', incoming = '' } = {} }) =>
      incoming === '' && linesOf(target).some((line) => beyond.has(line)),
  );
}

/** One character a byte, so that any encoding comes back as it was. */
export function textOf(content: Uint8Array): string {
  return Buffer.from(content).toString('latin1');
}
