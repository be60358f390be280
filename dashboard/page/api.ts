import { useEffect, useState } from 'preact/hooks';
import { messageOf } from '../../lib/common/errors.js';
import { printable } from '../../lib/common/text.js';

export const TOKEN = new URLSearchParams(location.search).get('token') ?? '';
export const ACTOR = document.body.dataset.actor ?? '';

const POLL_MS = 1000;
/** The server waits out a short outage of the ledger. The page says so sooner. */
const SLOW_MS = 6000;

/** The dashboard has answered, and said no. */
export class ErrorReply extends Error {}

export async function request(path: string, init: RequestInit): Promise<string> {
  const noAnswer = (): never => {
    throw new Error('The dashboard does not answer. If it was stopped, run `countersign dashboard` again.');
  };
  const response = await fetch(path, { ...init, headers: { Authorization: `Bearer ${TOKEN}` } }).catch(noAnswer);
  const body = await response.text().catch(noAnswer);
  if (response.ok) return body;
  const isJson = response.headers.get('Content-Type')?.includes('json');
  throw new ErrorReply(isJson ? parse<{ error: string }>(body).error : body);
}

/** Direction overrides and control characters become visible, so that a diff cannot read other than it runs. */
function parse<T>(body: string): T {
  return JSON.parse(body, (_key, value: unknown) => (typeof value === 'string' ? printable(value) : value)) as T;
}

/** Tells what is being polled to read again at once. */
const refresh = new EventTarget();
export const refreshAll = (): void => void refresh.dispatchEvent(new Event('now'));
document.addEventListener('visibilitychange', refreshAll);

export interface Resource<T> {
  /** The last answer for this path. It stays through an error. */
  data?: T;
  error?: string;
}

/**
 * Reads a path, again after an error and, when `live`, every second while the tab is visible or `evenHidden`.
 * Null reads nothing. Polling holds no connection open, of which a browser has only six for all its tabs.
 */
export function useResource<T>(
  path: string | null,
  { live = false, everyMs = POLL_MS, evenHidden = false, read = parse<T> } = {},
): Resource<T> {
  const [state, setState] = useState<Resource<T> & { path?: string; body?: string }>({});
  useEffect(() => {
    if (path === null) return undefined;
    const stop = new AbortController();
    const { signal } = stop;
    const update = (next: (old: typeof state) => typeof state): void => {
      if (!signal.aborted) setState((old) => next(old.path === path ? old : { path }));
    };
    const load = async (): Promise<boolean> => {
      const slow = setTimeout(
        () => update((old) => ({ ...old, error: old.error ?? 'The ledger is slow to answer.' })),
        SLOW_MS,
      );
      try {
        const body = await request(path, { signal });
        update((old) => (old.body === body && !old.error ? old : { path, body, data: read(body) }));
        return true;
      } catch (error) {
        update((old) => ({ ...old, error: messageOf(error) }));
        return false;
      } finally {
        clearTimeout(slow);
      }
    };
    const poll = async (): Promise<void> => {
      while (!signal.aborted) {
        const isRead = await load();
        if (isRead && !live) return;
        do await pause(isRead ? everyMs : POLL_MS);
        while (document.hidden && !evenHidden && !signal.aborted);
      }
    };
    void poll();
    return () => stop.abort();
  }, [path, live]);
  return state.path === path ? state : {};
}

function pause(ms: number): Promise<void> {
  return new Promise((resolve) => {
    const end = (): void => {
      clearTimeout(timer);
      refresh.removeEventListener('now', end);
      resolve();
    };
    const timer = setTimeout(end, ms);
    refresh.addEventListener('now', end);
  });
}
