import type { JSX } from 'preact';
import { LIMITS } from '../../../lib/common/limits.js';
import type { Field, Offer } from './offer.js';

/** What was typed and not sent, so that closing a dialog loses nothing. */
const unsent = new Map<string, string>();
const keyOf = ({ path }: Offer, { name }: Field): string => `${path} ${name}`;

export function forgetTyped(offer: Offer): void {
  for (const field of offer.fields ?? []) unsent.delete(keyOf(offer, field));
}

export function valuesOf({ fields = [] }: Offer, form: HTMLFormElement): Record<string, unknown> {
  const data = new FormData(form);
  const valueOf = ({ kind, name }: Field): unknown => {
    if (kind === 'check') return data.has(name);
    const typed = (data.get(name) as string).trim();
    if (typed === '') return undefined;
    return kind === 'number' ? Number(typed) : typed;
  };
  return Object.fromEntries(fields.map((field) => [field.name, valueOf(field)]));
}

export function Input({ offer, field }: { offer: Offer; field: Field }): JSX.Element {
  const { name, label } = field;
  const key = keyOf(offer, field);
  if (field.kind === 'check')
    return (
      <label class="check">
        <input
          type="checkbox"
          name={name}
          defaultChecked={(unsent.get(key) ?? String(field.checked)) === 'true'}
          onChange={(event) => unsent.set(key, String(event.currentTarget.checked))}
        />{' '}
        {label}
      </label>
    );
  const kept = {
    name,
    defaultValue: unsent.get(key) ?? '',
    onInput: (event: Event) => unsent.set(key, (event.currentTarget as HTMLInputElement).value),
  };
  return (
    <label>
      {label}
      {field.kind === 'text' && <textarea {...kept} rows={3} required={field.required} maxLength={LIMITS.noteChars} />}
      {field.kind === 'line' && <input {...kept} type="text" placeholder={field.placeholder} />}
      {field.kind === 'number' && <input {...kept} type="number" min={0} step="any" placeholder={field.placeholder} />}
    </label>
  );
}
