import type { ComponentChildren } from 'preact';

/** Something to fill in before an act. It is sent under its name, unless it is left empty. */
export type Field = { name: string; label: string } & (
  | { kind: 'text'; required?: boolean }
  | { kind: 'line' | 'number'; placeholder?: string }
  | { kind: 'check'; checked: boolean }
);

/** An act that waits to be confirmed. */
export interface Offer {
  /** On the button that opens it. */
  label: string;
  /** On the button that sends it. */
  confirm: string;
  style?: 'primary' | 'danger';
  /** The id of a finding, or an address. Its button then stands beside that, and not among the others. */
  subject?: string;
  path: string;
  /** What it is done to. With the path, this tells one offer from another. */
  target?: object;
  /** Sent with it, so that the worker refuses it where these no longer hold. */
  conditions?: object;
  /** Whatever else its explanation rests on. */
  meaning?: unknown;
  /** Why this person cannot do it. */
  unable?: string | null;
  fields?: Field[];
  explanation: ComponentChildren;
  /** Called once it has been accepted. */
  onDone?: () => void;
}

export const OPTIONAL_NOTE: Field = { kind: 'text', name: 'note', label: 'Note (optional)' };

export function requiredNote(label = 'What should the writer change?'): Field {
  return { kind: 'text', name: 'note', label, required: true };
}

export function isSameAct(a: Offer, b: Offer): boolean {
  return a.path === b.path && JSON.stringify(a.target) === JSON.stringify(b.target);
}

export function meansTheSame(a: Offer, b: Offer): boolean {
  const meaningOf = ({ label, conditions, meaning, unable }: Offer): string =>
    JSON.stringify([label, conditions, meaning, unable]);
  return meaningOf(a) === meaningOf(b);
}
