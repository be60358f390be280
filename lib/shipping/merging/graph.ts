import { git, type GitOptions } from '../../workspace/git/git.js';
import { log, type Logged } from './commits.js';
import { filesOf } from './diffs.js';
import type { Result } from './presence.js';

/** The commits of a branch and of some results, back to where they all meet. It answers without asking git again. */
export class Graph {
  /** The branch's own, oldest first. A merge that changed nothing, as with `-s ours`, has brought none. */
  readonly branch: Logged[];
  private readonly onBranch: Set<string>;
  private readonly places: Map<string, number>;

  /** Parents come before their children in `commits`. */
  private constructor(
    private readonly commits: Logged[],
    head: string,
    emptyMerges: Set<string>,
  ) {
    this.places = new Map(commits.map(({ hash }, i) => [hash, i]));
    this.branch = this.walk(head, () => true, emptyMerges);
    this.onBranch = new Set(this.branch.map(({ hash }) => hash));
  }

  /** Commits that the repository lacks are left out. */
  static async read(history: GitOptions, head: string, results: Result[]): Promise<Graph> {
    const wanted = new Set(results.flatMap(({ base, commit }) => [base, commit]));
    const input = [...wanted].join('\n');
    const known = new Set((await git(['cat-file', '--batch-check=%(objectname)'], { ...history, input })).split('\n'));
    const bases = new Set(results.map(({ base }) => base).filter((base) => known.has(base)));
    const fork = bases.size > 0 && (await git(['merge-base', '--octopus', head, ...bases], { ...history, allow: [1] }));
    const tips = [...wanted].filter((hash) => known.has(hash));
    const commits = await log(history, [head, ...tips, ...(fork ? ['--not', `${fork}^@`] : [])]);
    return new Graph(commits, head, await emptyMergesAmong(history, commits));
  }

  get(hash: string): Logged | undefined {
    return this.commits[this.places.get(hash) ?? -1];
  }

  isOnBranch(hash: string): boolean {
    return this.onBranch.has(hash);
  }

  /** Whether a commit is `top`, or one of its ancestors. */
  isBelow(hash: string, top: string): boolean {
    const place = this.placeOf(hash);
    return hash === top || this.walk(top, (one) => this.placeOf(one) >= place)[0]?.hash === hash;
  }

  /** Oldest first. */
  commitsOf({ base, commit }: Result): Logged[] {
    return this.walk(commit, (one) => !this.isBelow(one, base));
  }

  private placeOf(hash: string): number {
    return this.places.get(hash) ?? -1;
  }

  /** `top` and its ancestors, as far as they pass the test. Oldest first. Of `skipped` merges, only the first parent counts. */
  private walk(top: string, test: (hash: string) => boolean, skipped?: Set<string>): Logged[] {
    const found: Logged[] = [];
    const reached = new Set([top]);
    // The loop also visits the parents that it adds.
    for (const hash of reached) {
      const commit = this.get(hash);
      if (!commit || !test(hash)) continue;
      found.push(commit);
      for (const parent of skipped?.has(hash) ? commit.parents.slice(0, 1) : commit.parents) reached.add(parent);
    }
    return found.sort((a, b) => this.placeOf(a.hash) - this.placeOf(b.hash));
  }
}

async function emptyMergesAmong(history: GitOptions, commits: Logged[]): Promise<Set<string>> {
  const merges = commits.filter(({ parents }) => parents.length > 1);
  if (merges.length === 0) return new Set();
  const files = await filesOf(
    history,
    merges.map(({ hash, parents: [base = ''] }) => ({ base, commit: hash })),
  );
  return new Set(merges.filter((_, i) => files[i]?.length === 0).map(({ hash }) => hash));
}
