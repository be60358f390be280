import type { Logger } from 'pino';

export interface Poller {
  /** Runs it again as soon as it is free. */
  wake(): void;
  stop(): Promise<void>;
}

const AFTER_FAILURE_MS = 5000;

/** Repeats some work, never two at once, and outlives its failures. */
export function poll(name: string, everyMs: number, log: Logger, work: () => Promise<void>): Poller {
  let stopped = false;
  let woken = false;
  let interrupt = (): void => undefined;
  const rest = (ms: number): Promise<void> =>
    new Promise((resolve) => {
      const timer = setTimeout(resolve, ms);
      interrupt = () => {
        clearTimeout(timer);
        resolve();
      };
    });
  const done = (async () => {
    while (!stopped) {
      woken = false;
      let restMs = everyMs;
      await work().catch((error: unknown) => {
        log.warn({ error }, `Could not ${name}`);
        restMs = Math.min(everyMs, AFTER_FAILURE_MS);
      });
      if (!woken && !stopped) await rest(restMs);
    }
  })();
  return {
    wake() {
      woken = true;
      interrupt();
    },
    stop() {
      stopped = true;
      interrupt();
      return done;
    },
  };
}
