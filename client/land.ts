import { InputError } from '../lib/common/errors.js';
import { groupedBy } from '../lib/common/lists.js';
import { overlaps } from '../lib/common/paths.js';
import { plural, short, some } from '../lib/common/text.js';
import { addLanding, findLanding, lockLandingsUnderWay } from '../lib/ledger/landings.js';
import type { Db } from '../lib/ledger/ledger.js';
import { findLoop, type LoopRecord } from '../lib/ledger/loops.js';
import { rubricAt } from '../lib/ledger/rubric-versions.js';
import { checkoutWith } from '../lib/shipping/merging/refs.js';
import type { LandingSpec, LeftOut } from '../lib/shipping/merging/spec.js';
import { resultOf, withPredecessors } from '../lib/shipping/merging/train.js';
import { assertCoversFollowUps, unapprovedWholes, withFollowUps } from '../lib/shipping/merging/whole.js';
import { FROM_THE_BASE } from '../lib/spec/contract.js';
import { parseLandOptions } from '../lib/spec/options.js';
import { agentText, type LandOptions, type Variables } from '../lib/spec/spec.js';
import { whyNoCommit } from '../lib/views/wording.js';
import { defaultBranchOf, historyOf } from '../lib/workspace/git/compare.js';
import { git, gitVersion, isOlder, OLDEST_GIT } from '../lib/workspace/git/git.js';
import { movedTwinOf } from '../lib/workspace/git/remotes.js';
import { listRemote, nameOf, type Repository, resolveCommit, userGit } from '../lib/workspace/git/repository.js';
import { committingOf, hasDormantSettings, settingsOf } from '../lib/workspace/git/sign.js';
import { isCheckout } from '../lib/workspace/git/store.js';
import type { Connection } from './connection.js';
import { chooseAll, type Chosen } from './land-all.js';
import { asOnPullRequests } from './latest-results.js';
import { recordOf } from './loops.js';
import { loopIdOf } from './prepare.js';
import { agentOf } from './spec.js';
import { warnIfNoWorker } from './stack.js';
import { assertCanConfine } from './start.js';

/**
 * Resolves to the landing's id. The same id with the same loops attaches to that landing. With `all`, and from the
 * dashboard, so does asking again for one that is under way.
 */
export async function startLanding(connection: Connection, ids: string[], input: LandOptions): Promise<string> {
  const options = parseLandOptions(input);
  assertIdsOrAll(ids, options);
  await assertGitCanMerge();
  const ledger = await connection.ledger();
  const id = options.id ?? loopIdOf('land', null);
  const earlier = await findLanding(ledger, id);
  if (options.all && earlier?.spec.isAll) return id;

  const chosen = options.all ? await chooseAll(connection, options) : null;
  const recordsOf = (all: string[]): Promise<LoopRecord[]> => Promise.all(all.map((one) => recordOf(connection, one)));
  const { named, warnings: ofFollowUps } = await asOnPullRequests(connection, await recordsOf(chosen?.ids ?? ids));
  for (const loop of named) await assertCoversFollowUps(ledger, loop);
  const entries = await withFollowUps(ledger, withPredecessors(named));
  const loops = await recordsOf(entries);
  if (earlier?.spec.entries.join() === entries.join()) return id;
  if (earlier || (await findLoop(ledger, id))) throw new InputError(`The id "${id}" is taken. Choose another.`);

  await assertCanConfine(connection, loops);
  const { warnings: ofTarget, ...asked } = await specOf(connection, { id, loops, chosen }, options);
  const spec = await withVariables(connection, asked, loops);
  const { left, warnings } = await lookOver(spec.repository, loops);
  const queued = loops.filter((loop) => !left.some((one) => one.id === loop.id));
  if (loops.length > 0) await connection.refreshStack();
  warnings.push(
    ...(chosen?.warnings ?? []),
    ...ofFollowUps,
    ...ofTarget,
    ...overridden(queued),
    ...(await unapprovedWholes(ledger, queued)),
    ...(await leftBehind(connection, spec, queued)),
  );
  const begun = await ledger.transaction(async (db) => {
    const same = options.all || !connection.isAtTerminal ? await sameUnderWay(db, spec, options) : null;
    if (!same) await addLanding(db, { id, taskQueue: connection.settings.taskQueue, spec, left, warnings });
    return same ?? id;
  });
  if (loops.length > 0) await warnIfNoWorker(connection);
  return begun;
}

function assertIdsOrAll(ids: string[], { all, repo }: LandOptions): void {
  if (!Array.isArray(ids)) throw new InputError('The loops to land are a list of ids. With `all`, it is empty.');
  if (all && ids.length > 0) throw new InputError('--all chooses the loops itself. Give either ids or --all.');
  if (!all && ids.length === 0) throw new InputError('Name the loops to land, or give --all.');
  if (!all && repo !== undefined) throw new InputError('--repo goes with --all. A loop knows its own repository.');
}

/** Two landings of one result on one target would pay for the gate twice, and only one could move the target. */
async function sameUnderWay(db: Db, spec: LandingSpec, { id, branch }: LandOptions): Promise<string | null> {
  const rivals = (await lockLandingsUnderWay(db)).filter(
    ({ spec: other }) => other.onto === spec.onto && other.entries.some((entry) => spec.entries.includes(entry)),
  );
  const termsOf = ({ entries, update, repair }: LandingSpec): string =>
    JSON.stringify([
      entries,
      update,
      repair && [repair.writer && agentText(repair.writer), repair.maxRounds, repair.budgetUsd],
    ]);
  const same = rivals.find(
    (other) =>
      (id ?? other.id) === other.id &&
      (branch ?? other.spec.branch) === other.spec.branch &&
      termsOf(other.spec) === termsOf(spec),
  );
  const [rival] = rivals;
  if (same || !rival) return same?.id ?? null;
  throw new InputError(
    `${rival.id} is already landing some of these on ${spec.onto}. Wait for it or cancel it, then land again.`,
  );
}

export async function assertGitCanMerge(): Promise<void> {
  const version = await gitVersion();
  if (isOlder(version, OLDEST_GIT.merging))
    throw new InputError(`Merging results needs git ${OLDEST_GIT.merging} or later. This is ${version}.`);
}

/** A result that is put on a branch which lacks commits of its remote twin cannot be pushed, and was not judged with them. */
async function startOf(
  repository: Repository,
  onto: string,
): Promise<Pick<LandingSpec, 'tip' | 'behindAt'> & { warnings: string[]; divergence?: string }> {
  const tip = await resolveCommit(repository, onto);
  const twin = repository.host === null ? null : await movedTwinOf(repository.location, onto);
  if (!twin) return { tip, warnings: [] };
  if (!twin.hasDiverged)
    return {
      tip: twin.commit,
      behindAt: tip,
      warnings: [`${onto} is behind ${twin.name}, so the results go on top of that.`],
    };
  const cause = `${onto} and ${twin.name} each have commits that the other lacks.`;
  return { tip, divergence: cause, warnings: [`${cause} The gate does not see those of ${twin.name}.`] };
}

async function specOf(
  connection: Connection,
  { id, loops, chosen }: { id: string; loops: LoopRecord[]; chosen: Chosen | null },
  options: LandOptions,
): Promise<LandingSpec & { warnings: string[] }> {
  const repository = chosen?.repository ?? repositoryOf(loops);
  const onto = chosen?.onto ?? options.onto ?? (await targetOf(repository, loops));
  const { divergence, ...start } = await startOf(repository, onto);
  if (divergence && options.onto === undefined && loops.length > 0)
    throw new InputError(`${divergence} Pull first, or name one of them with --onto.`);
  const branch = (options.branch ?? 'countersign/{id}').replaceAll('{id}', id);
  const refs = [...(await listRemote(repository.location, ['refs/heads/*'])).keys()];
  const taken = refs.find((ref) => overlaps(ref, `refs/heads/${branch}`));
  if (taken)
    throw new InputError(
      `The repository has ${taken}, so ${branch} could not be made. ${connection.isAtTerminal ? 'Name another with --branch' : 'Rename or delete it'}.`,
    );
  const { update = false, writer, maxRounds, budget: budgetUsd } = options;
  if (update && !refs.includes(`refs/heads/${onto}`))
    throw new InputError(`Only a branch of the repository can be moved, and "${onto}" is none. Name one with --onto.`);
  const repair =
    options.repair === false
      ? null
      : { writer: writer === undefined ? undefined : agentOf(writer), maxRounds, budgetUsd };
  const place = await withSettingsOf(onto, repository, update);
  const committing = await committingOf(settingsOf(place));
  const entries = loops.map((loop) => loop.id);
  return { repository: place, onto, ...start, entries, branch, update, repair, committing, isAll: options.all };
}

/** A branch's own settings hold only in the worktree that has it checked out, so its commits are made there. */
async function withSettingsOf(onto: string, repository: Repository, update: boolean): Promise<Repository> {
  const { location, host } = repository;
  if (host === null || !(await hasDormantSettings(location, onto))) return repository;
  const checkout = await checkoutWith(location, `refs/heads/${onto}`);
  if (checkout !== null && isCheckout(checkout)) return { location: checkout, host };
  if (!update) return repository;
  throw new InputError(
    `Git has settings for ${onto} alone (includeIf "onbranch"), which may sign its commits. Check ${onto} out, here or in another worktree.`,
  );
}

/** A repair keeps the variables of the loop that it repairs, unless it gets another writer. */
async function withVariables(connection: Connection, spec: LandingSpec, loops: LoopRecord[]): Promise<LandingSpec> {
  const { repair } = spec;
  const own = { ...spec, variables: connection.variables() };
  if (!repair?.writer) return own;

  const variables: Record<string, Variables> = {};
  for (const loop of loops) {
    const rubric = await rubricAt(await connection.ledger(), loop.standing.version);
    const rebinding = connection.rebindingOf({ ...loop.spec, writer: repair.writer, contract: FROM_THE_BASE }, rubric);
    if (rebinding) variables[loop.id] = rebinding.variables;
    if (rebinding?.changed.length)
      connection.progress(`warning: A repair of ${loop.id} gets this shell's ${some(rebinding.changed, 20)}.`);
  }
  return { ...own, repair: { ...repair, variables } };
}

function repositoryOf(loops: LoopRecord[]): Repository {
  const sources = loops.map(({ id, spec: { source } }) => {
    if (source.kind !== 'repo') throw new InputError(`${id} works on a document, which has no branch to land.`);
    return { location: source.location, host: source.host };
  });
  const [first] = sources;
  if (
    first &&
    sources.every(({ location, host }) => host === first.host && nameOf(location) === nameOf(first.location))
  )
    return first;
  const named = some([...new Set(loops.map(({ source }) => source))]);
  throw new InputError(`These loops work on several repositories: ${named}. Land each one's loops apart.`);
}

async function targetOf(repository: Repository, loops: LoopRecord[]): Promise<string> {
  const targets = [...new Set(loops.flatMap(({ spec }) => spec.target ?? []))];
  if (targets.length > 1)
    throw new InputError(`These loops began on several branches: ${some(targets)}. Name one with --onto.`);
  return targets[0] ?? defaultBranchOf(repository);
}

/** Finds the loops that have nothing to land. */
async function lookOver(repository: Repository, loops: LoopRecord[]): Promise<{ left: LeftOut[]; warnings: string[] }> {
  const { location, host } = repository;
  const tips = await listRemote(location, ['refs/heads/*']);
  const left: LeftOut[] = [];
  const warnings: string[] = [];
  for (const loop of loops) {
    const { id, commit, branch } = loop;
    const tip = tips.get(`refs/heads/${branch}`);
    const isThere = async (): Promise<boolean> =>
      host === null || (await userGit(location, ['rev-parse', '-q', '--verify', `${commit}^{commit}`], [1])) !== '';
    if (!commit) left.push({ id, reason: whyNoCommit(loop) });
    else if (tip !== commit && !(await isThere()))
      left.push({ id, reason: `The repository no longer has its commit, ${short(commit)}.` });
    else if (tip && tip !== commit)
      warnings.push(`${branch} has moved on from ${short(commit)}. Only what was judged lands.`);
  }
  return { left, warnings };
}

function overridden(loops: LoopRecord[]): string[] {
  const ids = loops.filter(({ status }) => status === 'overridden').map(({ id }) => id);
  return ids.length > 0 ? [`Overridden, and not approved: ${some(ids)}. With that, the landing fails \`verify\`.`] : [];
}

/** Only a loop's own commits land. It was judged on top of its base's, which the target may lack. */
async function leftBehind({ disk }: Connection, spec: LandingSpec, loops: LoopRecord[]): Promise<string[]> {
  const { repository, onto, tip } = spec;
  const alone = loops.filter((loop) => !loop.spec.builtOn?.length);
  const byBase = groupedBy(alone, (loop) => resultOf(loop).base);
  byBase.delete(tip);
  const warnings: string[] = [];
  for (const [base, onIt] of byBase) {
    const history = await historyOf(disk, repository, [tip, base]);
    const lacking = ['rev-list', '--count', '--no-merges', '--cherry-pick', '--right-only', `${tip}...${base}`];
    const count = Number(await git(lacking, history));
    const ids = onIt.map(({ id }) => id);
    if (count > 0)
      warnings.push(
        `The base of ${some(ids)} has ${plural(count, 'commit')} that ${onto} lacks. That work does not land.`,
      );
  }
  return warnings;
}
