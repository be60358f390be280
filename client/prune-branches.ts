import { groupedBy } from '../lib/common/lists.js';
import { landingBranches, stillNeeded } from '../lib/ledger/prune.js';
import { resultsOf } from '../lib/ledger/results.js';
import { branchesInUse, deleteBranches, type OwnBranch } from '../lib/shipping/merging/branches.js';
import { type Aimed, Targets } from '../lib/shipping/merging/landed.js';
import { withoutPasswords } from '../lib/workspace/git/git.js';
import { nameOf } from '../lib/workspace/git/repository.js';
import type { Connection } from './connection.js';

export interface PrunedBranches {
  branches: { source: string; branch: string; commit: string }[];
  /** Those whose result has landed, and that stay all the same. */
  kept: { source: string; branch: string; reason: string }[];
}

type Made = Aimed & OwnBranch & { isForPullRequest: boolean };

/** Deletes the branches that loops and landings have made, in any repository, where git shows that they have landed. */
export async function pruneBranches(connection: Connection): Promise<PrunedBranches> {
  const db = await connection.ledger();
  const targets = new Targets(connection.disk);
  const existing = async <T extends Aimed & { branch: string | null }>(all: T[]): Promise<(T & OwnBranch)[]> => {
    const tips = await targets.branchTipsOf(all);
    return all.filter((one): one is T & OwnBranch => tips.has(one.id));
  };
  const [loops, landings] = [await existing(await resultsOf(db)), await existing(await landingBranches(db))];
  const standings = new Map([...(await targets.ofLoops(db, loops)), ...(await targets.of(landings))]);
  const hasLanded = ({ id }: Made): boolean => standings.get(id)?.presence === 'landed';

  const pruned: PrunedBranches = { branches: [], kept: [] };
  const needed = await stillNeeded(db);
  for (const [name, made] of groupedBy<Made>([...loops, ...landings], ({ repository }) =>
    nameOf(repository.location),
  )) {
    const landed = made.filter(hasLanded);
    const repository = landed[0]?.repository;
    if (!repository) continue;
    const [inUse, tips] = await Promise.all([branchesInUse(repository), targets.branchTipsOf(landed)]);
    const aimedAt = new Set(made.map(({ id }) => standings.get(id)?.target));
    const users = needed.filter(({ source }) => nameOf(source) === name);
    const whyKept = ({ id, branch, commit, isForPullRequest }: Made): string | undefined => {
      const user = users.find(({ loops: ids, branches }) => ids.includes(id) || branches.includes(branch));
      if (tips.get(id) !== commit) return 'It has moved on since it was delivered.';
      if (inUse.has(branch)) return 'It is checked out.';
      if (user) return `${user.id} still needs it.`;
      if (aimedAt.has(branch)) return 'It is the target of another result.';
      return repository.host === null && isForPullRequest ? 'It is the branch of a pull request.' : undefined;
    };

    // A name that was deleted may have been delivered to again. Then the latest delivery counts.
    const latest = [...groupedBy(made, ({ branch }) => branch).values()]
      .flatMap((all) => all.findLast(({ id, commit }) => tips.get(id) === commit) ?? all.slice(-1))
      .filter(hasLanded);
    const free = latest.filter((one) => whyKept(one) === undefined);
    const refusals = await deleteBranches(connection.disk, repository, free);
    const source = withoutPasswords(repository.location);
    for (const one of latest) {
      const { branch, commit } = one;
      const reason = whyKept(one) ?? refusals.get(branch);
      if (reason === undefined) pruned.branches.push({ source, branch, commit });
      else pruned.kept.push({ source, branch, reason });
    }
  }
  return pruned;
}
