import { posix } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import type { CommandResult } from '../commands/command.js';
import { runConfined } from '../commands/confine.js';
import { formatDuration } from '../common/duration.js';
import { shellQuote } from '../common/shell.js';
import type { Workspace } from '../disk/workspace.js';
import type { Testbed } from '../gate/testbed.js';
import { IDENTITY } from '../git/base.js';
import { visibleChecks } from '../types/rubric.js';

/** A check may be given one of these by name. A writer's command never is. */
const MODEL_LOGIN = /^(ANTHROPIC|CLAUDE|OPENAI|CODEX)_/;
/** Where `setup` usually puts a project's own programs. */
const PROGRAM_FOLDERS = ['.venv/bin', '.tools/bin', 'node_modules/.bin'];

/** Unconfined, a model's commands could do anything that the user can, so the user has to have asked for that. */
export function offersShell({ confinement, spec }: Testbed): boolean {
  return confinement.sandboxed || spec.sandbox === 'off';
}

export function shellHasNetwork({ confinement, rubric }: Testbed): boolean {
  return !confinement.sandboxed || visibleChecks(rubric).some(({ network }) => network);
}

/** Runs a writer's command with the rights of the visible checks, and says how it went. */
export async function runInShell(
  testbed: Testbed,
  workspace: Workspace,
  shell: string,
  timeoutMs: number,
): Promise<string> {
  const checks = visibleChecks(testbed.rubric);
  // A writer is told of paths from the root, whichever folder its work is in.
  const fromRoot = { ...testbed.confinement, dir: '' };
  const result = await runConfined(workspace, fromRoot, {
    purpose: 'check',
    shell: withProjectPrograms(shell, testbed.confinement.dir),
    env: IDENTITY,
    timeoutMs,
    network: shellHasNetwork(testbed),
    names: checks.flatMap(({ env }) => env).filter((name) => !MODEL_LOGIN.test(name)),
    // A script that a command names by its absolute path is mounted, and only an owner's command may choose one.
    parts: checks.map(({ run }) => run),
  });
  const output = stripVTControlCharacters(result.output).trimEnd();
  return `${endingOf(result, timeoutMs)}\n${output === '' ? '(no output)' : output}`;
}

/** A project's conventions say `pytest` or `pnpm test`, and take an activated environment for granted. */
function withProjectPrograms(shell: string, dir: string): string {
  const roots = [...new Set([dir, ''])];
  const folders = roots.flatMap((root) => PROGRAM_FOLDERS.map((folder) => posix.join(root, folder)));
  const entries = folders.map((folder) => `"$PWD"/${shellQuote(folder)}`);
  return `PATH=${entries.join(':')}:$PATH; ${shell}`;
}

function endingOf({ timedOut, exitCode }: CommandResult, timeoutMs: number): string {
  if (timedOut) return `The command timed out after ${formatDuration(timeoutMs)}, and was stopped.`;
  return exitCode === null ? 'The command was killed by a signal.' : `Exit code ${exitCode}.`;
}
