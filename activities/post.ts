import { activityInfo, ApplicationFailure, Context } from '@temporalio/activity';
import { InputError, messageOf } from '../lib/common/errors.js';
import { loopOf } from '../lib/ledger/loops.js';
import { closeWorkflow, findOpenWorkflow } from '../lib/ledger/outbox.js';
import { POST_PREFIX } from '../lib/ledger/pull-requests.js';
import { recordPrProblem } from '../lib/ledger/status.js';
import { postLoop } from '../lib/shipping/forges/publish.js';
import { GitHubError, RateLimited } from '../lib/shipping/github/api.js';
import { assertHasLogin, currentWorkflowId, type Services, withOwnVariables } from './services.js';

const ATTEMPTS = 4;
/** A command waits for its post, so a longer rate limit is left to a person. */
const PATIENCE_MS = 5 * 60_000;

/** Publishes how a `review --post` stands. Where that fails for good, its loop needs a person. */
export async function postFindings(services: Services): Promise<void> {
  const { ledger } = services;
  const workflowId = currentWorkflowId();
  if ((await findOpenWorkflow(ledger, workflowId))?.kind !== 'post') return;
  const id = workflowId.slice(POST_PREFIX.length, workflowId.lastIndexOf(':'));
  const problem = await post(services, id).then(() => null, whyFinal);
  await ledger.transaction(async (db) => {
    if (problem !== null)
      await recordPrProblem(
        db,
        id,
        `Its findings were not posted. To try again, use \`countersign pr ${id}\`. ${problem}`,
      );
    await closeWorkflow(db, workflowId);
  });
}

async function post(services: Services, id: string): Promise<void> {
  const { spec } = await loopOf(services.ledger, id);
  await withOwnVariables(services, spec, (own) => {
    assertHasLogin(own);
    return postLoop(own, id, Context.current().cancellationSignal);
  });
}

/** Throws where Temporal is to try again. */
function whyFinal(error: unknown): string {
  const waitMs = error instanceof RateLimited ? error.until.getTime() - Date.now() : 1000 * 2 ** activityInfo().attempt;
  const isRefused =
    error instanceof GitHubError && error.status >= 400 && error.status < 500 && !(error instanceof RateLimited);
  if (isRefused || error instanceof InputError || waitMs > PATIENCE_MS || activityInfo().attempt >= ATTEMPTS)
    return messageOf(error);
  throw ApplicationFailure.create({
    message: 'GitHub has not taken the findings.',
    nextRetryDelay: Math.max(1000, waitMs),
  });
}
