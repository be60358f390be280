/** The user's input is wrong. Nothing was started. */
export class InputError extends Error {
  override readonly name = 'InputError';
}

export class NothingToJudge extends InputError {
  constructor(why: string) {
    super(`There is nothing to judge: ${why}`);
  }
}

/** Temporal, Postgres or a program that the stack needs cannot be reached. */
export class ServiceError extends Error {
  override readonly name = 'ServiceError';
}

export class Superseded extends Error {
  override readonly name = 'Superseded';

  constructor() {
    super('A later attempt has taken this step over, or the loop has ended.');
  }
}

/** What the loop does about a step that did not finish. */
export type Recovery =
  /** Try again, a bounded number of times: more where the fault is the network's, and may pass. */
  | { kind: 'retry'; transient?: true }
  /** A provider is overloaded, or the way to it is broken: try again soon, and then wait it out. */
  | { kind: 'outage'; cause: 'provider' | 'connection' }
  /** A provider's limit: wait, until `resetAtMs` where the provider named a time. */
  | { kind: 'limit'; resetAtMs: number | null }
  /** Trying again cannot help: wait for a person. */
  | { kind: 'person' }
  | { kind: 'budget' };

export function isTransient(recovery: Recovery): boolean {
  return recovery.kind === 'outage' || (recovery.kind === 'retry' && recovery.transient === true);
}

/**
 * `message` enters Temporal's history, so it holds our own words alone.
 * What an agent, a command or a provider said goes in `detail`, which only the ledger keeps.
 */
export class StepError extends Error {
  override readonly name = 'StepError';

  constructor(
    readonly recovery: Recovery,
    message: string,
    readonly detail = '',
  ) {
    super(message);
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of a system or Postgres error, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error ? String(error.code) : undefined;
}
