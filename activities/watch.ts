import { ApplicationFailure, Context } from '@temporalio/activity';
import { InputError, messageOf } from '../lib/common/errors.js';
import { loopOf } from '../lib/ledger/loops.js';
import { awaitsPush, latestOnPullRequest } from '../lib/ledger/pull-requests.js';
import { recordPrProblem } from '../lib/ledger/status.js';
import { closeWatch, findWatch, repliesOf, updateWatch, type Watch } from '../lib/ledger/watches.js';
import { RateLimited } from '../lib/shipping/github/api.js';
import { onGitHub } from '../lib/shipping/github/pulls.js';
import { answer } from '../lib/shipping/watching/answer.js';
import { look, type Looking } from '../lib/shipping/watching/look.js';
import type { LoopStart } from '../workflows/loop/terms.js';
import { assertHasLogin, currentWorkflowId, type Services, startOfChild, withOwnVariables } from './services.js';

// The steps of `watchPullRequest`. A failure is recorded, and the next poll tries again.

/** GitHub and the network fail now and then. After this many polls in a row, a person is told. */
const FAILURES = 3;

/** Reads the pull request, and records what follows from it. Gives the follow-up to start, if there is one. */
export async function lookAtPullRequest(services: Services): Promise<LoopStart | null> {
  const { ledger } = services;
  const watch = await currentWatch(services);
  if (watch.state === 'open') await onPullRequest(services, watch, look);
  const last = await latestOnPullRequest(ledger, await loopOf(ledger, watch.loopId));
  return startOfChild(services, last.id);
}

/** Answers comments, and brings the summary up to date. Gives the time until the next look, or null at the end. */
export async function answerOnPullRequest(services: Services): Promise<number | null> {
  const { ledger, pollMs } = services;
  const before = await currentWatch(services);
  if (before.failure === null || before.state !== 'open')
    await onPullRequest(services, before, ({ on }) =>
      // A review's post edits the same summary, and so may a step of a run that was terminated.
      ledger.oneAtATime(before.url, Context.current().cancellationSignal, async () =>
        answer(ledger, await currentWatch(services), on),
      ),
    );

  const watch = await currentWatch(services);
  const { id, state, failure, hold, limitedUntil } = watch;
  const limitedMs = (limitedUntil?.getTime() ?? 0) - Date.now();
  if (limitedMs > 0) return limitedMs;
  const failures = failure === null ? 0 : watch.failures + 1;
  return ledger.transaction(async (db) => {
    await updateWatch(db, id, { failures });
    const last = await latestOnPullRequest(db, await loopOf(db, watch.loopId));
    const problem = failures >= FAILURES ? `Its watch keeps failing, and goes on trying. ${failure}` : hold;
    // A refused push has said more than the hold, which is public.
    const isSaid = failures < FAILURES && awaitsPush(last) && last.prProblem !== null;
    if (state === 'open') await recordPrProblem(db, last.id, isSaid ? last.prProblem : problem);
    // The last words on a pull request that has ended are not worth trying for ever.
    else if (state === before.state && (failure === null || failures >= FAILURES))
      return closeWatch(db, id).then(() => null);
    return state === before.state ? pollMs : 1;
  });
}

async function currentWatch({ ledger }: Services): Promise<Watch> {
  const watch = await findWatch(ledger, 'id', currentWorkflowId());
  if (watch) return watch;
  throw ApplicationFailure.nonRetryable('The ledger has no such watch, or a later one has taken its place.');
}

/** Does `work` with the login of whoever began the watch, unless GitHub has asked for a pause. */
async function onPullRequest(
  services: Services,
  watch: Watch,
  work: (looking: Looking) => Promise<void>,
): Promise<void> {
  const { ledger } = services;
  if (watch.limitedUntil && watch.limitedUntil > new Date()) return;
  const { spec, pullRequest } = await loopOf(ledger, watch.loopId);
  try {
    await withOwnVariables(services, { ...spec, variables: watch.spec.variables }, async (own) => {
      assertHasLogin(own);
      const on = pullRequest && onGitHub(pullRequest, own.env, repliesOf(ledger, watch.url));
      if (!on) throw new InputError(`${watch.url} is no pull request on GitHub.`);
      await work({ ...own, watch, on });
    });
    await updateWatch(ledger, watch.id, { failure: null });
  } catch (error) {
    await updateWatch(
      ledger,
      watch.id,
      error instanceof RateLimited ? { limitedUntil: error.until } : { failure: messageOf(error) },
    );
  }
}
