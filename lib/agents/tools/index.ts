import type { ReviewRequest, WriteRequest } from '../agent.js';
import { edit, move, remove, write } from './change.js';
import { ask, giveUp } from './ending.js';
import { glob } from './glob.js';
import { grep } from './grep.js';
import { read } from './read.js';
import type { Tool } from './tool.js';
import { runAndCheckTools, runOnCopyTool } from './workbench.js';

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
