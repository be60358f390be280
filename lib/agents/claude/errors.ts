import { APIError } from '@anthropic-ai/sdk';
import { messageOf, type StepError } from '../../common/errors.js';
import { classify } from '../failure.js';

export function outgrewContext(error: unknown): boolean {
  if (!(error instanceof APIError)) return false;
  return (
    error.status === 413 || (error.status === 400 && /prompt is too long|context (window|limit)/i.test(error.message))
  );
}

export function stepErrorOf(error: unknown, model: string, secret: string): StepError {
  const response: APIError | null = error instanceof APIError ? error : null;
  const said = [response?.type, response?.errorCode, ...causesOf(error)].filter(Boolean).join(': ');
  return classify({
    model,
    status: response?.status,
    // A gateway may repeat the key that it refuses.
    said: said.replaceAll(secret, '[key]'),
    resetAtMs: response?.headers ? resetOf(response.headers, response.status) : null,
  });
}

function causesOf(error: unknown, depth = 3): string[] {
  const cause = error instanceof Error && depth > 0 ? error.cause : undefined;
  return [messageOf(error), ...(cause ? causesOf(cause, depth - 1) : [])];
}

function resetOf(headers: Headers, status: number | undefined): number | null {
  const now = Date.now();
  const told =
    timeOf(headers.get('retry-after-ms'), (ms) => now + ms) ??
    timeOf(headers.get('retry-after'), (seconds) => now + seconds * 1000);
  if (told !== null || status !== 429) return told;

  // Each rate limit has its own reset header. Wait for all that are used up or, if none is, for the earliest.
  const allowances = [...headers].flatMap(([name, value]) => {
    const atMs = /^anthropic-ratelimit-.*reset$/.test(name) ? timeOf(value, (seconds) => seconds * 1000) : null;
    return atMs === null || atMs <= now
      ? []
      : [{ atMs, usedUp: headers.get(name.replace(/reset$/, 'remaining')) === '0' }];
  });
  const usedUp = allowances.filter((allowance) => allowance.usedUp);
  if (usedUp.length > 0) return Math.max(...usedUp.map(({ atMs }) => atMs));
  return allowances.length > 0 ? Math.min(...allowances.map(({ atMs }) => atMs)) : null;
}

/** A header holds a number or a date. */
function timeOf(header: string | null, fromNumber: (value: number) => number): number | null {
  if (!header) return null;
  const atMs = Number.isNaN(Number(header)) ? Date.parse(header) : fromNumber(Number(header));
  return Number.isFinite(atMs) ? Math.ceil(atMs) : null;
}
