import type { JSX } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { href, landingPath, loopPath } from '../route.js';
import { Dialog, News } from './dialog.js';
import { Input, typedFor, valuesOf } from './fields.js';
import { isSameAct, meansTheSame, type Offer } from './offer.js';
import { inPageWords, isUnderWay, type Sent, useSending } from './send.js';

export interface Offers {
  buttons: JSX.Element;
  /** For an offer with a subject. */
  buttonOf: (offer: Offer) => JSX.Element;
  dialog: JSX.Element | null;
}

/**
 * The buttons of the acts that make sense now, and the dialog of the one that was chosen. They are apart so that the
 * dialog can stay, and say what has happened, when the part of the page that held its button has gone.
 */
export function useOffers(offers: Offer[]): Offers {
  const [chosen, choose] = useState<Offer | null>(null);
  const unable = offers.find((offer) => offer.unable)?.unable;
  const barred = new Set(offers.filter((offer) => offer.unable).map(({ label }) => `“${label}”`));
  const buttonOf = (offer: Offer): JSX.Element => (
    <button
      key={offer.path}
      class={offer.style === 'primary' ? 'primary' : ''}
      disabled={Boolean(offer.unable)}
      onClick={() => choose(offer)}
    >
      {offer.label}
    </button>
  );
  const buttons = (
    <>
      <div class="offers">{offers.filter(({ subject }) => !subject).map(buttonOf)}</div>
      {unable && (
        <p class="unable muted">
          You cannot use {[...barred].join(' or ')}: {inPageWords(unable)}.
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
  return { buttons, buttonOf, dialog };
}

interface Props {
  /** The offer as the person has read it. Only this is ever sent. */
  read: Offer;
  /** The same act as it is on offer now, if it still is. */
  now: Offer | undefined;
  onReread: (offer: Offer) => void;
  onClose: () => void;
}

function Confirmation({ read, now, onReread, onClose }: Props): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const sending = useSending();
  const sent = sending.sent[read.path];
  const [outdated, setOutdated] = useState<Sent>();
  const [typed] = useState(() => typedFor(read));
  const { fields = [] } = read;

  useLayoutEffect(() => {
    if (sent?.state === 'queued' || sent?.state === 'done') typed.clear();
    if (sent?.state !== 'done') return;
    dialog.current?.close();
    // The button that had the focus is about to go.
    document.querySelector<HTMLElement>('[data-outcome]')?.focus();
    read.onDone?.();
    if (sent.loopId) location.hash = href(loopPath(sent.loopId));
    if (sent.landingId) location.hash = href(landingPath(sent.landingId));
  }, [sent?.state]);

  // Once it is sent, the act itself changes what is on offer.
  const isSent = sent !== undefined && (isUnderWay(sent) || sent.state === 'done');
  const hasChanged = !isSent && !(now && meansTheSame(read, now));
  const reread = (offer: Offer): void => {
    setOutdated(sent);
    onReread(offer);
    dialog.current?.querySelector('h2')?.focus();
  };
  const confirm = (
    <button class={read.style ?? 'primary'} disabled={isSent || hasChanged || Boolean(read.unable)}>
      {sent?.state === 'sending' ? 'Sending…' : read.confirm}
    </button>
  );
  return (
    <Dialog
      element={dialog}
      title={read.label}
      confirm={confirm}
      onSubmit={(form) => sending.send([read], valuesOf(fields, form))}
      onClose={onClose}
    >
      {hasChanged ? <Changed now={now} onReread={reread} isUntouched={sent?.state !== 'failed'} /> : read.explanation}
      {fields.map((field) => (
        <Input key={field.name} field={field} typed={typed} />
      ))}
      {sent !== outdated && <News sent={sent} fields={fields} />}
    </Dialog>
  );
}

function Changed({
  now,
  onReread,
  isUntouched,
}: Pick<Props, 'now' | 'onReread'> & { isUntouched: boolean }): JSX.Element {
  const yourPart = isUntouched ? 'You have changed nothing.' : 'Your own act may be why.';
  if (!now)
    return (
      <p class="notice warn" role="alert">
        <b>This is no longer on offer.</b> Things have moved on since you opened it. {yourPart} Close this, and look at
        the page again.
      </p>
    );
  return (
    <div class="notice warn stack tight" role="alert">
      <p>
        <b>This would now do something else than you have read.</b> {yourPart}
      </p>
      <button type="button" onClick={() => onReread(now)}>
        Show what it does now
      </button>
    </div>
  );
}
