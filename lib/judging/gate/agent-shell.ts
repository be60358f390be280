import { posix } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { formatDuration, shellQuote } from '../../common/text.js';
import { visibleChecks } from '../../rubric/rubric.js';
import { type ConfinedCommand, runConfined } from '../../workspace/commands/confine.js';
import type { Workspace } from '../../workspace/disk/workspace.js';
import { IDENTITY } from '../../workspace/git/base.js';
import type { CommandResult } from '../../workspace/sandbox/command.js';
import type { Harness } from './harness.js';

/** Where `setup` usually puts a project's own programs. */
const PROGRAM_FOLDERS = ['.venv/bin', '.tools/bin', 'node_modules/.bin'];

/** Runs a command that a model has written, confined as a check is. */
export function runShell(
  harness: Harness,
  workspace: Workspace,
  command: Pick<ConfinedCommand, 'shell' | 'timeoutMs' | 'network' | 'names'>,
): Promise<CommandResult> {
  // An agent is told of paths from the root, whichever folder its work is in.
  const fromRoot = { ...harness.confinement, dir: '' };
  return runConfined(workspace, fromRoot, {
    ...command,
    purpose: 'check',
    shell: withProjectPrograms(command.shell, harness.confinement.dir),
    env: IDENTITY,
    // The sandbox mounts scripts that `parts` names by absolute path. Use the owner's checks here, so that a model
    // cannot choose what is mounted.
    parts: visibleChecks(harness.rubric).map(({ run }) => run),
  });
}

/** Puts the project's own programs on PATH, since its instructions say `pytest` and assume an active environment. */
function withProjectPrograms(shell: string, dir: string): string {
  const roots = [...new Set([dir, ''])];
  const folders = roots.flatMap((root) => PROGRAM_FOLDERS.map((folder) => posix.join(root, folder)));
  const entries = folders.map((folder) => `"$PWD"/${shellQuote(folder)}`);
  return `PATH=${entries.join(':')}:$PATH; ${shell}`;
}

/** How a command went, for the model that asked for it. */
export function describeRun(result: CommandResult, timeoutMs: number): string {
  const output = stripVTControlCharacters(result.output).trimEnd();
  return `${endingOf(result, timeoutMs)}\n${output === '' ? '(no output)' : output}`;
}

function endingOf({ timedOut, exitCode }: CommandResult, timeoutMs: number): string {
  if (timedOut) return `The command timed out after ${formatDuration(timeoutMs)}, and was stopped.`;
  return exitCode === null ? 'The command was killed by a signal.' : `Exit code ${exitCode}.`;
}
