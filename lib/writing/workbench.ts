import type { WorkspaceTools } from '../agents/agent.js';
import type { Harness } from '../gate/testbed.js';
import type { Permissions } from '../types/draft.js';
import type { Baselines } from '../verdicts/baseline.js';
import type { Checkpoints } from './checkpoints.js';
import type { WorkingCopy } from './desk.js';
import { notableIgnored } from './ignored.js';
import { hasVisibleGate, previewGate } from './rehearse.js';
import { runInShell, shellHasNetwork } from './shell.js';

const LOST_FILES =
  '[Your work was interrupted and restored. Some ignored or temporary files were too many to keep, so run any build again.]\n';
/** A command that begins at the last moment still gets this long. */
const MIN_TIMEOUT_MS = 1000;

export interface WorkspaceToolsOptions {
  checkpoints: Checkpoints;
  permissions: Permissions;
  baselines: () => Promise<Baselines>;
  stepTimeoutMs: number;
}

/** The commands that a writer can run during one attempt. */
export function workspaceToolsOf(
  harness: Harness,
  workingCopy: WorkingCopy,
  options: WorkspaceToolsOptions,
): WorkspaceTools {
  const { checkpoints, permissions } = options;
  const deadlineMs = Date.now() + options.stepTimeoutMs;
  const notices = checkpoints.isIncomplete ? [LOST_FILES] : [];

  async function run(command: string, wantedMs: number): Promise<string> {
    const timeoutMs = Math.max(MIN_TIMEOUT_MS, Math.min(wantedMs, deadlineMs - Date.now()));
    return (notices.pop() ?? '') + (await runInShell(harness, workingCopy.workspace, command, timeoutMs));
  }

  async function check(): Promise<string> {
    const { changes, ignored } = await workingCopy.read(await workingCopy.workspace.differences());
    const work = { changes, ignored: notableIgnored(workingCopy, ignored) };
    return previewGate(harness, work, { permissions, baselines: await options.baselines() });
  }

  return {
    run,
    hasNetwork: shellHasNetwork(harness),
    check: hasVisibleGate(harness) ? check : null,
    editedPaths: () => checkpoints.editedPaths(),
  };
}
