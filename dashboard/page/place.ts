import { useLayoutEffect, useRef } from 'preact/hooks';
import type { Route } from './route.js';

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
