import { groupedBy } from '../../common/lists.js';
import { withoutPasswords } from '../../common/text.js';
import type { Db } from '../../ledger/ledger.js';
import { landingBranches, stillNeeded } from '../../ledger/prune.js';
import { resultsOf } from '../../ledger/results.js';
import { nameOf } from '../../workspace/git/repository.js';
import { branchesInUse, type OwnBranch } from './branches.js';
import type { Aimed, Targets } from './landed.js';

// Which of Countersign's own branches have served their purpose.

type Made = Aimed & OwnBranch & { isForPullRequest: boolean };

/** The branches whose result has landed, in these repositories or else in all. `whyKept` is null where one may go. */
export async function landedBranches(
  db: Db,
  targets: Targets,
  sources?: string[],
): Promise<(Made & { whyKept: string | null })[]> {
  const ofLoops = await resultsOf(db, { sources });
  const ofLandings = (await landingBranches(db)).filter(
    ({ repository }) => sources?.includes(withoutPasswords(repository.location)) ?? true,
  );
  const tips = await targets.branchTipsOf([...ofLoops, ...ofLandings]);
  const existing = <T extends Aimed>(all: T[]): (T & OwnBranch)[] =>
    all.filter((one): one is T & OwnBranch => tips.has(one.id));
  const [loops, landings] = [existing(ofLoops), existing(ofLandings)];
  const standings = new Map([...(await targets.ofLoops(db, loops)), ...(await targets.of(landings))]);
  const needed = await stillNeeded(db);

  const found: (Made & { whyKept: string | null })[] = [];
  const all: Made[] = [...loops, ...landings];
  const locations = new Set([
    ...all.map(({ repository }) => repository.location),
    ...needed.map(({ source }) => source),
  ]);
  const names = new Map([...locations].map((location) => [location, nameOf(location)]));
  for (const [name, made] of groupedBy(all, ({ repository }) => names.get(repository.location) ?? '')) {
    // A name that was deleted may have been delivered to again. Then the delivery that the branch has counts.
    const landed = [...groupedBy(made, ({ branch }) => branch).values()]
      .flatMap((alike) => alike.findLast(({ id, commit }) => tips.get(id) === commit) ?? alike.slice(-1))
      .filter(({ id }) => standings.get(id)?.presence === 'landed');
    // Any worktree of the repository will do, and one with a checkout here sees more than its URL.
    const repository = (landed.find((one) => one.repository.host !== null) ?? landed[0])?.repository;
    if (!repository) continue;
    const inUse = await branchesInUse(repository);
    const aimedAt = new Set(made.map(({ id }) => standings.get(id)?.target));
    const users = needed.filter(({ source }) => names.get(source) === name);
    const whyKept = ({ id, branch, commit, isForPullRequest, repository: { host } }: Made): string | null => {
      const user = users.find((one) => one.loops.includes(id) || one.branches.includes(branch));
      if (tips.get(id) !== commit) return 'It has moved on since it was delivered.';
      if (inUse.has(branch)) return 'It is checked out.';
      if (user) return `${user.id} still needs it.`;
      if (aimedAt.has(branch)) return 'It is the target of another result.';
      return host === null && isForPullRequest ? 'It is the branch of a pull request.' : null;
    };
    found.push(...landed.map((one) => ({ ...one, repository, whyKept: whyKept(one) })));
  }
  return found;
}
