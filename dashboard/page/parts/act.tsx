import type { ComponentChildren, JSX } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { messageOf } from '../../../lib/common/errors.js';
import { LIMITS } from '../../../lib/common/limits.js';
import type { Act } from '../../../lib/views/loop.js';
import { ACTOR, post } from '../api.js';
import { href, loopPath } from '../route.js';
import { Ago, Hash } from './text.js';

/** An act that waits to be confirmed. */
export interface Offer {
  /** On the button that opens it. */
  label: string;
  /** On the button that sends it. */
  confirm: string;
  style?: 'primary' | 'danger';
  path: string;
  target?: { draft: string | null } | { version: string } | { round?: number };
  note?: 'optional' | 'required';
  /** Above the note, where the usual words do not fit. */
  noteLabel?: string;
  /** Whether the person may write the commit's message. */
  takesMessage?: true;
  explanation: ComponentChildren;
}

/** `loopId` is of a loop that the act has started. */
type Answer = Pick<Act, 'accepted' | 'reason'> & { loopId?: string };

/** The dialog keeps the offer as it was when opened, so that a live update cannot change what is confirmed. */
export function Offers({ offers }: { offers: Offer[] }): JSX.Element {
  const [chosen, choose] = useState<Offer | null>(null);
  return (
    <div class="offers">
      {offers.map((offer) => (
        <button key={offer.path} class={offer.style === 'primary' ? 'primary' : ''} onClick={() => choose(offer)}>
          {offer.label}
        </button>
      ))}
      {chosen && <Confirmation key="dialog" offer={chosen} onClose={() => choose(null)} />}
    </div>
  );
}

function Confirmation({ offer, onClose }: { offer: Offer; onClose: () => void }): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const [note, setNote] = useState('');
  const [message, setMessage] = useState('');
  const [state, setState] = useState<'open' | 'sending' | 'queued'>('open');
  const [problem, setProblem] = useState<string | null>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);

  const send = async (event: Event): Promise<void> => {
    event.preventDefault();
    setState('sending');
    setProblem(null);
    try {
      const body = { ...offer.target, note: note.trim() || undefined, message: message.trim() || undefined };
      const { accepted, reason, loopId } = await post<Answer>(`/api${offer.path}`, body);
      if (loopId) location.hash = href(loopPath(loopId));
      if (accepted) return dialog.current?.close();
      setState(accepted === null ? 'queued' : 'open');
      setProblem(
        accepted === null
          ? 'Recorded, but no worker has answered. It is taken as soon as one can.'
          : `Refused: ${reason?.replace(/\.$/, '')}.`,
      );
    } catch (error) {
      setState('open');
      setProblem(messageOf(error));
    }
  };
  return (
    <dialog ref={dialog} onClose={onClose} aria-labelledby="act-title">
      <form onSubmit={(event) => void send(event)}>
        <h2 id="act-title">{offer.label}</h2>
        {offer.explanation}
        {offer.note && (
          <label>
            {offer.noteLabel ?? (offer.note === 'required' ? 'What should the writer change?' : 'Note (optional)')}
            <textarea
              rows={3}
              required={offer.note === 'required'}
              maxLength={LIMITS.noteChars}
              value={note}
              onInput={(event) => setNote(event.currentTarget.value)}
            />
          </label>
        )}
        {offer.takesMessage && (
          <label>
            Commit message (optional)
            <textarea
              rows={2}
              maxLength={LIMITS.noteChars}
              value={message}
              onInput={(event) => setMessage(event.currentTarget.value)}
            />
          </label>
        )}
        {problem && (
          <p class={`notice ${state === 'queued' ? 'warn' : 'bad'}`} role="alert">
            {problem}
          </p>
        )}
        <footer>
          <span class="muted">As {ACTOR}</span>
          <button type="button" onClick={() => dialog.current?.close()}>
            Close
          </button>
          <button class={offer.style ?? 'primary'} disabled={state !== 'open'}>
            {state === 'sending' ? 'Sending…' : offer.confirm}
          </button>
        </footer>
      </form>
    </dialog>
  );
}

const DONE = {
  ship: 'Shipped',
  revise: 'Sent back',
  allow: 'Allowed',
  retry: 'Retried',
  approve: 'Approved rubric',
  reject: 'Rejected rubric',
};

export function ActList({ acts }: { acts: Act[] }): JSX.Element {
  return (
    <ul class="acts">
      {acts
        .slice(-20)
        .toReversed()
        .map(({ kind, by, note, target, accepted, verified, reason, at }) => (
          <li>
            <b>{accepted ? DONE[kind] : `${accepted === null ? 'Queued' : 'Refused'}: ${kind}`}</b>{' '}
            {target && <Hash of={target} />}
            <p class="muted">
              {by}
              {accepted && (verified ? ' · signed' : ' · unverified')} · <Ago at={at} />
            </p>
            {reason && <p class="bad">{reason}</p>}
            {note && <blockquote>{note}</blockquote>}
          </li>
        ))}
    </ul>
  );
}
