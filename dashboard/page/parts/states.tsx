import type { ComponentChildren, JSX } from 'preact';
import type { Resource } from '../api.js';
import { Prose } from './text.js';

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
