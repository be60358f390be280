import pLimit from 'p-limit';
import { groupedBy } from '../../common/lists.js';
import type { Db } from '../../ledger/ledger.js';
import { type Delivered, resultsAround } from '../../ledger/results.js';
import type { Landing } from '../../views/landing.js';
import type { LoopSummary } from '../../views/loop.js';
import type { Disk } from '../../workspace/disk/disk.js';
import { defaultBranchOf, historyOf } from '../../workspace/git/compare.js';
import { git } from '../../workspace/git/git.js';
import { movedTwinOf } from '../../workspace/git/remotes.js';
import { isAncestor, type Repository, resolveCommit } from '../../workspace/git/repository.js';
import { type Presence, type Sought, survey } from './survey.js';

// Whether targets have their results now. The ledger only says what to look for, and git decides.

/** A loop's result, or a landing's. With no `target`, it is meant for the default branch. */
export interface Aimed extends Sought {
  repository: Repository;
  target: string | null;
}

export interface Standing extends Pick<LoopSummary, 'overriddenRepair'> {
  /** The target's name, where that can be told. */
  target: string | null;
  /** Null where git cannot tell, as where the repository or the target has gone. */
  presence: Presence | null;
}

/** A branch, and the commits that stand for it: its own, its twin's if that is ahead, or both if they have diverged. */
interface Target {
  name: string;
  tips: string[];
  /** For a URL: the commits that its branches have. */
  offered: Set<string>;
}

/** Each ref's commit. For `HEAD`, the ref that it names. */
type Refs = Map<string, string>;

interface Limits {
  /** How long a repository at a URL may take to answer. */
  patienceMs?: number;
  /** How long its answer is used again. */
  reuseMs?: number;
}

/** The commits of so many results fit on a command line. */
const AT_ONCE = { results: 2000, targets: 8 };

/** It remembers what each target's latest commit has, so that a page which asks every second costs little. */
export class Targets {
  private readonly known = new Map<string, { tips: string; answers: Map<string, Presence | null> }>();
  private readonly remote = new Map<string, { atMs: number; refs: Promise<Refs> }>();
  private readonly ended = new Set<string>();

  constructor(
    private readonly disk: Disk,
    private readonly limits: Limits = {},
  ) {}

  /** By id. A result lands as itself, as its repair, or within one that continues it. What it builds on has to land too. */
  async ofLoops(db: Db, results: Delivered[]): Promise<Map<string, Standing>> {
    const signal = this.deadline();
    const around = new Map([...(await resultsAround(db, results)), ...results].map((one) => [one.id, one]));
    const repairs = groupedBy(around.values(), ({ repairs: id }) => id ?? '');
    const partsOf = (result: Delivered): Delivered[] => [
      ...result.builtOn.flatMap((id) => around.get(id) ?? []),
      result,
    ];
    const onTop = groupedBy(around.values(), ({ root, onTopOf }) => `${root} ${onTopOf}`);
    const withLater = (result: Delivered): Delivered[] => {
      const all = new Set([result]);
      // The loop also visits the results that it adds.
      for (const { root, commit } of all)
        for (const later of onTop.get(`${root} ${commit}`) ?? []) if (later.commit !== commit) all.add(later);
      return [...all];
    };
    const overridden = new Map<string, string>();
    const standings = await this.byTarget(results, signal, async (group, ask) => {
      const needed = [...new Set(group.flatMap(partsOf))];
      const parts = [...new Set(needed.flatMap(withLater))];
      const ofRepairs = await ask(parts.flatMap(({ id }) => repairs.get(id) ?? []));
      const asRepaired = ({ id }: Delivered): Presence | undefined =>
        (['landed', 'reverted'] as const).find((state) => repairs.get(id)?.some((one) => ofRepairs(one) === state));
      const ofOwn = await ask(parts.filter((part) => !asRepaired(part)));
      const presenceOf = (part: Delivered): Presence | null => {
        const [own = null, ...later] = withLater(part).map((one) => asRepaired(one) ?? ofOwn(one));
        return own === 'lacking' && later.includes('landed') ? 'landed' : own;
      };
      const presences = new Map(needed.map((part) => [part, presenceOf(part)]));
      for (const result of group) {
        const repair = withLater(result)
          .flatMap(({ id }) => repairs.get(id) ?? [])
          .find((one) => one.status === 'overridden' && ofRepairs(one) === 'landed');
        if (repair) overridden.set(result.id, repair.id);
      }
      return (result) => worstOf(partsOf(result).map((part) => presences.get(part) ?? null));
    });
    return new Map([...standings].map(([id, one]) => [id, { ...one, overriddenRepair: overridden.get(id) }]));
  }

  /** By id, each result for itself. */
  of(results: Aimed[]): Promise<Map<string, Standing>> {
    return this.byTarget(results, this.deadline(), (group, ask) => ask(group));
  }

  /** By id, the commit that each result's own branch has now. It lacks those that are gone or cannot be read. */
  async branchTipsOf(
    results: (Pick<Aimed, 'id' | 'repository'> & { branch: string | null })[],
  ): Promise<Map<string, string>> {
    const signal = this.deadline();
    const tips = new Map<string, string>();
    await pLimit(AT_ONCE.targets).map(
      groupedBy(results, ({ repository }) => repository.location).values(),
      async (group) => {
        const refs = group[0] && (await this.refsOf(group[0].repository, signal).catch(() => null));
        for (const { id, branch } of group) {
          const tip = branch !== null && refs?.get(`refs/heads/${branch}`);
          if (tip) tips.set(id, tip);
        }
      },
    );
    return tips;
  }

  /** How a landing's target stands to its result. */
  async ofLanding(result: Aimed): Promise<Landing['target']> {
    const { repository, target, base, commit } = result;
    const signal = this.deadline();
    // What the remote said before this landing had ended is out of date.
    if (!this.ended.has(result.id)) this.remote.delete(repository.location);
    this.ended.add(result.id);
    try {
      const now = await this.find(repository, target, signal);
      if (now.tips.includes(commit)) return 'landed';
      const presence = (await this.ask(repository, now, [result], signal))(result);
      if (presence !== 'lacking') return presence;
      const [tip = base] = now.tips;
      if (tip === base) return 'behind';
      return (await isAncestor(await historyOf(this.disk, repository, [tip], signal), tip, commit))
        ? 'behind'
        : 'moved';
    } catch {
      return null;
    }
  }

  private deadline(): AbortSignal | undefined {
    return this.limits.patienceMs === undefined ? undefined : AbortSignal.timeout(this.limits.patienceMs);
  }

  private async byTarget<T extends Aimed>(
    results: T[],
    signal: AbortSignal | undefined,
    tell: (group: T[], ask: (some: Sought[]) => Promise<Answers<Sought>>) => Promise<Answers<T>>,
  ): Promise<Map<string, Standing>> {
    const standings = new Map<string, Standing>();
    const groups = groupedBy(results, ({ repository, target }) => `${repository.location}\n${target}`).values();
    await pLimit(AT_ONCE.targets).map(groups, async (group) => {
      const { repository, target: named } = group[0] as T;
      const target = await this.find(repository, named, signal).catch(() => null);
      const answers =
        target && (await tell(group, (some) => this.ask(repository, target, some, signal)).catch(() => null));
      for (const one of group)
        standings.set(one.id, { target: target?.name ?? named, presence: answers?.(one) ?? null });
    });
    return standings;
  }

  private async find(repository: Repository, named: string | null, signal?: AbortSignal): Promise<Target> {
    if (repository.host !== null) return targetHere(repository, named);
    const refs = await this.refsOf(repository, signal);
    const name = named ?? refs.get('HEAD')?.replace('refs/heads/', '') ?? '';
    const tip = refs.get(`refs/heads/${name}`);
    if (!tip) throw new Error(`There is no branch ${name}.`);
    return { name, tips: [tip], offered: new Set(refs.values()) };
  }

  private refsOf({ location, host }: Repository, signal?: AbortSignal): Promise<Refs> {
    if (host !== null) return readRefs(location);
    const earlier = this.remote.get(location);
    if (earlier && Date.now() - earlier.atMs < (this.limits.reuseMs ?? 0)) return earlier.refs;
    const refs = readRefs(location, signal);
    this.remote.set(location, { atMs: Date.now(), refs });
    return refs;
  }

  private async ask(
    repository: Repository,
    { name, tips, offered }: Target,
    results: Sought[],
    signal?: AbortSignal,
  ): Promise<Answers<Sought>> {
    const key = `${repository.location}\n${name}`;
    const earlier = this.known.get(key);
    const answers = earlier?.tips === tips.join() ? earlier.answers : new Map<string, Presence | null>();
    this.known.set(key, { tips: tips.join(), answers });
    const keyOf = ({ base, commit }: Sought): string => `${base} ${commit}`;
    // A target that has not moved needs no look at its history.
    for (const one of results)
      if (tips.join() === one.base && one.commit !== one.base) answers.set(keyOf(one), 'lacking');

    const open = [...new Map(results.map((one) => [keyOf(one), one])).values()].filter(
      (one) => !answers.has(keyOf(one)),
    );
    for (let at = 0; at < open.length; at += AT_ONCE.results) {
      const some = open.slice(at, at + AT_ONCE.results);
      const commits = some.map(({ commit }) => commit).filter((commit) => offered.has(commit));
      const history = await historyOf(this.disk, repository, [...tips, ...commits], signal);
      const byTip = await Promise.all(tips.map((tip) => survey(history, tip, some)));
      for (const [i, one] of some.entries()) answers.set(keyOf(one), eitherOf(byTip.map((all) => all[i] ?? null)));
    }
    return (one) => answers.get(keyOf(one)) ?? null;
  }
}

type Answers<T> = (result: T) => Presence | null;

function worstOf(parts: (Presence | null)[]): Presence | null {
  const worst = (['reverted', 'lacking', null] as const).find((state) => parts.includes(state));
  return worst === undefined ? 'landed' : worst;
}

/** A pull will bring a branch what its twin has, and a revert too. */
function eitherOf(sides: (Presence | null)[]): Presence | null {
  return (['reverted', 'landed', 'lacking'] as const).find((state) => sides.includes(state)) ?? null;
}

async function targetHere(repository: Repository, named: string | null): Promise<Target> {
  const name = named ?? (await defaultBranchOf(repository));
  const [own, twin] = await Promise.all([resolveCommit(repository, name), movedTwinOf(repository.location, name)]);
  return { name, tips: twin ? [...(twin.hasDiverged ? [own] : []), twin.commit] : [own], offered: new Set() };
}

async function readRefs(location: string, signal?: AbortSignal): Promise<Refs> {
  const command = ['ls-remote', '--symref', '--', location, 'HEAD', 'refs/heads/*', 'refs/countersign/*'];
  const lines = (await git(command, { cwd: '/', asUser: true, signal })).split('\n').map((line) => line.split('\t'));
  const wanted = lines.filter(([value = '', name]) => value.startsWith('ref: ') === (name === 'HEAD'));
  return new Map(wanted.map(([value = '', name = '']) => [name, value.replace('ref: ', '')]));
}
