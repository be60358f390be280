import { plural, short } from '../../lib/common/text.js';
import { offeredActions, waitingWrite } from './actions.js';
import { decide, type Step } from './decide.js';
import { draftOfRound, roundToShip, wasSentBack } from './rounds.js';
import type { QueuedAct } from './signals.js';
import { type DraftSummary, type LoopState, passes } from './state.js';
import { describeStatus, statusOf } from './status.js';

// What a loop says of itself in the Temporal UI. Replay compares none of these words.

/** What it is doing, its rounds so far, and how to ship. */
export function describeLoop(state: LoopState): string {
  const next = decide(state);
  const isStep = next.kind !== 'end' && next.kind !== 'wait' && next.kind !== 'escalate';
  const headline = isStep ? describeStep(state, next) : describeStatus(statusOf(next));
  const rounds = state.rounds.map(({ summary }, n) => {
    const sentBack = wasSentBack(state.rounds, n) ? ', but it went back to the writer' : '';
    return `- ${n === 0 ? 'Base' : `Round ${n}`}: ${describeDraft(summary, n)}${sentBack}`;
  });
  const draft = draftOfRound(state.rounds, roundToShip(state));
  const offered = state.outcome ? [] : offeredActions(state);
  const write = waitingWrite(state);
  const howTo = (verb: string, signal: string, hash: string): string =>
    `To ${verb}, send the signal \`${signal}\` with \`{"by": "YOU", "ticket": "…", "draft": "${hash}"}\``;
  const hint = [
    ...(write && offered.includes('allow') ? [howTo('allow', 'allow', write)] : []),
    ...(state.rounds.at(-1)?.question
      ? ['To answer the writer, send the signal `revise` with `{"by": "YOU", "ticket": "…", "note": "…"}`']
      : []),
    ...(draft && offered.includes('ship') ? [howTo('ship', 'shipIt', draft)] : []),
  ];
  const ticket = hint.length > 0 ? ['`countersign status ID --json` gives the ticket.'] : [];
  return [`**${headline}**`, rounds.join('\n'), ...hint, ...ticket].join('\n\n');
}

export function describeActs(acts: QueuedAct[]): string {
  if (acts.length === 0) return 'Look up the rubric';
  return acts.length === 1 ? `Verify the act "${acts[0]?.kind}"` : `Verify ${plural(acts.length, 'act')}`;
}

function describeDraft(summary: DraftSummary | null, n: number): string {
  if (!summary) return 'not judged yet';
  const gate = `gate ${summary.gatePassed ? 'passed' : 'failed'}${summary.score === null ? '' : ` (score ${summary.score})`}`;
  if (n === 0) return gate;
  return `draft \`${short(summary.draft)}\`, ${gate}, ${describeVerdicts(summary)}`;
}

function describeVerdicts(summary: DraftSummary): string {
  if (summary.blocking > 0) return plural(summary.blocking, 'blocking finding');
  if (summary.next) return `${summary.next} to come`;
  return passes(summary) ? 'every judge passed it' : `${summary.blocked} blocked`;
}

const JUDGING = {
  gate: 'run the checks',
  evidence: 'capture evidence',
  review: 'review',
  policy: 'judge against the policy',
};

export function describeStep(state: LoopState, step: Step): string {
  if (step.kind === 'split') return 'Propose smaller tasks';
  if (step.kind === 'deliver') return `Deliver round ${step.round} as ${step.status}`;
  const subject = step.round === 0 ? 'Base' : `Round ${step.round} of ${state.settings.maxRounds}`;
  if (step.kind === 'judge') return `${subject}: ${JUDGING[step.judge]}`;
  if (step.round === 1) return `${subject}: write`;
  const before = state.rounds.at(-1);
  if (before?.toWriter && !state.notes) return `${subject}: write, to finish the draft`;
  const toAnswer =
    before?.sentBack || before?.toWriter ? "an owner's note" : plural(before?.summary?.blocking ?? 0, 'finding');
  return `${subject}: write, to answer ${toAnswer}`;
}
