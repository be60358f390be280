import * as z from 'zod';
import { defineTool } from './tool.js';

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
