import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { idsAtRest } from '../../lib/ledger/list-loops.js';
import { findSandbox } from '../../lib/workspace/sandbox/find.js';
import { FILES, idOf, type RunName, taskOf, writerOf } from './cases.js';
import type { Playground } from './playground.js';

// The loops and plans that a run starts, and how each should end.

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

/** Cats and dogs pass apart, and together only with a fence. */
const RUBRIC = '---\nchecks:\n  - { name: test, run: test ! -e cat || test ! -e dog || test -e fence }\n---\n';

/** A diamond, and two results that break each other. Each step of the diamond needs the files of those before it. */
const STEPS = [
  { name: 'a', writes: 'echo a > a' },
  { name: 'b', writes: 'tr a b < a > b', after: ['a'] },
  { name: 'c', writes: 'tr a c < a > c', after: ['a'] },
  { name: 'd', writes: 'cat b c > d', after: ['b', 'c'] },
  { name: 'cat', writes: 'touch cat' },
  { name: 'dog', writes: 'touch dog' },
];

/** How each plan and its landing end. */
export const PLAN_ENDS = `done, with ${STEPS.map(({ name }) => name).join(' ')} landed and 1 repaired`;

/** The plans of one run, each of which is landed once its steps are done. */
export class PlanSet {
  private readonly repo: string;
  private count = 0;
  private readonly landing = new Set<number>();

  constructor(
    private readonly playground: Playground,
    private readonly name: RunName,
  ) {
    this.repo = playground.repository(`plans-${name}`, { 'rubrics/default.md': RUBRIC });
  }

  /** Starts plans until there are that many, and the landings that are due. */
  async grow(count: number): Promise<void> {
    while (this.count < count) await this.startPlan(this.count++);
    for (let n = 0; n < this.count; n++) if (!this.landing.has(n)) await this.landIfDone(n);
  }

  async atWork(): Promise<{ plans: number; landings: number }> {
    await this.grow(this.count);
    const sql = 'SELECT FROM workflows WHERE open AND id = ANY($1)';
    const open = await this.playground.ledger.query(sql, [[...this.landing].map((n) => this.idOf(n, 'landing'))]);
    return { plans: this.count - this.landing.size, landings: open.length };
  }

  /** All of a plan and its landing that must not depend on crashes. What landed is read from the repository. */
  async outcome(n: number): Promise<{ ends: string; [more: string]: unknown }> {
    if (!this.landing.has(n)) return { ends: 'stuck before its landing' };
    const { status, landed, repairs, gateRuns, branch, commit } = await this.playground.countersign
      .landing(this.idOf(n, 'landing'))
      .status();
    const git = (...args: string[]): string => this.playground.git(this.repo, ...args);
    const names = landed.map((id) => id.split('-').at(-1));
    return {
      ends: `${status}, with ${names.join(' ')} landed and ${repairs.length} repaired`,
      gateRuns,
      delivered: branch && {
        trees: git('log', '--format=%T', `main..${branch}`),
        isRecorded: git('rev-parse', branch) === commit,
      },
    };
  }

  private async startPlan(n: number): Promise<void> {
    const loops = STEPS.map(({ name, writes, after }) => ({
      id: this.idOf(n, name),
      task: `Make ${name}`,
      writer: `command:sleep 0.5; ${writes}`,
      after: after?.map((earlier) => this.idOf(n, earlier)),
    }));
    const file = join(this.playground.folder, 'plan.json');
    writeFileSync(file, JSON.stringify({ defaults: { repo: this.repo }, loops }));
    await this.playground.countersign.batch(file);
  }

  private async landIfDone(n: number): Promise<void> {
    const { countersign, ledger } = this.playground;
    const ids = STEPS.map(({ name }) => this.idOf(n, name));
    if ((await idsAtRest(ledger, ids)).length < ids.length) return;
    await countersign.land(ids, { id: this.idOf(n, 'landing'), writer: 'command:touch fence', detach: true });
    this.landing.add(n);
  }

  private idOf(n: number, part: string): string {
    return `plan-${this.name}-${n}-${part}`;
  }
}
