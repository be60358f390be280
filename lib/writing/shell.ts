import type { Workspace } from '../disk/workspace.js';
import { describeRun, runShell } from '../gate/shell.js';
import type { Testbed } from '../gate/testbed.js';
import { AGENTS } from '../types/agents.js';
import { visibleChecks } from '../types/rubric.js';

/** A check may list a model's login under `env`, but a writer's command never gets one. */
function isModelLogin(name: string): boolean {
  return Object.values(AGENTS).some(({ prefixes }) => prefixes.some((prefix) => name.startsWith(prefix)));
}

export function shellHasNetwork({ confinement, rubric }: Testbed): boolean {
  return !confinement.sandbox || visibleChecks(rubric).some(({ network }) => network);
}

/** Runs a writer's command with the rights of the visible checks, and says how it went. */
export async function runInShell(
  testbed: Testbed,
  workspace: Workspace,
  shell: string,
  timeoutMs: number,
): Promise<string> {
  const given = visibleChecks(testbed.rubric).flatMap(({ env }) => env);
  const names = given.filter((name) => !isModelLogin(name));
  const result = await runShell(testbed, workspace, { shell, timeoutMs, names, network: shellHasNetwork(testbed) });
  return describeRun(result, timeoutMs);
}
