import type { CommandResult } from '../sandbox/command.js';
import { prepareAgain } from '../gate/prepare.js';
import { type Tree, withTree } from '../gate/run.js';
import { runShell } from '../gate/shell.js';
import type { Log, Testbed } from '../gate/testbed.js';
import { type Changes, NO_CHANGES } from '../types/draft.js';

export type Side = 'draft' | 'base';

/**
 * Runs a reviewer's commands, each on a copy of the draft or the base that is then thrown away. They get no network,
 * no variable of the worker's and none of the rubric's files, so what they print may go to a writer.
 */
export class ScratchCopies {
  private readonly trees: Partial<Record<Side, Promise<Tree>>> = {};

  constructor(
    private readonly testbed: Testbed,
    private readonly changes: Changes,
    private readonly log: Log,
  ) {}

  async run(side: Side, shell: string, timeoutMs: number): Promise<CommandResult> {
    const { testbed, changes, log } = this;
    this.trees[side] ??= prepareAgain(testbed, side === 'draft' ? changes : NO_CHANGES, log);
    const tree = await this.trees[side];
    return testbed.inSlot(() =>
      withTree(testbed, tree, (workspace) => runShell(testbed, workspace, { shell, timeoutMs, network: false })),
    );
  }
}
