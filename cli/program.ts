import { createRequire } from 'node:module';
import { Command } from 'commander';
import { answerCommands } from './usage/answer.js';
import { lookCommands } from './usage/look.js';
import { machineCommands } from './usage/machine.js';
import { mergeCommands } from './usage/merge.js';
import { rubricCommands } from './usage/rubric.js';
import { startCommands } from './usage/start.js';

const FIRST_STEPS = `
New here? \`countersign demo\` needs no API key. In your own repository, try:
  countersign run "Describe a change"`;

export function createProgram(): Command {
  const program = new Command('countersign')
    .description('One agent writes, and judges that it cannot influence decide. Each task is a loop of such rounds.')
    .version((createRequire(import.meta.url)('countersign/package.json') as { version: string }).version)
    .configureHelp({ subcommandTerm: (command) => command.name() })
    .addHelpText('after', FIRST_STEPS)
    .enablePositionalOptions()
    .exitOverride();
  startCommands(program.commandsGroup('Get work done:'));
  lookCommands(program.commandsGroup('See how it is going:'));
  answerCommands(program.commandsGroup('Answer a loop:'));
  mergeCommands(program.commandsGroup('Merge the results:'));
  rubricCommands(program.commandsGroup('Set the bar:'));
  machineCommands(program.commandsGroup('Set up this machine:'));
  return program.helpCommand('help [command]', "show a command's options");
}
