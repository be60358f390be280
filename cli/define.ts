import type { Command } from 'commander';
import { type Action, Terminal } from './terminal.js';

/**
 * Declares a command. Its code is the export of its own name from the file in commands/ that is named after it, or
 * after its group. That is loaded only when it runs, which keeps `--help` and `check` quick.
 */
export function define(parent: Command, usage: string, description: string, file?: string): Command {
  const command = parent
    .command(usage)
    .description(description)
    .option('--json', 'print one JSON value; progress goes to standard error');
  return command.action(async () => {
    const { json = false, ...options } = command.opts<{ json?: boolean }>();
    const name = file ?? (parent.parent ? parent : command).name();
    const action = ((await import(`./commands/${name}.js`)) as Record<string, Action<unknown>>)[command.name()];
    if (!action) throw new Error(`commands/${name} does not export ${command.name()}.`);
    const terminal = new Terminal(json);
    try {
      process.exitCode = await action(terminal, command.processedArgs, options);
    } finally {
      await terminal.close();
    }
  });
}
