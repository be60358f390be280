import { StepError } from '../common/errors.js';
import { clip } from '../common/text.js';

/** A failed call to a model. The text of a successful reply is never searched for errors. */
export interface Failure {
  model: string;
  /** Absent where there was no response, or where the stream broke after a 200. */
  status: number | undefined;
  /** The provider's words and codes. */
  said: string;
  resetAtMs: number | null;
}

const NO_MONEY = /spend.limit|credit balance|billing_error|specified (\w+ )?API usage limits/i;
const NO_WORKSPACE = /workspace.id/i;
const NO_RETENTION = /data.retention|data.sharing/i;

/** The provider rejected the request's content, as opposed to the account or the model. */
export class InvalidRequest extends StepError {}

export function classify({ model, status, said, resetAtMs }: Failure): StepError {
  const detail = clip(said, 4000);
  const person = (message: string): StepError => new StepError({ kind: 'person' }, message, detail);
  const outage = (message: string, cause: 'provider' | 'connection' = 'provider'): StepError =>
    new StepError(resetAtMs === null ? { kind: 'outage', cause } : { kind: 'limit', resetAtMs }, message, detail);

  if (status === 529 || (status === undefined && /overloaded/i.test(said)))
    return outage('The provider is overloaded (529).');
  if (status === undefined)
    return outage('The connection to the model failed, broke off or went silent.', 'connection');
  if (status >= 500 || status === 408) return outage(`The provider failed (${status}).`);
  if (status === 402 || NO_MONEY.test(said)) {
    return person('The account has no credit left, or has reached its spend cap. Add credit or raise the cap.');
  }
  if (status === 429)
    return new StepError({ kind: 'limit', resetAtMs }, "The provider's rate limit is reached.", detail);
  if (status === 401) return person('The provider refused the key (401). Correct ANTHROPIC_API_KEY, then retry.');
  if (status === 400 && NO_WORKSPACE.test(said)) {
    return person(
      'This key needs to name a workspace. Set ANTHROPIC_CUSTOM_HEADERS="anthropic-workspace-id: YOUR_WORKSPACE_ID", then retry.',
    );
  }
  if (NO_RETENTION.test(said)) {
    return person(
      `${model} needs 30-day data retention, which your organisation or workspace does not have. Turn it on, or start again with claude-opus-5-5, which needs none: --reviewer claude:claude-opus-5-5.`,
    );
  }
  if (status === 403) return person(`The key may not use ${model} (403). Check its permissions.`);
  if (status === 404)
    return person(`The provider has no model ${model} (404). Check its name, and ANTHROPIC_BASE_URL.`);
  const refused = `The provider refused the request (${status}).`;
  return status === 400 || status === 422 ? new InvalidRequest({ kind: 'person' }, refused, detail) : person(refused);
}
