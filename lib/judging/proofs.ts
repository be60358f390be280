import { stripVTControlCharacters } from 'node:util';
import { LIMITS } from '../common/limits.js';
import { clip, shellQuote } from '../common/text.js';
import { type Rubric, visibleChecks } from '../rubric/rubric.js';
import { type Changes, NO_CHANGES } from '../workspace/draft.js';
import type { CommandResult } from '../workspace/sandbox/command.js';
import { describeRun, runShell } from './gate/agent-shell.js';
import type { Harness, Log } from './gate/harness.js';
import { throwIfKilled } from './gate/outcome.js';
import { prepareAgain } from './gate/prepare.js';
import { type Tree, withTree } from './gate/run.js';
import { defectsIn, titleOf, withDefects } from './verdicts/defects.js';
import { CANNOT_RUN, TIMED_OUT } from './verdicts/proven.js';
import type { Answer, Claim, Defect } from './verdicts/verdict.js';

// Runs the proofs of a reviewer's findings.

/** Runs each new proof of an answer on the draft and on the base. That changes no status. */
export async function runProofs(answer: Answer, copies: ScratchCopies): Promise<Answer> {
  const items: Answer['items'] = [];
  for (const item of answer.items) {
    const defects: Defect[] = [];
    for (const defect of defectsIn(item)) {
      if (defect.proof === undefined || defect.proven) {
        defects.push(defect);
        continue;
      }
      const name = `item ${item.id}`;
      const onDraft = await copies.prove('draft', name, defect.proof);
      const onBase = await copies.prove('base', name, defect.proof);
      defects.push({
        ...defect,
        proven: { draft: onDraft.exitCode, base: onBase.exitCode },
        proofOutput: onDraft.output,
      });
    }
    items.push(withDefects(item, defects));
  }
  return { ...answer, items };
}

/** Runs an earlier finding's proofs on a later draft. Gives the finding as it stands there, or null if they all pass. */
export async function stillShown<T extends Defect>(
  defect: T,
  claims: Claim[],
  copies: ScratchCopies,
): Promise<T | null> {
  for (const { proof = '', proven } of claims) {
    const { exitCode, output } = await copies.prove('draft', `"${titleOf(defect)}"`, proof);
    // The exit codes stay those with which it showed the fault.
    if (exitCode !== 0) return { ...defect, proof, proven, proofOutput: output };
  }
  return null;
}

/** A proof gets as long as the slowest visible check, since it may run the same tests. */
function timeoutOf(rubric: Rubric): number {
  const ofChecks = visibleChecks(rubric).map(({ timeoutMs }) => timeoutMs);
  return ofChecks.length > 0 ? Math.min(LIMITS.proofMs, Math.max(...ofChecks)) : LIMITS.proofMs;
}

type Side = 'draft' | 'base';

interface ProofResult {
  exitCode: number;
  output: string;
}

/**
 * Runs a reviewer's commands, each on a copy of the draft or the base that is then thrown away. They get no network,
 * no variable of the worker's and none of the rubric's files, so what they print may go to a writer.
 */
export class ScratchCopies {
  private readonly trees: Partial<Record<Side, Promise<Tree>>> = {};
  private readonly results = new Map<string, ProofResult>();

  constructor(
    private readonly harness: Harness,
    private readonly changes: Changes,
    private readonly log: Log,
  ) {}

  /** A proof is run once on each side, however often it is asked for. */
  async prove(side: Side, name: string, proof: string): Promise<ProofResult> {
    const key = `${side} ${proof}`;
    const result = this.results.get(key) ?? (await this.runProof(side, name, proof));
    this.results.set(key, result);
    return result;
  }

  private async runProof(side: Side, name: string, proof: string): Promise<ProofResult> {
    const timeoutMs = timeoutOf(this.harness.rubric);
    const shell = `set -- ${shellQuote(proof)}; bash --norc -nc "$1" || exit ${CANNOT_RUN}; bash --norc -o pipefail -c "$1"`;
    const result = await this.run(side, shell, timeoutMs);
    throwIfKilled(result);
    await this.log(`proof of ${name} on the ${side}`, `$ ${proof.trimEnd()}\n${describeRun(result, timeoutMs)}`);
    const output = result.timedOut ? describeRun(result, timeoutMs) : stripVTControlCharacters(result.output).trim();
    return { exitCode: result.exitCode ?? TIMED_OUT, output: clip(output, LIMITS.feedbackChars) };
  }

  async run(side: Side, shell: string, timeoutMs: number): Promise<CommandResult> {
    const { harness, changes, log } = this;
    this.trees[side] ??= prepareAgain(harness, side === 'draft' ? changes : NO_CHANGES, log);
    const tree = await this.trees[side];
    return harness.inSlot(() =>
      withTree(harness, tree, (workspace) => runShell(harness, workspace, { shell, timeoutMs, network: false })),
    );
  }
}
