import { pullRequestForLanding, pullRequestForLoop } from '../lib/forges/offers.js';
import { openPullRequest } from '../lib/forges/pull-request.js';
import { parsePullRequestOptions } from '../lib/formats/options.js';
import { savePullRequest } from '../lib/ledger/deliveries.js';
import { findLanding } from '../lib/ledger/landings.js';
import type { PullRequestOptions } from '../lib/types/pull-request.js';
import type { Connection } from './connection.js';
import { readLoop } from './loops.js';

/** For a loop, or a landing. It runs here, with the caller's own logins. */
export async function pullRequest(
  connection: Connection,
  id: string,
  input: PullRequestOptions,
): Promise<{ url: string }> {
  const options = parsePullRequestOptions(input);
  const { disk, settings, progress } = connection;
  const ledger = await connection.ledger();
  const landing = await findLanding(ledger, id);
  const plan = landing
    ? await pullRequestForLanding(ledger, landing)
    : await pullRequestForLoop(ledger, await readLoop(connection, id));
  const opened = await openPullRequest({ disk, env: settings.env }, plan, options);
  await savePullRequest(ledger, id, opened.pullRequest);
  for (const warning of opened.warnings) progress(`warning: ${warning}`);
  return { url: opened.pullRequest.url };
}
