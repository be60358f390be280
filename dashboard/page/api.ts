import { useEffect, useState } from 'preact/hooks';
import { messageOf } from '../../lib/common/errors.js';
import { printable } from '../../lib/common/text.js';

export const TOKEN = new URLSearchParams(location.search).get('token') ?? '';
export const ACTOR = document.body.dataset.actor ?? '';

const POLL_MS = 1000;
/** The server waits out a short outage of the ledger. The page says so sooner. */
const SLOW_MS = 6000;

async function request(path: string, init: RequestInit): Promise<string> {
  const response = await fetch(path, { ...init, headers: { Authorization: `Bearer ${TOKEN}` } }).catch(() => {
    throw new Error('The dashboard does not answer. If it was stopped, run `countersign dashboard` again.');
  });
  const body = await response.text();
  if (response.ok) return body;
  const isJson = response.headers.get('Content-Type')?.includes('json');
  throw new Error(isJson ? parse<{ error: string }>(body).error : body);
}

/** Direction overrides and control characters become visible, so that a diff cannot read other than it runs. */
function parse<T>(body: string): T {
  return JSON.parse(body, (_key, value: unknown) => (typeof value === 'string' ? printable(value) : value)) as T;
}

export async function post<T>(path: string, body: object): Promise<T> {
  return parse<T>(await request(path, { method: 'POST', body: JSON.stringify(body) }));
}

export interface Resource<T> {
  /** The last answer for this path. It stays through an error. */
  data?: T;
  error?: string;
}

/**
 * Reads a path, again after an error and, when `live`, every second while the tab is visible.
 * Polling holds no connection open, of which a browser has only six for all its tabs.
 */
export function useResource<T>(path: string, { live = false, read = parse<T> } = {}): Resource<T> {
  const [state, setState] = useState<Resource<T> & { path?: string; body?: string }>({});
  useEffect(() => {
    const stop = new AbortController();
    let timer: number;
    const update = (next: (old: typeof state) => typeof state): void => {
      if (!stop.signal.aborted) setState((old) => next(old.path === path ? old : { path }));
    };
    const fail = (error: string): void => update((old) => ({ ...old, error }));
    const load = async (): Promise<void> => {
      const slow = setTimeout(
        () => update((old) => ({ ...old, error: old.error ?? 'The ledger is slow to answer.' })),
        SLOW_MS,
      );
      try {
        const body = await request(path, { signal: stop.signal });
        update((old) => (old.body === body && !old.error ? old : { path, body, data: read(body) }));
        if (live) later();
      } catch (error) {
        fail(messageOf(error));
        later();
      } finally {
        clearTimeout(slow);
      }
    };
    const later = (): void => {
      if (!stop.signal.aborted) timer = setTimeout(() => (document.hidden ? later() : void load()), POLL_MS);
    };
    void load();
    return () => {
      stop.abort();
      clearTimeout(timer);
    };
  }, [path, live]);
  return state.path === path ? state : {};
}
