import type { Command, CommandUnknownOpts } from '@commander-js/extra-typings';
import { Terminal } from './terminal.js';

/** Declares a command. Every one takes `--json`. */
export function define(parent: CommandUnknownOpts, name: string, description: string): Command {
  return parent
    .command(name)
    .description(description)
    .option('--json', 'print one JSON value; progress goes to standard error');
}

/** Makes a command's action of `work`, which gets its arguments and options, and resolves to the exit code. */
export function inTerminal<Args extends unknown[]>(
  work: (terminal: Terminal, ...args: Args) => Promise<number>,
): (this: CommandUnknownOpts, ...args: Args) => Promise<void> {
  return async function (...args) {
    const options = this.opts();
    const terminal = new Terminal(options.json === true);
    // The library refuses an option that it does not know.
    delete options.json;
    try {
      process.exitCode = await work(terminal, ...args);
    } finally {
      await terminal.close();
    }
  };
}

/** Runs work that has commands of its own to end when the user presses Ctrl-C. */
export function interruptibly<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const interrupt = new AbortController();
  process.once('SIGINT', () => interrupt.abort());
  return work(interrupt.signal).catch((error: unknown) => {
    return interrupt.signal.aborted ? process.exit(130) : Promise.reject(error);
  });
}
