import { text } from 'node:stream/consumers';
import type { CommandUnknownOpts } from '@commander-js/extra-typings';
import { messageOf } from '../../lib/common/errors.js';
import { define, inTerminal } from '../define.js';
import { EXIT } from '../exit.js';
import { Terminal } from '../terminal.js';

export function agentCommands(program: CommandUnknownOpts): void {
  define(program, 'hook', "answer one of Claude Code's hook events, so that its work is reviewed when it stops").action(
    inTerminal(async (terminal) => {
      const { answerEvent } = await import('../hook/hook.js');
      const asJson = new Terminal(true);
      try {
        if (process.stdin.isTTY) throw new Error('Claude Code runs this command, with an event on standard input.');
        const answer = await answerEvent(terminal, await text(process.stdin));
        if (answer) asJson.result(answer, []);
        return EXIT.ok;
      } catch (error) {
        const systemMessage = `Countersign did not review this turn: ${messageOf(error)}`;
        asJson.result({ systemMessage }, []);
        terminal.warn(systemMessage);
        // Claude Code takes 2 as an order to drop the prompt, or to go on working.
        return EXIT.no;
      }
    }),
  );

  define(program, 'mcp', 'let an agent start and read loops, as an MCP server on standard input and output')
    .option('--repo <path>', 'the repository (default: this one)')
    .option('--base <ref>', "the branch that the agent's work is meant for (default: the default branch)")
    .action(
      inTerminal(async (terminal, options) => {
        await (await import('../mcp/server.js')).serve(() => terminal.connection(), options);
        return EXIT.ok;
      }),
    );
}
