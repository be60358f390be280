import { StepError } from '../../common/errors.js';
import { LIMITS } from '../../common/limits.js';
import { clip } from '../../common/text.js';
import type { CommandResult } from '../../sandbox/command.js';
import { classify } from '../failure.js';
import { failureToRun } from '../program.js';
import { CODEX } from './login.js';

const MINUTE_MS = 60_000;

/** Why Codex ended without reporting a result. */
export function failureToStart(outcome: CommandResult): StepError {
  if (!/^Error( loading config|: Model provider)/m.test(outcome.output)) return failureToRun(CODEX, outcome);
  const message = `Codex does not accept its settings. Check the model's provider in its config.toml, and that it is ${CODEX.version} or later.`;
  return new StepError({ kind: 'person' }, message, clip(outcome.output, LIMITS.feedbackChars));
}

/** What to do about a run that failed. Codex gives the reason only in words. */
export function failureOf(said: string, model: string): StepError {
  const detail = clip(said, LIMITS.feedbackChars);
  const person = (message: string): StepError => new StepError({ kind: 'person' }, message, detail);
  const code = /(?:unexpected status|last status:) (\d{3})/.exec(said)?.[1];
  const status = code === undefined ? undefined : Number(code);

  if (/hit your usage limit/i.test(said)) {
    return new StepError({ kind: 'limit', resetAtMs: resetOf(said) }, "Codex's usage limit is reached.", detail);
  }
  if (/quota exceeded|out of credits|spend cap|upgrade to plus/i.test(said)) {
    return person("Codex's account has no credit left, or has reached its spend cap. Add credit or raise the cap.");
  }
  if (status === 401 || /missing environment variable|(log|sign) in again/i.test(said)) {
    return person('Codex has no valid login. Run `codex login`, or set CODEX_API_KEY, then retry.');
  }
  if (status === 404) return person(`The provider has no model ${model} (404). Check its name, and Codex's settings.`);
  if (/ran out of room/i.test(said)) {
    return new StepError({ kind: 'retry' }, "Codex's conversation outgrew the model's context.", detail);
  }
  // For a 400, Codex prints the response's JSON body and no status.
  if (said.startsWith('{')) return person('The provider refused the request (400).');
  const isRateLimit = status === undefined && /rate limit/i.test(said);
  return classify({ model, status: isRateLimit ? 429 : status, said, resetAtMs: null });
}

/** From "try again at 4:56 PM", which is today, or "try again at Dec 27th, 2026 4:56 PM". Both are in UTC. */
function resetOf(said: string): number | null {
  const [, date, time] = /try again at (?:(\w{3} \d+\w\w, \d{4}) )?(\d+:\d\d [AP]M)/i.exec(said) ?? [];
  if (!time) return null;
  const day = date?.replace(/\w\w,/, ',') ?? new Date().toISOString().slice(0, 10);
  const startMs = Date.parse(`${day} ${time} UTC`);
  // The seconds are left out, so the limit may last to the end of that minute.
  return Number.isNaN(startMs) ? null : startMs + MINUTE_MS;
}
