import { LIMITS } from '../../lib/common/limits.js';

export type LoopCommand = 'ship' | 'allow' | 'revise' | 'retry' | 'dismiss';
/** The command, or the signal, by which an act comes. */
export type ActKind = LoopCommand | 'approve' | 'reject';

/** An act as it was sent. Nothing in it is believed yet. */
export interface ActRequest {
  kind: ActKind;
  id: string | null;
  by: string;
  note: string | null;
  /** The draft for `ship`, `allow` and `revise`; the finding for `dismiss`; the version for `approve` and `reject`. */
  target: string | null;
  signature: string | null;
}

/** A signal in the workflow's queue. */
export interface QueuedAct extends ActRequest {
  /** Names this one arrival, so that a retried activity is not taken for a replayed act. */
  arrival: string;
  /** What is wrong with the payload, if anything. */
  malformed: string | null;
  /** A one-time token from `status --json`, which lets an unsigned signal count. */
  ticket: string | null;
}

export function isRubricAct(kind: ActKind): kind is 'approve' | 'reject' {
  return kind === 'approve' || kind === 'reject';
}

const MAX_CHARS = {
  by: 200,
  id: 200,
  signature: 4000,
  ticket: 64,
  draft: 64,
  version: 64,
  finding: 64,
};

/** The field of a signal that names what its act is done to. */
export function targetKeyOf(kind: ActKind): 'version' | 'finding' | 'draft' {
  if (isRubricAct(kind)) return 'version';
  return kind === 'dismiss' ? 'finding' : 'draft';
}

/** Anything may arrive as a signal, so this never throws, and what it keeps is bounded. */
export function readSignal(
  kind: ActKind,
  payload: unknown,
  noteChars: number = LIMITS.signalNoteChars,
): Omit<QueuedAct, 'arrival'> {
  const most = { ...MAX_CHARS, note: noteChars };
  const isObject = typeof payload === 'object' && payload !== null && !Array.isArray(payload);
  const fields: Record<string, unknown> = isObject ? { ...payload } : {};
  const problems = isObject ? [] : ['the payload must be an object such as {"by": "you@example.com"}'];
  const targetKey = targetKeyOf(kind);
  const read = (key: keyof typeof most): string | null => {
    const value = fields[key] ?? null;
    if (value === null || (typeof value === 'string' && value.length <= most[key])) return value;
    problems.push(`"${key}" must be text of at most ${most[key]} characters`);
    return null;
  };
  const act = {
    id: read('id'),
    note: read('note'),
    target: kind === 'retry' ? null : read(targetKey),
    signature: read('signature'),
    ticket: read('ticket')?.trim() ?? null,
  };
  const by = read('by')?.trim() ?? '';
  if (!by) problems.push('"by" must say who acts');
  // A misspelt target must not fall back to the default draft.
  const unknown = Object.keys(fields).find(
    (key) => !['by', 'id', 'note', 'signature', 'ticket', targetKey].includes(key),
  );
  if (unknown !== undefined) problems.push(`"${unknown.slice(0, 40)}" is not a field of this signal`);
  return { kind, by, ...act, malformed: problems[0] ?? null };
}

/** What an `allow` names in place of a draft, where it is given before there is one. Its note has the globs. */
export const IN_ADVANCE = 'in-advance';
