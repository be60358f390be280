import { stripVTControlCharacters } from 'node:util';
import { formatDuration } from '../core/duration.js';
import { LIMITS } from '../core/limits.js';
import { clip } from '../core/text.js';
import type { CommandResult } from '../workspace/command.js';

export interface Failure {
  problem: string;
  excerpt: string;
}

export function exitProblem(result: CommandResult, expected: number, timeoutMs: number): string | null {
  if (result.timedOut) return `timed out after ${formatDuration(timeoutMs)}`;
  if (result.exitCode === null) return 'killed by a signal';
  return result.exitCode === expected ? null : `exit code ${result.exitCode}, expected ${expected}`;
}

export function excerptOf(output: string): string {
  return clip(stripVTControlCharacters(output), LIMITS.feedbackChars);
}

/** How the common runners begin the line that names a failing test. */
const FAILURE_LINE = /^\s*(not ok\b|FAIL(ED)?\b|--- FAIL\b|[✖✗×●] |test \S+ \.\.\. FAILED)/;
const MAX_FAILURE_LINES = 30;

/** Collects the lines that name failing tests, which in a long output may be neither at its start nor its end. */
export class FailureLines {
  private readonly lines = new Set<string>();

  readonly add = (line: string): void => {
    if (this.lines.size >= MAX_FAILURE_LINES) return;
    const start = stripVTControlCharacters(line);
    if (FAILURE_LINE.test(start)) this.lines.add(start.trim());
  };

  appendTo(excerpt: string): string {
    const missing = [...this.lines].filter((line) => !excerpt.includes(line));
    return missing.length > 0 ? `${excerpt}\nFailures named in the part left out:\n${missing.join('\n')}` : excerpt;
  }
}
