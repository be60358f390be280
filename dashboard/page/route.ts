import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';

// Navigation: the address, the scroll position and the keyboard.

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

// A page is drawn only once its data has come, which is too late for the browser to put the reader back by itself.

/** Where the reader was, kept with each entry of the browser's history. */
interface Place {
  top: number;
  /** The address of the row that had the focus. */
  row: string | null;
}

const RESTORE_MS = 5000;
const SAVE_PAUSE_MS = 100;

let restoreUntilMs = 0;
let saveTimer: number | undefined;

function save(): void {
  clearTimeout(saveTimer);
  if (performance.now() < restoreUntilMs) return;
  const row = document.activeElement?.closest('[data-row]')?.getAttribute('href') ?? null;
  history.replaceState({ top: scrollY, row } satisfies Place, '');
}

function saveSoon(): void {
  clearTimeout(saveTimer);
  saveTimer = setTimeout(save, SAVE_PAUSE_MS);
}

/** Tries at every frame, until the page has grown enough, or the reader has taken over. */
function restore(place: Place): void {
  if (performance.now() >= restoreUntilMs) return;
  const row = [...document.querySelectorAll<HTMLElement>('[data-row]')].find(
    (one) => one.getAttribute('href') === place.row,
  );
  row?.focus({ preventScroll: true });
  scrollTo(0, place.top);
  const isThere = Math.abs(scrollY - place.top) < 1 && (place.row === null || row !== undefined);
  if (isThere) restoreUntilMs = 0;
  else requestAnimationFrame(() => restore(place));
}

export function keepPlaces(): void {
  history.scrollRestoration = 'manual';
  for (const event of ['scroll', 'focusin']) addEventListener(event, saveSoon);
  for (const event of ['click', 'beforeunload']) addEventListener(event, save, { capture: true });
  for (const event of ['wheel', 'touchstart', 'pointerdown', 'keydown'])
    addEventListener(event, () => (restoreUntilMs = 0));
  addEventListener('popstate', () => clearTimeout(saveTimer));
}

/** Back, forward and reload return to where the reader was. A new page starts at the top, as a full load would. */
export function usePlace(route: Route): void {
  const page = [route.section, route.id, route.params.page].join();
  const lastPage = useRef<string | null>(null);
  useLayoutEffect(() => {
    const place = history.state as Place | null;
    if (page !== lastPage.current) {
      scrollTo(0, 0);
      document.querySelector('main')?.focus({ preventScroll: true });
    }
    lastPage.current = page;
    restoreUntilMs = place ? performance.now() + RESTORE_MS : 0;
    if (place) restore(place);
  }, [route]);
}

/** `/` goes to the search, `j` and `k` step through the page's rows, and `x` ticks one. No key acts. */
export function listenForKeys(): void {
  addEventListener('keydown', (event) => {
    const isTyping =
      event.target instanceof Element && event.target.closest('input:not([type=checkbox]), textarea, dialog');
    if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key === 'x') return document.activeElement?.closest('li')?.querySelector('input')?.click();
    const target = targetOf(event.key);
    if (!target) return;
    event.preventDefault();
    target.focus();
  });
}

function targetOf(key: string): HTMLElement | null | undefined {
  if (key === '/') return document.querySelector<HTMLElement>('input[type=search]');
  if (key !== 'j' && key !== 'k') return null;
  const rows = [...document.querySelectorAll<HTMLElement>('[data-row]')];
  const at = rows.findIndex((row) => row.closest('li')?.contains(document.activeElement));
  return rows[Math.max(0, at + (key === 'j' ? 1 : -1))];
}
