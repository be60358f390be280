import { messageOf } from '../lib/common/errors.js';
import { pullRequestForLoop } from '../lib/forges/offers.js';
import { openPullRequest } from '../lib/forges/pull-request.js';
import { savePullRequest } from '../lib/ledger/deliveries.js';
import { warn } from '../lib/ledger/events.js';
import { viewLoop } from '../lib/ledger/view.js';
import type { Loop } from '../lib/views/loop.js';
import type { Services } from './services.js';

type Ending = Partial<Pick<Loop, 'status' | 'resultRound' | 'branch' | 'commit'>>;

/** Opens the pull request of a loop that is about to end so. The work is delivered without it, so it only warns. */
export async function openPullRequestFor(services: Services, loopId: string, ending: Ending): Promise<void> {
  const { ledger } = services;
  try {
    const loop = await viewLoop(ledger, loopId, null);
    if (!loop) return;
    const opened = await openPullRequest(services, await pullRequestForLoop(ledger, { ...loop, ...ending }), {});
    await savePullRequest(ledger, loopId, opened.pullRequest);
    for (const warning of opened.warnings) await warn(ledger, loopId, warning);
  } catch (error) {
    await warn(
      ledger,
      loopId,
      `No pull request was opened. To try again, use \`countersign pr ${loopId}\`. ${messageOf(error)}`,
    );
  }
}
