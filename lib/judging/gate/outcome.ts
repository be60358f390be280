import { stripVTControlCharacters } from 'node:util';
import { StepError } from '../../common/errors.js';
import { LIMITS } from '../../common/limits.js';
import { clip, formatDuration } from '../../common/text.js';
import type { CommandResult } from '../../workspace/sandbox/command.js';
import { NOT_FOUND } from '../verdicts/proven.js';

export interface Failure {
  problem: string;
  excerpt: string;
}

/** As jest, vitest, c8, nyc and node:test say it, in lower case. */
const NODE_LACKS_COVERAGE = [
  ['coverage threshold for ', ' not met'],
  ['coverage does not meet ', 'threshold'],
  ['coverage for ', ' does not meet ', 'threshold'],
  ['uncovered ', ' exceed ', 'threshold'],
  ['uncovered ', ' exceeds ', 'threshold'],
];

export function pytestBlamesCoverage(output: string): boolean {
  return someLineSays(output, [['Required test coverage of ', ' not reached']]);
}

export function blamesCoverage(output: string): boolean {
  return pytestBlamesCoverage(output) || someLineSays(output.toLowerCase(), NODE_LACKS_COVERAGE);
}

/** Whether a line has all the parts of one phrase, in their order. A pattern such as `a.*b.*c` is slow on a long line. */
function someLineSays(output: string, phrases: string[][]): boolean {
  const says = (line: string, [part, ...rest]: string[]): boolean =>
    part === undefined || (line.includes(part) && says(line.slice(line.indexOf(part) + part.length), rest));
  return (output.match(/.+/g) ?? []).some((line) => phrases.some((phrase) => says(line, phrase)));
}

/** The first group of the last match of a rubric's pattern. */
export function lastMatch({ output, pattern }: { output: string; pattern: string }): string | undefined {
  let last: string | undefined;
  for (const match of stripVTControlCharacters(output).matchAll(new RegExp(pattern, 'gm'))) last = match[1];
  return last;
}

export function exitProblem(result: CommandResult, expected: number, timeoutMs: number): string | null {
  if (result.timedOut) return `timed out after ${formatDuration(timeoutMs)}`;
  if (result.exitCode === null) return 'killed by a signal';
  if (result.exitCode === expected) return null;
  // The words are ours, since what a hidden check prints must not reach its problem.
  const cause =
    result.exitCode === NOT_FOUND
      ? 'a command is not found'
      : blamesCoverage(result.output) && 'coverage is below its threshold';
  return `exit code ${result.exitCode}, expected ${expected}${cause ? ` (${cause})` : ''}`;
}

export function excerptOf(output: string): string {
  return clip(stripVTControlCharacters(output), LIMITS.feedbackChars);
}

/** How the common runners begin the line that names a failing test. */
const FAILURE_LINE = /^\s*(not ok\b|FAIL(ED)?\b|--- FAIL\b|[✖✗×●] |test \S+ \.\.\. FAILED)/;
const MAX_FAILURES = 30;
const LINE_START_CHARS = 200;
/** For the first few failures, keep the indented lines that follow. They say what was expected. */
const EXPLAINED = { failures: 5, lines: 8 };

/** Collects the lines that name failing tests, which in a long output may be neither at its start nor its end. */
export class FailureLines {
  private readonly failures = new Map<string, string[]>();
  private explaining: string[] | null = null;

  add(line: string): void {
    if (this.failures.size >= MAX_FAILURES) return;
    const start = stripVTControlCharacters(line.slice(0, LINE_START_CHARS));
    if (FAILURE_LINE.test(start)) {
      const following: string[] = [];
      this.failures.set(start.trim(), following);
      this.explaining = this.failures.size <= EXPLAINED.failures ? following : null;
    } else if (this.explaining) {
      const isIndented = /^\s/.test(start);
      if (isIndented) this.explaining.push(start);
      if (!isIndented || this.explaining.length >= EXPLAINED.lines) this.explaining = null;
    }
  }

  appendTo(excerpt: string): string {
    const missing = [...this.failures].filter(([name]) => !excerpt.includes(name)).flat(2);
    return missing.length > 0 ? `${excerpt}\nFailures named in the part left out:\n${missing.join('\n')}` : excerpt;
  }
}

/** A shell or a sandbox gives this code for a command that got SIGKILL. */
const KILLED = 128 + 9;

/** How make, xargs, cargo, go, jest and node:test say that a process of theirs got it. Their own exit code does not. */
const CHILD_KILLED =
  /^g?make(?:(?!\*\*\* ).)*\*\*\* .*(Killed|Error 137)|\(signal: 9, SIGKILL|^signal: killed$|^xargs: .* terminated by signal 9$|, signal=SIGKILL|^ +signal: 'SIGKILL'$|exitCode: null,\s+signal: 'SIGKILL'/m;

export function saysKilled(output: string): boolean {
  return CHILD_KILLED.test(output);
}

/** Whether something other than its own timeout killed a command, or a part of it. */
export function wasKilled({ exitCode, timedOut, output }: CommandResult): boolean {
  return !timedOut && (exitCode === null || exitCode === KILLED || (exitCode !== 0 && saysKilled(output)));
}

/** A failure of the machine, which must not count against the draft. */
export class KilledError extends StepError {
  constructor(output: string) {
    const message = 'A command was killed from outside, perhaps for want of memory. That is no verdict on the draft.';
    super({ kind: 'retry' }, message, excerptOf(output));
  }
}

export function throwIfKilled(result: CommandResult): void {
  if (wasKilled(result)) throw new KilledError(result.output);
}
