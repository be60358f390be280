import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { LIMITS } from '../../../lib/common/limits.js';
import type { Field, Offer } from './offer.js';

/** What was typed and not sent, by act and then by field, so that closing a dialog loses nothing. */
const unsent = new Map<string, Map<string, string>>();

/** A note belongs to the very draft, question, finding or edit that it was typed for. */
export function typedFor({
  path,
  target,
  conditions,
}: Pick<Offer, 'path' | 'target' | 'conditions'>): Map<string, string> {
  const key = JSON.stringify([path, target, conditions]);
  const typed = unsent.get(key) ?? new Map<string, string>();
  unsent.set(key, typed);
  return typed;
}

export function valuesOf(fields: Field[], form: HTMLFormElement): Record<string, unknown> {
  const data = new FormData(form);
  const valueOf = ({ kind, name }: Field): unknown => {
    if (kind === 'check') return data.has(name);
    const typed = (data.get(name) as string).trim();
    if (typed === '') return undefined;
    return kind === 'number' ? Number(typed) : typed;
  };
  return Object.fromEntries(fields.map((field) => [field.name, valueOf(field)]));
}

export function Input({ field, typed }: { field: Field; typed: Map<string, string> }): JSX.Element {
  const { name, label } = field;
  const [before] = useState(typed.get(name));
  if (field.kind === 'check')
    return (
      <label class="check">
        <input
          type="checkbox"
          name={name}
          defaultChecked={(before ?? String(field.checked)) === 'true'}
          onChange={(event) => typed.set(name, String(event.currentTarget.checked))}
        />{' '}
        {label}
      </label>
    );
  const kept = {
    name,
    defaultValue: before ?? '',
    onInput: (event: Event) => typed.set(name, (event.currentTarget as HTMLInputElement).value),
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
