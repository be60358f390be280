import { useEffect, useLayoutEffect, useState } from 'preact/hooks';

// Places are kept in the fragment, so that every link carries the token of the page's own address along.

export type Params = Record<string, string | number | null | undefined>;

export function href(path: string, params: Params = {}): string {
  const given = Object.entries(params).flatMap(([key, value]) => ((value ?? '') === '' ? [] : [[key, String(value)]]));
  return `#${path}${given.length > 0 ? `?${new URLSearchParams(given)}` : ''}`;
}

export const loopPath = (id: string): string => `/loops/${encodeURIComponent(id)}`;
export const landingPath = (id: string): string => `/landings/${encodeURIComponent(id)}`;

export interface Route {
  section: string;
  id: string;
  params: Record<string, string>;
}

function current(): Route {
  const [path = '', query] = location.hash.slice(1).split('?');
  const [, section = '', id = ''] = path.split('/');
  return { section, id, params: Object.fromEntries(new URLSearchParams(query)) };
}

export function useRoute(): Route {
  const [route, setRoute] = useState(current);
  useLayoutEffect(() => {
    const follow = (): void => setRoute(current());
    addEventListener('hashchange', follow);
    return () => removeEventListener('hashchange', follow);
  }, []);
  return route;
}

export function useTitle(title: string): void {
  useEffect(() => void (document.title = `${title} · Countersign`), [title]);
}
