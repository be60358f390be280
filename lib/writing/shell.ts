import type { Workspace } from '../disk/workspace.js';
import { describeRun, runShell } from '../gate/shell.js';
import type { Harness } from '../gate/testbed.js';
import { AGENTS } from '../types/agents.js';
import { visibleChecks } from '../types/rubric.js';

/** A check may list a model's login under `env`, but a writer's command never gets one. */
function isModelLogin(name: string): boolean {
  return Object.values(AGENTS).some(({ prefixes }) => prefixes.some((prefix) => name.startsWith(prefix)));
}

export function shellHasNetwork({ confinement, rubric }: Harness): boolean {
  return !confinement.sandbox || visibleChecks(rubric).some(({ network }) => network);
}

/** Runs a writer's command with the rights of the visible checks, and says how it went. */
export async function runInShell(
  harness: Harness,
  workspace: Workspace,
  shell: string,
  timeoutMs: number,
): Promise<string> {
  const given = visibleChecks(harness.rubric).flatMap(({ env }) => env);
  const names = given.filter((name) => !isModelLogin(name));
  const result = await runShell(harness, workspace, { shell, timeoutMs, names, network: shellHasNetwork(harness) });
  return describeRun(result, timeoutMs);
}
