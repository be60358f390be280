import type { JSX } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { messageOf } from '../../../lib/common/errors.js';
import { LIMITS } from '../../../lib/common/limits.js';
import type { Act } from '../../../lib/views/loop.js';
import { ACTOR, post } from '../api.js';
import { Prose } from '../parts/text.js';
import { href, landingPath, loopPath } from '../route.js';
import { type Field, isSameAct, meansTheSame, type Offer } from './offer.js';

/**
 * The buttons of the acts that make sense now, and the dialog of the one that was chosen. They are apart so that the
 * dialog can stay, and say what has happened, when the part of the page that held its button has gone.
 */
export function useOffers(offers: Offer[]): { buttons: JSX.Element; dialog: JSX.Element | null } {
  const [chosen, choose] = useState<Offer | null>(null);
  const unable = offers.find((offer) => offer.unable)?.unable;
  const barred = offers.filter((offer) => offer.unable).map(({ label }) => `“${label}”`);
  const buttons = (
    <>
      <div class="offers">
        {offers.map((offer) => (
          <button
            key={offer.path}
            class={offer.style === 'primary' ? 'primary' : ''}
            disabled={Boolean(offer.unable)}
            onClick={() => choose(offer)}
          >
            {offer.label}
          </button>
        ))}
      </div>
      {unable && (
        <p class="unable muted">
          You cannot use {barred.join(' or ')}: {unable}.
        </p>
      )}
    </>
  );
  const dialog = chosen && (
    <Confirmation
      read={chosen}
      now={offers.find((offer) => isSameAct(offer, chosen))}
      onReread={choose}
      onClose={() => choose(null)}
    />
  );
  return { buttons, dialog };
}

/** An id is of what the act has started. */
type Answer = Pick<Act, 'accepted' | 'reason'> & { loopId?: string; landingId?: string };

interface Props {
  /** The offer as the person has read it. Only this is ever sent. */
  read: Offer;
  /** The same act as it is on offer now, if it still is. */
  now: Offer | undefined;
  onReread: (offer: Offer) => void;
  onClose: () => void;
}

const QUEUED = 'It is recorded, but no worker has answered. It is carried out as soon as one runs.';

function Confirmation({ read, now, onReread, onClose }: Props): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const [state, setState] = useState<'open' | 'sending' | 'queued' | 'done'>('open');
  const [problem, setProblem] = useState<string | null>(null);
  useLayoutEffect(() => {
    dialog.current?.showModal();
    // Where nothing has to be typed, reading comes first.
    dialog.current?.querySelector<HTMLElement>('textarea[required]')?.focus();
  }, []);

  const finish = ({ loopId, landingId }: Answer): void => {
    setState('done');
    forgetTyped(read);
    dialog.current?.close();
    // The button that had the focus is about to go.
    document.querySelector<HTMLElement>('[data-outcome]')?.focus();
    read.onDone?.();
    if (loopId) location.hash = href(loopPath(loopId));
    if (landingId) location.hash = href(landingPath(landingId));
  };
  const send = async (event: SubmitEvent): Promise<void> => {
    event.preventDefault();
    const body = { ...read.target, ...read.conditions, ...valuesOf(read, event.currentTarget as HTMLFormElement) };
    setState('sending');
    setProblem(null);
    try {
      const answer = await post<Answer>(`/api${read.path}`, body);
      if (answer.accepted) return finish(answer);
      setState(answer.accepted === null ? 'queued' : 'open');
      setProblem(answer.accepted === null ? QUEUED : `Refused: ${answer.reason?.replace(/\.$/, '')}.`);
    } catch (error) {
      setState('open');
      setProblem(messageOf(error));
    }
  };

  // Once it is sent, the act itself changes what is on offer.
  const hasChanged = state === 'open' && !(now && meansTheSame(read, now));
  const reread = (offer: Offer): void => {
    setProblem(null);
    onReread(offer);
    dialog.current?.querySelector('h2')?.focus();
  };
  return (
    <dialog ref={dialog} onClose={onClose} aria-labelledby="act-title">
      <form onSubmit={(event) => void send(event)}>
        <h2 id="act-title" tabIndex={-1}>
          {read.label}
        </h2>
        {hasChanged ? <Changed now={now} onReread={reread} /> : read.explanation}
        {read.fields?.map((field) => (
          <Input key={field.name} offer={read} field={field} />
        ))}
        {problem && (
          <p class={`notice ${state === 'queued' ? 'warn' : 'bad'}`} role="alert">
            <Prose text={problem} />
          </p>
        )}
        <footer>
          <span class="muted">As {ACTOR}</span>
          <button type="button" onClick={() => dialog.current?.close()}>
            Close
          </button>
          <button class={read.style ?? 'primary'} disabled={state !== 'open' || hasChanged || Boolean(read.unable)}>
            {state === 'sending' ? 'Sending…' : read.confirm}
          </button>
        </footer>
      </form>
    </dialog>
  );
}

function Changed({ now, onReread }: Pick<Props, 'now' | 'onReread'>): JSX.Element {
  if (!now)
    return (
      <p class="notice warn" role="alert">
        <b>This is no longer on offer.</b> Things have moved on since you opened it, and you have changed nothing. Close
        this, and look at the page again.
      </p>
    );
  return (
    <div class="notice warn stack tight" role="alert">
      <p>
        <b>This would now do something else than you have read.</b> You have changed nothing.
      </p>
      <button type="button" onClick={() => onReread(now)}>
        Show what it does now
      </button>
    </div>
  );
}

/** What was typed and not sent, so that closing a dialog loses nothing. */
const unsent = new Map<string, string>();
const keyOf = ({ path }: Offer, { name }: Field): string => `${path} ${name}`;

function forgetTyped(offer: Offer): void {
  for (const field of offer.fields ?? []) unsent.delete(keyOf(offer, field));
}

function valuesOf({ fields = [] }: Offer, form: HTMLFormElement): Record<string, unknown> {
  const data = new FormData(form);
  const valueOf = ({ kind, name }: Field): unknown => {
    if (kind === 'check') return data.has(name);
    const typed = (data.get(name) as string).trim();
    if (typed === '') return undefined;
    return kind === 'number' ? Number(typed) : typed;
  };
  return Object.fromEntries(fields.map((field) => [field.name, valueOf(field)]));
}

function Input({ offer, field }: { offer: Offer; field: Field }): JSX.Element {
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
  if (field.kind === 'choice')
    return (
      <label>
        {label}
        <select name={name}>
          {field.options.map((option) => (
            <option value={option.value}>{option.label}</option>
          ))}
        </select>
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
