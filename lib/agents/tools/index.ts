import * as z from 'zod';
import { clip } from '../../common/text.js';
import type { ReviewRequest, WorkspaceTools, WriteRequest } from '../agent.js';
import { edit, move, remove, write } from './change.js';
import { grep } from './grep.js';
import { glob, read } from './read.js';
import { defineTool, OUTPUT_CHARS, type Tool } from './tool.js';

// Which tools each role gets, and the tools that run commands or end a step.

export const READING_TOOLS: Tool[] = [read, grep, glob];

export const refuseAllEdits = (): string => 'A judge changes nothing.';

export function reviewerTools({ role, run }: Pick<ReviewRequest, 'role' | 'run'>): Tool[] {
  if (role === 'policy') return [];
  return run ? [...READING_TOOLS, runOnCopyTool(run)] : READING_TOOLS;
}

export function writerTools({ workspaceTools, canAsk }: Pick<WriteRequest, 'workspaceTools' | 'canAsk'>): Tool[] {
  const endings = canAsk ? [ask, giveUp] : [giveUp];
  return [read, edit, write, remove, move, grep, glob, ...runAndCheckTools(workspaceTools), ...endings];
}

const DEFAULT_TIMEOUT_SECONDS = 300;
/** Linux takes no single argument over 128 KiB. */
const COMMAND_BYTES = 120_000;

const COMMAND = {
  command: z
    .string()
    .min(1)
    .refine((text) => !text.includes('\0'), 'A command cannot hold a NUL.')
    .refine((text) => Buffer.byteLength(text) <= COMMAND_BYTES, 'That is too long for one command.'),
  timeout: z.number().positive().default(DEFAULT_TIMEOUT_SECONDS).describe('In seconds.'),
};

/** The writer's `run` and `check` tools, where this loop has them. */
function runAndCheckTools({ run, check }: WorkspaceTools): Tool[] {
  return [...(run ? [shellTool(run)] : []), ...(check ? [checkTool(check)] : [])];
}

function shellTool(run: NonNullable<WorkspaceTools['run']>): Tool {
  return defineTool({
    name: 'run',
    description:
      'Runs a bash command from the root of the workspace, and gives its exit code and output. What it changes in the workspace is kept, and is part of your work. Each call is a new shell with no input, and all that it starts ends with it, so start a server and use it in one call. Long output loses its middle: send it to a file in $TMPDIR, which lasts between calls, and search that.',
    input: z.strictObject(COMMAND),
    edits: true,
    run: async ({ command, timeout }) => clip(await run(command, timeout * 1000), OUTPUT_CHARS),
  });
}

/** A reviewer's `run`. */
function runOnCopyTool(run: NonNullable<ReviewRequest['run']>): Tool {
  return defineTool({
    name: 'run',
    description: `Runs a bash command from the root of a fresh copy of the draft or of the base, with the project's dependencies installed, and gives its exit code and output. It has no network, and ${DEFAULT_TIMEOUT_SECONDS} seconds at most. The copy is thrown away after each call, so write a script and run it in one command.`,
    input: z.strictObject({ ...COMMAND, on: z.enum(['draft', 'base']).default('draft') }),
    async run({ command, timeout, on }) {
      const timeoutMs = Math.min(timeout, DEFAULT_TIMEOUT_SECONDS) * 1000;
      return clip(await run(on, command, timeoutMs), OUTPUT_CHARS);
    },
  });
}

function checkTool(check: NonNullable<WorkspaceTools['check']>): Tool {
  return defineTool({
    name: 'check',
    description:
      "Runs the visible checks on a clean copy of your work so far, as the gate will, also with the base's tests. Says what fails, which tests you retire, and what would be left out of the draft. It changes nothing, uses no round, and is no verdict.",
    input: z.strictObject({}),
    run: async () => clip(await check(), OUTPUT_CHARS),
  });
}

export const ask = defineTool({
  name: 'ask',
  description:
    'Stops your work and puts a question to an owner, who may take hours to answer. You go on with the answer and the files of your work. A git stash, ignored files and $TMPDIR are not kept.',
  input: z.strictObject({
    question: z.string().trim().min(1).describe('It stands alone: the choice, the options, and which you would take.'),
  }),
  ends: 'asked',
  run: ({ question }) => Promise.resolve(question),
});

export const giveUp = defineTool({
  name: 'give_up',
  description: 'Ends the loop and hands it to a person, with your files. Only for a task that cannot be done honestly.',
  input: z.strictObject({
    reason: z.string().trim().min(1).describe('What is in the way, and what a person could change.'),
  }),
  ends: 'gave-up',
  run: ({ reason }) => Promise.resolve(reason),
});
