import { condition } from '@temporalio/workflow';
import type { Wait } from '../lib/loop/decide.js';
import { bestRound } from '../lib/loop/rounds.js';
import { control } from './activities.js';
import type { Run } from './run.js';

const SIGNAL_GRACE_MS = 30_000;

/** Every wait. It returns when there is something to decide anew: an act, a lifted limit, or the end of patience. */
export async function waitFor(run: Run, reason: Wait['reason']): Promise<void> {
  const { inbox, state } = run;
  const { hold, escalation } = state;
  if (run.wait?.reason !== reason) run.wait = { reason, sinceMs: Date.now() };
  const sinceMs = (reason === 'limit' ? state.limitedSinceMs : null) ?? run.wait.sinceMs;
  const giveUpAtMs = sinceMs + state.settings.waitForMs;
  const liftsAtMs = reason === 'limit' && hold?.reason === 'limit' ? hold.untilMs : Infinity;

  if (!run.announced) {
    const moved = await (reason === 'escalated' && escalation
      ? control(`Escalate: ${escalation.reason}`).recordEscalation({
          reason: escalation.reason,
          round: bestRound(state),
          open: true,
        })
      : control(`Wait: ${reason}`).recordWait({ reason, round: state.rounds.length - 1, rubric: state.rubric, hold }));
    if (moved) return run.apply(moved);
    run.announced = true;
  }

  const timeoutMs = Math.max(1, Math.min(giveUpAtMs, liftsAtMs) - Date.now());
  const summary = liftsAtMs < giveUpAtMs ? 'Until the limit lifts' : 'How long to wait for a person';
  if (await condition(() => inbox.hasMail() || inbox.cancelled, timeoutMs, { summary })) return;

  if (liftsAtMs < giveUpAtMs) return run.apply({ kind: 'limit-lifted' });
  if (await control('Look for an act on its way').isActOnItsWay({ rubric: state.rubric })) {
    await condition(() => inbox.hasMail() || inbox.cancelled, SIGNAL_GRACE_MS, { summary: 'Until that act arrives' });
  } else if (!inbox.hasMail()) {
    const last = reason === 'escalated' && escalation ? escalation.reason : 'timeout';
    run.apply({ kind: 'ended', outcome: { status: 'escalated', reason: last } });
  }
}
