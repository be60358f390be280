import { idsAtRest } from '../../lib/ledger/list-loops.js';
import { findSandbox } from '../../lib/sandbox/find.js';
import { FILES, idOf, type RunName, taskOf, writerOf } from './cases.js';
import type { Playground } from './playground.js';

/** The loops of one run, in a repository of their own. */
export class LoopSet {
  private readonly repo: string;
  private readonly ids: string[] = [];

  constructor(
    private readonly playground: Playground,
    private readonly name: RunName,
  ) {
    this.repo = playground.repository(name, FILES);
  }

  /** Starts loops until there are that many. */
  async grow(count: number): Promise<void> {
    const numbers = Array.from({ length: count }, (_, n) => n).slice(this.ids.length);
    // Where there is no sandbox, a writer gets `run` only if it is turned off.
    const sandbox = (await findSandbox(process.env)).sandbox ? ('required' as const) : ('off' as const);
    const starts = numbers.map((n) => ({
      id: idOf(this.name, n),
      task: taskOf(this.name, n),
      repo: this.repo,
      writer: writerOf(n),
      sandbox,
    }));
    this.ids.push(...starts.map(({ id }) => id));
    await Promise.all(starts.map((options) => this.playground.countersign.start(options)));
  }

  async atWork(): Promise<number> {
    return this.ids.length - (await idsAtRest(this.playground.ledger, this.ids)).length;
  }

  /** All of a loop that must not depend on crashes. What was delivered is read from the repository. */
  async outcome(n: number): Promise<{ ends: string; [more: string]: unknown }> {
    const { status, reason, resultRound, rounds, branch, commit } = await this.playground.countersign
      .get(idOf(this.name, n))
      .status();
    const git = (...args: string[]): string => this.playground.git(this.repo, ...args);
    return {
      ends: [status, reason].join(' ').trim(),
      resultRound,
      rounds: rounds.map(({ draft, gate, items }) => [draft, gate, ...items.map((item) => item.status)]),
      delivered: branch && {
        tree: git('rev-parse', `${branch}^{tree}`),
        commits: git('rev-list', '--count', `main..${branch}`),
        isRecorded: git('rev-parse', branch) === commit,
      },
    };
  }
}
