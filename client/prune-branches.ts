import { groupedBy } from '../lib/common/lists.js';
import { deleteBranches } from '../lib/shipping/merging/branches.js';
import { Targets } from '../lib/shipping/merging/landed.js';
import { landedBranches } from '../lib/shipping/merging/prunable.js';
import { withoutPasswords } from '../lib/workspace/git/git.js';
import type { Connection } from './connection.js';

export interface PrunedBranches {
  branches: { source: string; branch: string; commit: string }[];
  /** Those whose result has landed, and that stay all the same. */
  kept: { source: string; branch: string; reason: string }[];
}

/**
 * Deletes the branches that loops and landings have made, in any repository, where git shows that they have landed.
 * With `ids`, only those of these loops and landings.
 */
export async function pruneBranches(connection: Connection, ids?: string[]): Promise<PrunedBranches> {
  const { disk } = connection;
  const landed = await landedBranches(await connection.ledger(), new Targets(disk));
  const asked = landed.filter(({ id }) => ids?.includes(id) ?? true);
  const pruned: PrunedBranches = { branches: [], kept: [] };
  for (const [location, all] of groupedBy(asked, ({ repository }) => repository.location)) {
    const free = all.filter(({ whyKept }) => whyKept === null);
    const refusals = free[0] && (await deleteBranches(disk, free[0].repository, free));
    const source = withoutPasswords(location);
    for (const { branch, commit, whyKept } of all) {
      const reason = whyKept ?? refusals?.get(branch);
      if (reason === undefined) pruned.branches.push({ source, branch, commit });
      else pruned.kept.push({ source, branch, reason });
    }
  }
  return pruned;
}
