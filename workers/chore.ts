import type { Logger } from 'pino';

export interface Chore {
  /** Runs it again as soon as it is free. */
  wake(): void;
  stop(): Promise<void>;
}

/** Repeats some work, never two at once, and outlives its failures. */
export function repeat(name: string, everyMs: number, log: Logger, work: () => Promise<void>): Chore {
  let stopped = false;
  let woken = false;
  let interrupt = (): void => undefined;
  const rest = (): Promise<void> =>
    new Promise((resolve) => {
      const timer = setTimeout(resolve, everyMs);
      interrupt = () => resolve(clearTimeout(timer));
    });
  const done = (async () => {
    while (!stopped) {
      woken = false;
      await work().catch((error: unknown) => log.warn({ error }, `Could not ${name}`));
      if (!woken && !stopped) await rest();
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
