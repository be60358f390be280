import { decide, type Wait } from './decide.js';
import type { LoopState } from './state.js';
import { describeStatus, statusOf } from './status.js';

// A refusal ends with the command that does what the person wanted.

export function toContinue(id: string): string {
  return `To have a writer go on from its draft, use \`countersign continue ${id} --note TEXT\`.`;
}

export function toAnswer(id: string): string {
  return `Answer it with \`countersign revise ${id} --note TEXT\`.`;
}

export function hasEnded(id: string, status: string): string {
  return `the loop has ended as ${status}. ${toContinue(id)}`;
}

export const IS_BEING_CANCELLED =
  'the loop has been cancelled, and ends as soon as it can. `countersign continue` goes on from its draft.';

export function wouldBeOverridden(id: string): string {
  const why = 'the draft has not passed, was sent back, or passed before an edit of the rubric';
  return `the loop would end as overridden: ${why}. See \`countersign status ${id}\`.`;
}

/** The state that the loop is in, and the commands that fit it. */
export function whatNow(id: string, state: LoopState): string {
  const next = decide(state);
  const command = (name: string, rest = ''): string => `\`countersign ${name} ${id}${rest}\``;
  const sendBack = command(state.settings.noWriter ? 'continue' : 'revise', ' --note TEXT');
  const asksOnly = state.rounds.at(-1)?.question === 'alone';
  const advice: Record<Wait['reason'], string> = {
    ship: `Use ${command('ship')}, or ${sendBack}.`,
    permission: asksOnly ? toAnswer(id) : `Use ${command('allow')}, or ${sendBack}.`,
    rubric: 'Use `countersign rubric approve`, or `countersign rubric reject`.',
    evidence: `Use ${command('retry')}, or ${command('ship')}.`,
    error: `Mend the cause, then use ${command('retry')}.`,
    limit: `Use ${command('retry')} to try at once.`,
    escalated: `Use ${command('continue', ' --note TEXT')} for more rounds, or ${command('ship')} for its best draft.`,
  };
  const toDo = next.kind === 'wait' ? advice[next.reason] : `Use ${command('wait')} to follow it.`;
  return `The loop is ${describeStatus(statusOf(next))}. ${toDo}`;
}
