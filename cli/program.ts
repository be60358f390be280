import { createRequire } from 'node:module';
import { Command } from '@commander-js/extra-typings';
import { agentCommands } from './commands/agents.js';
import { answerCommands, shipCommand } from './commands/answer.js';
import { gateCommands } from './commands/gate.js';
import { contentCommands, statusCommands } from './commands/look.js';
import { machineCommands } from './commands/machine.js';
import { mergeCommands, receiptCommands } from './commands/merge.js';
import { rubricCommands } from './commands/rubric.js';
import { scheduleCommands } from './commands/schedule.js';
import { batchCommands, continueCommand, startCommands } from './commands/start.js';

const GROUPS = {
  'Start here:': [startCommands, shipCommand, mergeCommands],
  'See how it is going:': [statusCommands, contentCommands],
  'Answer a loop:': [answerCommands, continueCommand],
  'Set the bar:': [gateCommands, rubricCommands],
  'Run many loops:': [batchCommands, scheduleCommands],
  'Work inside another agent:': [agentCommands],
  'Require approval in CI:': [receiptCommands],
  'Set up this machine:': [machineCommands],
};

const FIRST_STEPS = `
New here? \`countersign demo\` needs no API key. In your own repository, try:
  countersign run "Describe a change"`;

/** A command imports the library only as it runs, which keeps `--help` quick. */
export function createProgram(): Command {
  const program = new Command('countersign')
    .description('One agent writes, and judges that it cannot influence decide. Each task is a loop of such rounds.')
    .version((createRequire(import.meta.url)('countersign/package.json') as { version: string }).version)
    .configureHelp({ subcommandTerm: (command) => command.name() })
    .addHelpText('after', FIRST_STEPS)
    .enablePositionalOptions()
    .exitOverride();
  for (const [heading, parts] of Object.entries(GROUPS)) for (const add of parts) add(program.commandsGroup(heading));
  return program.helpCommand('help [command]', "show a command's options");
}
