/** Runs work that has commands of its own to end when the user presses Ctrl-C. */
export function interruptibly<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const interrupt = new AbortController();
  process.once('SIGINT', () => interrupt.abort());
  return work(interrupt.signal).catch((error: unknown) => {
    return interrupt.signal.aborted ? process.exit(130) : Promise.reject(error);
  });
}
