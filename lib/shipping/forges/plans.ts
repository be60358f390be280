import { describeStatus } from '../../../workflows/loop/status.js';
import { InputError } from '../../common/errors.js';
import { pullRequestOf, storedReceipt } from '../../ledger/deliveries.js';
import { isUnderWay, type LandingRecord, viewLanding } from '../../ledger/landings.js';
import type { Db } from '../../ledger/ledger.js';
import { loopOf } from '../../ledger/loops.js';
import type { Loop } from '../../views/loop.js';
import type { Note } from '../receipts/notes.js';
import type { PullRequestPlan } from './pull-request.js';
import { reportOf, reportOfLanding, titleOfLanding } from './report.js';

export async function pullRequestForLoop(db: Db, loop: Loop): Promise<PullRequestPlan> {
  const { id, commit, branch } = loop;
  const { source, target, contract, author } = (await loopOf(db, id)).spec;
  if (source.kind !== 'repo') throw new InputError(`${id} works on a document, which has no branch.`);
  if (!commit) throw new InputError(`${id} has no commit for a pull request. ${whyNoCommit(loop)}`);
  return {
    repository: source,
    base: source.commit,
    commit,
    branch: branch ?? contract.given?.branch ?? `countersign/${id}`,
    target,
    body: await reportOf(db, loop),
    notes: notesOn(commit, await storedReceipt(db, id)),
    author,
    earlier: await pullRequestOf(db, id),
  };
}

export function whyNoCommit(loop: Pick<Loop, 'id' | 'status' | 'reason'>): string {
  if (loop.status === 'approved' || loop.status === 'overridden')
    return 'What it judged was not committed as it is. Commit it, and review that.';
  return `It is ${describeStatus(loop)}. See \`countersign status ${loop.id}\`.`;
}

export async function pullRequestForLanding(db: Db, landing: LandingRecord): Promise<PullRequestPlan> {
  const { id, spec, receipt, pullRequest } = landing;
  const { commit, branch } = await viewLanding(db, landing);
  if (isUnderWay(landing)) throw new InputError(`${id} is still at work. Use \`countersign wait ${id}\`.`);
  if (!commit || !branch) throw new InputError(`${id} landed nothing, so it has no commit for a pull request.`);
  return {
    repository: spec.repository,
    base: spec.tip,
    commit,
    branch,
    target: spec.onto,
    title: titleOfLanding(landing),
    body: await reportOfLanding(db, landing),
    notes: notesOn(commit, receipt),
    author: (await loopOf(db, spec.entries[0] ?? '')).spec.author,
    earlier: pullRequest,
  };
}

function notesOn(commit: string, receipt: string | null): Note[] {
  return receipt === null ? [] : [{ object: commit, line: receipt }];
}
