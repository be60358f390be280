import type { WriteRequest } from '../agent.js';
import { edit, move, remove, write } from './change.js';
import { ask, giveUp } from './ending.js';
import { glob } from './glob.js';
import { grep } from './grep.js';
import { read } from './read.js';
import type { Tool } from './tool.js';
import { workbenchTools } from './workbench.js';

export const REVIEWER_TOOLS: Tool[] = [read, grep, glob];

export function writerTools({ workbench, canAsk }: Pick<WriteRequest, 'workbench' | 'canAsk'>): Tool[] {
  const endings = canAsk ? [ask, giveUp] : [giveUp];
  return [read, edit, write, remove, move, grep, glob, ...workbenchTools(workbench), ...endings];
}
