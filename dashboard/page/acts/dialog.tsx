import type { ComponentChildren, JSX, RefObject } from 'preact';
import { useLayoutEffect } from 'preact/hooks';
import { ACTOR } from '../api.js';
import { Prose } from '../parts/text.js';
import type { Field } from './offer.js';
import { newsOf, type Sent } from './send.js';

interface Props {
  element: RefObject<HTMLDialogElement | null>;
  title: string;
  /** The button that sends the form. */
  confirm: ComponentChildren;
  onSubmit: (form: HTMLFormElement) => void;
  onClose: () => void;
  children: ComponentChildren;
}

export function Dialog({ element, title, confirm, onSubmit, onClose, children }: Props): JSX.Element {
  useLayoutEffect(() => {
    element.current?.showModal();
    // Where nothing has to be typed, reading comes first.
    element.current?.querySelector<HTMLElement>('textarea[required]')?.focus();
  }, []);
  const submit = (event: SubmitEvent): void => {
    event.preventDefault();
    onSubmit(event.currentTarget as HTMLFormElement);
  };
  return (
    <dialog ref={element} onClose={onClose} aria-labelledby="act-title">
      <form onSubmit={submit}>
        <h2 id="act-title" tabIndex={-1}>
          {title}
        </h2>
        {children}
        <footer>
          <span class="muted">As {ACTOR}</span>
          <button type="button" onClick={() => element.current?.close()}>
            Close
          </button>
          {confirm}
        </footer>
      </form>
    </dialog>
  );
}

/** What has become of an act, where that needs saying. */
export function News({ sent, fields }: { sent: Sent | undefined; fields?: Field[] }): JSX.Element | null {
  const news = sent && newsOf(sent, fields);
  return news ? (
    <p class={`notice ${news.tone}`} role="alert">
      <Prose text={news.text} />
    </p>
  ) : null;
}
