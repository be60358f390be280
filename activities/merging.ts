import { activityInfo, ApplicationFailure, Context } from '@temporalio/activity';
import { ServiceError } from '../lib/common/errors.js';
import type { Repository } from '../lib/git/repository.js';
import type { MergeContext } from '../lib/merging/stack.js';
import type { Services } from './services.js';

// What the activities of landings and plans share.

const GIT_ATTEMPTS = 3;

export function mergeContextOf(
  { ledger, disk }: Services,
  repository: Repository,
  target: string | undefined,
): MergeContext {
  return { db: ledger, disk, repository, target, signal: Context.current().cancellationSignal };
}

/** Git may fail for a moment. The ledger may be away for any time. */
export function throwIfWorthRetrying(error: unknown): void {
  Context.current().cancellationSignal.throwIfAborted();
  // What git said stays out of the history.
  if (error instanceof ServiceError || activityInfo().attempt < GIT_ATTEMPTS)
    throw ApplicationFailure.retryable('The step failed.');
}
