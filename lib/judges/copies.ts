import { prepareAgain } from '../gate/prepare.js';
import { type Tree, withTree } from '../gate/run.js';
import { runShell } from '../gate/shell.js';
import type { Harness, Log } from '../gate/testbed.js';
import type { CommandResult } from '../sandbox/command.js';
import { type Changes, NO_CHANGES } from '../types/draft.js';

export type Side = 'draft' | 'base';

/**
 * Runs a reviewer's commands, each on a copy of the draft or the base that is then thrown away. They get no network,
 * no variable of the worker's and none of the rubric's files, so what they print may go to a writer.
 */
export class ScratchCopies {
  private readonly trees: Partial<Record<Side, Promise<Tree>>> = {};

  constructor(
    private readonly harness: Harness,
    private readonly changes: Changes,
    private readonly log: Log,
  ) {}

  async run(side: Side, shell: string, timeoutMs: number): Promise<CommandResult> {
    const { harness, changes, log } = this;
    this.trees[side] ??= prepareAgain(harness, side === 'draft' ? changes : NO_CHANGES, log);
    const tree = await this.trees[side];
    return harness.inSlot(() =>
      withTree(harness, tree, (workspace) => runShell(harness, workspace, { shell, timeoutMs, network: false })),
    );
  }
}
