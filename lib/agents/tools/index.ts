import * as z from 'zod';
import { edit, remove, write } from './change.js';
import { glob } from './glob.js';
import { grep } from './grep.js';
import { read } from './read.js';
import { defineTool, type Tool } from './tool.js';

export const GIVE_UP = 'give_up';

/** Its result is the reason, with which the conversation ends. */
const giveUp = defineTool({
  name: GIVE_UP,
  description: 'Ends the loop with no draft and hands it to a person. Only for a task that cannot be done honestly.',
  input: z.strictObject({
    reason: z.string().trim().min(1).describe('What is in the way, and what a person could change.'),
  }),
  run: ({ reason }) => Promise.resolve(reason),
});

export const REVIEWER_TOOLS: Tool[] = [read, grep, glob];
export const WRITER_TOOLS: Tool[] = [read, edit, write, remove, grep, glob, giveUp];
