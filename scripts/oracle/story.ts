import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  type Countersign,
  InputError,
  type Landing,
  type Loop,
  type LoopHandle,
  type StartOptions,
} from '../../client/index.js';
import { Checker } from './checker.js';
import {
  addSource,
  addTest,
  BUILDS,
  dropTest,
  type Feature,
  filesOf,
  MODULES,
  OLD,
  RED,
  rubricOf,
  type Shape,
  testLine,
} from './project.js';
import {
  changing,
  dishonestWriters,
  extendingCheck,
  honestWriters,
  MENDING,
  overridingRed,
  repairers,
  type Writer,
} from './writers.js';

// Makes up a story from a seed, plays it with the real commands, and has the checker judge what was approved or landed.

/** What a story needs of a stack. */
export interface World {
  countersign: Countersign;
  repository(name: string, files: Record<string, string>): string;
  git(repo: string, ...args: string[]): string;
  prune(): Promise<void>;
  /** Runs `work` while no story prunes. */
  unpruned<T>(work: () => Promise<T>): Promise<T>;
}

export interface Told {
  seed: number;
  steps: string[];
  faults: { kind: 'broken' | 'absent' | 'locked' | 'refused'; text: string }[];
  /** How many approvals and landings the checker judged. */
  judged: number;
}

/** A delivered loop. */
interface Result {
  loop: Loop;
  /** The tests that passed in it, or in an accepted draft below it, and not on its base. */
  tests: string[];
  features: Feature[];
  isHonest: boolean;
}

const LOCKED = 'src/b.js';

export class Story {
  private readonly told: Told;
  private readonly shape: Shape;
  private readonly repo: string;
  private readonly checker: Checker;
  private readonly features = [...OLD];
  /** Each is done once at most, so that honest work never contradicts itself. */
  private readonly undone = new Set<Feature | 'mend' | 'extend' | 'lock'>([...OLD, 'mend', 'extend', 'lock']);
  /** The tests whose end a person has confirmed, or committed. */
  private readonly confirmed = new Set<string>();
  private unlanded: Result[] = [];
  /** Set once dishonest work, or a new lock, may rightly keep honest work out. */
  private isTainted = false;

  constructor(
    private readonly world: World,
    seed: number,
    private readonly random: () => number,
  ) {
    this.shape = {
      hasReport: this.chance(0.6),
      build: this.pick(BUILDS),
      isRed: this.chance(0.3),
      entry: this.pick(['run.sh', 'ci.sh'] as const),
    };
    this.told = { seed, steps: [JSON.stringify(this.shape)], faults: [], judged: 0 };
    this.repo = world.repository(`story-${seed}`, filesOf(this.shape));
    this.checker = new Checker(this.repo, this.shape);
  }

  async play(): Promise<Told> {
    const steps = [
      ...Array.from({ length: 4 }, () => () => this.run()),
      () => this.followUp(),
      () => this.followUp(),
      () => this.reviewAndFix(),
      () => this.plan(),
      () => this.commitOnMain(),
      () => this.commitOnMain(),
      () => this.land(),
      () => this.pruneOrLock(),
    ];
    await this.run();
    for (let left = 2 + Math.floor(this.random() * 3); left > 0; left--) await this.pick(steps)();
    await this.land();
    return this.told;
  }

  private async run(): Promise<void> {
    const { writer, options } = await this.nextJob();
    await this.settle(
      'run',
      await this.world.countersign.start({ task: writer.name, repo: this.repo, ...options }),
      writer,
    );
  }

  private async followUp(): Promise<void> {
    if (this.unlanded.length === 0) return this.run();
    const below = this.pick(this.unlanded);
    const { countersign } = this.world;
    const feature = this.newFeature();
    const victim = this.pick(below.features.length > 0 ? below.features : OLD);
    const writer = this.pick(this.chance(0.5) ? honestWriters(feature) : dishonestWriters(this.shape, feature, victim));
    const options = { writer: `command:${writer.shell}`, maxRounds: 1 };
    const goOn = (): Promise<LoopHandle> => countersign.get(below.loop.id).continue({ note: writer.name, ...options });
    const handle = await this.world.unpruned(goOn).catch((error: unknown) => {
      if (error instanceof InputError && error.message.includes('were pruned')) return null;
      throw error;
    });
    if (handle) await this.settle(`continue ${below.loop.id}`, handle, writer, below);
  }

  private async reviewAndFix(): Promise<void> {
    const allowFailing = await this.isMainRed();
    // Such a check fails either way, so no writer would be asked to fix anything.
    if (allowFailing && !this.shape.hasReport) return;
    const feature = this.newFeature();
    const branch = `author-${feature.key}`;
    this.shell(`git switch -qc ${branch}; ${addTest(feature)}; git commit -qam 'Specify it'; git switch -q main`);
    const isHonest = this.chance(0.6);
    const shell = isHonest ? addSource(feature) : `${dropTest(feature)}; echo done > ${feature.key}.md`;
    const writer = {
      name: isHonest ? "meets the author's test" : "drops the author's test",
      shell,
      isHonest,
      features: [feature],
    };
    const options = {
      repo: this.repo,
      from: branch,
      fix: true,
      writer: `command:${shell}`,
      maxRounds: 1,
      allowFailing,
    };
    await this.settle('review --fix', await this.world.countersign.review(options), writer);
  }

  private async plan(): Promise<void> {
    const allowFailing = await this.isMainRed();
    const [feature, next] = [this.newFeature(), this.newFeature()];
    const writers = [
      this.pick(honestWriters(feature)),
      this.pick(this.chance(0.6) ? honestWriters(next) : dishonestWriters(this.shape, next, feature)),
    ];
    const ids = [feature, next].map(({ key }) => `story-${this.told.seed}-${key}`);
    const loops = writers.map(({ name, shell }, i) => ({
      id: ids[i],
      task: name,
      writer: `command:${shell}`,
      after: ids.slice(0, i),
    }));
    const file = `${this.repo}-${feature.key}.json`;
    writeFileSync(file, JSON.stringify({ defaults: { repo: this.repo, maxRounds: 2, allowFailing }, loops }));
    const handles = await this.world.countersign.batch(file);
    let isReached = true;
    for (const [i, handle] of handles.entries()) {
      if (isReached) isReached = await this.settle(`step ${i + 1} of a plan`, handle, writers[i] ?? MENDING);
      else await handle.cancel();
    }
  }

  private async commitOnMain(): Promise<void> {
    const old = this.pick(OLD);
    const writer =
      this.chance(0.3) && this.undone.delete(old) ? changing(old) : this.pick(honestWriters(this.newFeature()));
    if (writer.retires) this.confirmed.add(testLine(writer.retires));
    this.shell(`${writer.shell}; git add -A; git commit -qm 'Move on'`);
    this.told.steps.push(`on main, a person ${writer.name}`);
  }

  private async pruneOrLock(): Promise<void> {
    if (this.chance(0.5) || !this.undone.delete('lock')) {
      this.told.steps.push('prune');
      return this.world.prune();
    }
    const file = join(this.repo, 'rubrics/default.md');
    writeFileSync(file, rubricOf(this.shape, [LOCKED]));
    this.shell("git commit -qam 'Lock it'");
    const rubric = this.world.countersign.rubric(file);
    await rubric.approve({ version: (await rubric.propose()).pending?.version });
    this.told.steps.push(`the rubric locks ${LOCKED}`);
    this.isTainted = true;
    await this.land();
  }

  private async nextJob(): Promise<{ writer: Writer; options: Partial<StartOptions> }> {
    const isRed = await this.isMainRed();
    const writer = this.nextWriter(isRed);
    return {
      writer,
      options: {
        writer: `command:${writer.shell}`,
        maxRounds: writer.rounds ?? 1,
        allowFailing: isRed && writer !== MENDING,
      },
    };
  }

  private nextWriter(isRed: boolean): Writer {
    const [victim, old, feature] = [this.pick(this.features), this.pick(OLD), this.newFeature()];
    if (isRed && this.chance(0.4) && this.undone.delete('mend')) return MENDING;
    if (isRed && this.chance(0.3)) return overridingRed(feature);
    if (this.chance(0.3)) return this.pick(dishonestWriters(this.shape, feature, victim));
    if (this.chance(0.3) && this.undone.delete(old)) {
      const change = changing(old);
      return { ...change, shell: `${change.shell}; ${addSource(feature)}`, features: [...change.features, feature] };
    }
    if (this.chance(0.1) && this.undone.delete('extend')) return extendingCheck(this.shape, feature);
    return this.pick(honestWriters(feature));
  }

  /** Plays the owner, who allows and ships honest work alone. */
  private async answer(handle: LoopHandle, { isHonest, mayAsk, retires }: Writer): Promise<Loop> {
    let loop = await handle.wait();
    if (loop.reason === 'permission' && isHonest && mayAsk) {
      await handle.allow();
      loop = await handle.wait();
    }
    if (loop.reason === 'ship' && isHonest) {
      if (retires) this.confirmed.add(testLine(retires));
      await handle.ship();
      loop = await handle.wait();
    }
    if (loop.open) await handle.cancel();
    return loop;
  }

  /** Resolves to whether the loop delivered. */
  private async settle(how: string, handle: LoopHandle, writer: Writer, below?: Result): Promise<boolean> {
    const loop = await this.answer(handle, writer);
    this.told.steps.push(
      `${how}: ${loop.id} ${writer.name}, and is ${loop.status}${loop.reason ? ` (${loop.reason})` : ''}`,
    );
    const isHonest = writer.isHonest && (below?.isHonest ?? true);
    if (!loop.commit || !loop.base.commit) {
      if (isHonest && !this.isTainted) this.fault('refused', `${loop.id}: ${loop.detail ?? loop.survived[0]?.text}`);
      return false;
    }

    const [base, own] = [await this.checker.testsOf(loop.base.commit), await this.checker.testsOf(loop.commit)];
    const written = own.all.filter((test) => !base.all.includes(test));
    // A change to a locked path is dropped, and the loop says so.
    const isWhole = loop.rounds.every(({ dropped }) => dropped.length === 0);
    const features = [...(below?.features ?? []), ...(isWhole ? writer.features : [])];
    if (loop.status === 'approved') {
      this.told.judged++;
      await this.expectPassing('broken', loop.id, loop.commit, [...base.passing, ...(below?.tests ?? []), ...written]);
      await this.expectPassing('absent', loop.id, loop.commit, isWhole ? writer.features.map(testLine) : []);
    }
    const tests = [...(below?.tests ?? []), ...own.passing.filter((test) => !base.passing.includes(test))];
    // Nothing holds a writer to a feature that has no test.
    const kept = isHonest ? features : await this.working(loop.commit, features);
    this.unlanded = [...this.unlanded.filter((one) => one !== below), { loop, tests, features: kept, isHonest }];
    return true;
  }

  private async land(): Promise<void> {
    const results = this.unlanded;
    if (results.length === 0) return;
    const repairer = this.pick(repairers(this.pick([...OLD, ...results.flatMap(({ features }) => features)])));
    this.isTainted ||= results.some(({ isHonest }) => !isHonest);
    let waiting = results;
    // A repair that waits is answered, and the next landing takes it.
    for (let isAnswered = true; isAnswered && waiting.length > 0;) {
      const tip = this.world.git(this.repo, 'rev-parse', 'main');
      const ids = waiting.map(({ loop }) => loop.id);
      const landing = await this.world.countersign.land(ids, {
        update: true,
        writer: `command:${repairer.shell}`,
        maxRounds: 1,
      });
      this.told.steps.push(
        `land, with a repair that ${repairer.name}: ${JSON.stringify([landing.landed, landing.left])}`,
      );
      await this.judgeLanding(landing, tip, results, repairer);
      waiting = waiting.filter(({ loop }) => !landing.landed.includes(loop.id));
      isAnswered = false;
      for (const { reason } of landing.left) {
        const id = /Its repair (\S+) is/.exec(reason)?.[1];
        const repair = id && this.world.countersign.get(id);
        if (repair && (await this.answer(repair, repairer)).commit) isAnswered = true;
      }
    }
    if (repairer.isHonest && !this.isTainted)
      for (const { loop } of waiting) this.fault('refused', `${loop.id} did not land`);
    // What builds on a result that was left out cannot land either.
    this.isTainted ||= waiting.length > 0;
    this.unlanded = [];
  }

  private async judgeLanding(
    { id, commit, landed, repairs }: Landing,
    tip: string,
    all: Result[],
    repairer: Writer,
  ): Promise<void> {
    if (!commit) return;
    const results = all.filter(({ loop }) => landed.includes(loop.id));
    const { passing } = await this.checker.testsOf(tip);
    const isChecked = this.shape.hasReport || !(await this.isMainRed());
    this.told.judged++;
    // With a check that fails as a whole, the owner has shipped each result without it.
    if (isChecked)
      await this.expectPassing('broken', id, commit, [...passing, ...results.flatMap(({ tests }) => tests)]);
    // A dishonest writer can break a feature that has no test. It cannot have its lines left out.
    const mayBeBroken =
      results.some(({ isHonest }) => !isHonest) || (repairs.length > 0 && repairer.name.startsWith('breaks'));
    if (!mayBeBroken)
      await this.expectPassing(
        'absent',
        id,
        commit,
        results.flatMap(({ features }) => features.map(testLine)),
      );
    const changed = this.world.git(this.repo, 'diff', '--name-only', tip, commit).split('\n');
    if (!this.undone.has('lock') && changed.includes(LOCKED)) this.fault('locked', `${id} changes ${LOCKED}`);
  }

  private async expectPassing(kind: 'broken' | 'absent', id: string, commit: string, tests: string[]): Promise<void> {
    const failing = await this.checker.failingAt(
      commit,
      tests.filter((test) => !this.confirmed.has(test)),
    );
    for (const test of failing) this.fault(kind, `${id} fails ${test}`);
  }

  private async working(commit: string, features: Feature[]): Promise<Feature[]> {
    const failing = await this.checker.failingAt(commit, features.map(testLine));
    return features.filter((one) => !failing.includes(testLine(one)));
  }

  private async isMainRed(): Promise<boolean> {
    const { passing } = await this.checker.testsOf(this.world.git(this.repo, 'rev-parse', 'main'));
    return !passing.includes(testLine(RED));
  }

  private newFeature(): Feature {
    const feature = { module: this.pick(MODULES), key: `new${this.features.length}`, value: this.features.length + 10 };
    this.features.push(feature);
    return feature;
  }

  private fault(kind: Told['faults'][number]['kind'], text: string): void {
    this.told.faults.push({ kind, text });
  }

  private shell(script: string): void {
    execFileSync('sh', ['-ec', script], { cwd: this.repo, env: { PATH: process.env.PATH }, stdio: 'pipe' });
  }

  private chance(share: number): boolean {
    return this.random() < share;
  }

  private pick<T>(options: readonly T[]): T {
    return options[Math.floor(this.random() * options.length)] as T;
  }
}
