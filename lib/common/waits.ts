import type { Delay } from './delay.js';

/** Lets a step report what it is waiting for. `signal` cancels the wait. */
export interface Waits {
  signal: AbortSignal;
  /** Starts a wait, and returns the function that ends it. */
  begin(delay: Delay): () => void;
}

/** Runs work when its turn has come. */
export type Queue = <T>(work: () => Promise<T>) => Promise<T>;

/** For work that no loop's status shows. */
export function unwatched(signal: AbortSignal = new AbortController().signal): Waits {
  return { signal, begin: () => () => undefined };
}

/** All of `work` counts as a wait. */
export async function waitingFor<T>(waits: Waits, delay: Delay, work: () => Promise<T>): Promise<T> {
  const end = waits.begin(delay);
  return work().finally(end);
}

/** The time in the queue counts as a wait, and the work does not. */
export async function queuedFor<T>(waits: Waits, delay: Delay, queue: Queue, work: () => Promise<T>): Promise<T> {
  const end = waits.begin(delay);
  const endAndWork = (): Promise<T> => {
    end();
    return work();
  };
  return inQueue(queue, endAndWork, waits.signal).finally(end);
}

/** Aborting `signal` leaves the queue at once. Work that has begun is awaited, so that it never outlives its step. */
export function inQueue<T>(queue: Queue, work: () => Promise<T>, signal?: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const leave = (): void => reject(signal?.reason);
    signal?.addEventListener('abort', leave);
    const begin = async (): Promise<T> => {
      signal?.removeEventListener('abort', leave);
      signal?.throwIfAborted();
      return work();
    };
    queue(begin).then(resolve, reject);
  });
}
