import type { ComponentChildren, JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { short } from '../../../lib/common/text.js';
import type { Resource } from '../api.js';
import { href, loopPath } from '../route.js';
import type { Tone } from '../words.js';

export function Hash({ of }: { of: string }): JSX.Element {
  return <code title={of}>{short(of)}</code>;
}

/** A sentence whose `quoted` words are code. Nothing else in it is markup. */
export function Prose({ text }: { text: string }): JSX.Element {
  return <>{text.split(/`([^`\n]+)`/).map((part, i) => (i % 2 === 1 ? <code>{part}</code> : part))}</>;
}

/** Where a sentence sends a terminal's reader to a loop, the page has a link. */
export function Linked({ text }: { text: string }): JSX.Element {
  const parts = text.split(/(?<=See )`countersign (?:status|log) ([^`\s]+)`/);
  return (
    <>{parts.map((part, i) => (i % 2 === 1 ? <a href={href(loopPath(part))}>{part}</a> : <Prose text={part} />))}</>
  );
}

/** Turns each timestamp in a sentence of ours into the reader's own time. */
export function withLocalTimes(text: string): string {
  const style = { dateStyle: 'medium', timeStyle: 'short' } as const;
  return text.replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, (at) => new Date(at).toLocaleString(undefined, style));
}

export function Ago({ at }: { at: string }): JSX.Element {
  const [nowMs, setNowMs] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNowMs(Date.now()), 30_000);
    return () => clearInterval(timer);
  }, []);
  const minutes = Math.floor((nowMs - Date.parse(at)) / 60_000);
  const span =
    minutes < 60
      ? `${minutes} min`
      : minutes < 2880
        ? `${Math.floor(minutes / 60)} h`
        : `${Math.floor(minutes / 1440)} days`;
  return (
    <time dateTime={at} title={new Date(at).toLocaleString()}>
      {minutes < 1 ? 'just now' : `${span} ago`}
    </time>
  );
}

export function Section({ title, children }: { title: string; children: ComponentChildren }): JSX.Element {
  return (
    <section aria-label={title}>
      <h2>{title}</h2>
      {children}
    </section>
  );
}

function SentenceList({ texts }: { texts: string[] }): JSX.Element {
  return (
    <ul class="sentences">
      {texts.map((text) => (
        <li>
          <Prose text={text} />
        </li>
      ))}
    </ul>
  );
}

/** Nothing, where there is no sentence. */
export function Sentences({ title, texts }: { title: string; texts: string[] }): JSX.Element | null {
  return texts.length === 0 ? null : (
    <Section title={title}>
      <SentenceList texts={texts} />
    </Section>
  );
}

/** Its content is made only while it is open. */
export function Fold(props: { summary: ComponentChildren; open?: boolean; children: ComponentChildren }): JSX.Element {
  const [isOpen, setOpen] = useState(props.open ?? false);
  return (
    <details class="fold" open={isOpen} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{props.summary}</summary>
      {isOpen && props.children}
    </details>
  );
}

/** A notice with a list, of which nothing is cut. With nothing to list it is left out, unless it is shown `always`. */
export function Listed(props: { tone: Tone; title?: string; texts: string[]; always?: boolean }): JSX.Element | null {
  const { tone, title, texts, always } = props;
  if (texts.length === 0 && !always) return null;
  return (
    <div class={`notice listed ${tone}`}>
      {title && <b>{title}</b>}
      {texts.length > 0 && <SentenceList texts={texts} />}
    </div>
  );
}

/** Words that no judge has seen. Nothing, where there are none. */
export function WritersWords({ what, text }: { what: string; text: string | null | undefined }): JSX.Element | null {
  return text ? (
    <p class="notice quiet detail">
      <b>The writer's {what}, in its own words:</b> {text}
    </p>
  ) : null;
}

export function Empty({ title, children }: { title: string; children?: ComponentChildren }): JSX.Element {
  return (
    <div class="empty">
      <h3>{title}</h3>
      {children && <p>{children}</p>}
    </div>
  );
}

/** Shows what has been read. After an error the last answer stays, and is called stale. */
export function Loaded<T>({
  resource: { data, error },
  children,
}: {
  resource: Resource<T>;
  children: (data: T) => ComponentChildren;
}): JSX.Element {
  if (data === undefined) {
    return error ? (
      <div role="alert">
        <Empty title="This cannot be shown">
          <Prose text={error} />
        </Empty>
      </div>
    ) : (
      <div class="skeleton" role="status" aria-label="Loading">
        <i />
        <i />
        <i />
      </div>
    );
  }
  return (
    <>
      {error && (
        <p class="notice bad stale" role="alert">
          <b>Out of date, and trying again.</b> <Prose text={error} />
        </p>
      )}
      {children(data)}
    </>
  );
}
