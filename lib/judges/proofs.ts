import { stripVTControlCharacters } from 'node:util';
import { LIMITS } from '../common/limits.js';
import { shellQuote } from '../common/shell.js';
import { clip } from '../common/text.js';
import { throwIfKilled } from '../gate/run.js';
import { describeRun } from '../gate/shell.js';
import type { Log } from '../gate/testbed.js';
import type { CommandResult } from '../sandbox/command.js';
import { type Rubric, visibleChecks } from '../types/rubric.js';
import { CANNOT_RUN, TIMED_OUT } from '../verdicts/proof.js';
import type { Answer, ItemVerdict } from '../verdicts/verdict.js';
import type { ScratchCopies, Side } from './copies.js';

/** Runs each proof of an answer on the draft and on the base. That changes no status. */
export async function runProofs(answer: Answer, copies: ScratchCopies, rubric: Rubric, log: Log): Promise<Answer> {
  const timeoutMs = timeoutOf(rubric);

  async function runOn(side: Side, id: string, proof: string): Promise<CommandResult> {
    const shell = `set -- ${shellQuote(proof)}; bash --norc -nc "$1" || exit ${CANNOT_RUN}; bash --norc -o pipefail -c "$1"`;
    const result = await copies.run(side, shell, timeoutMs);
    throwIfKilled(result);
    await log(`proof of item ${id} on the ${side}`, `$ ${proof.trimEnd()}\n${describeRun(result, timeoutMs)}`);
    return result;
  }

  const items: ItemVerdict[] = [];
  for (const item of answer.items) {
    if (item.proof === undefined || item.proven) {
      items.push(item);
      continue;
    }
    const draft = await runOn('draft', item.id, item.proof);
    const base = await runOn('base', item.id, item.proof);
    const proven = { draft: draft.exitCode ?? TIMED_OUT, base: base.exitCode ?? TIMED_OUT };
    const output = draft.timedOut ? describeRun(draft, timeoutMs) : stripVTControlCharacters(draft.output).trim();
    items.push({ ...item, proven, proofOutput: clip(output, LIMITS.feedbackChars) });
  }
  return { ...answer, items };
}

/** A proof gets as long as the slowest visible check, since it may run the same tests. */
function timeoutOf(rubric: Rubric): number {
  const ofChecks = visibleChecks(rubric).map(({ timeoutMs }) => timeoutMs);
  return ofChecks.length > 0 ? Math.min(LIMITS.proofMs, Math.max(...ofChecks)) : LIMITS.proofMs;
}
