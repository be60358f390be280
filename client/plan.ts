import { randomBytes } from 'node:crypto';
import { toolchainOf } from '../lib/commands/environment.js';
import { parseDuration } from '../lib/common/duration.js';
import { InputError } from '../lib/common/errors.js';
import { firstLine } from '../lib/common/text.js';
import { hashOf } from '../lib/disk/disk.js';
import { findCopies } from '../lib/gate/copies.js';
import { gitConfig, listRemote, signsCommits, uncommittedPaths } from '../lib/git/repository.js';
import { type AgentSpec, type LoopSpec, parseAgent, reviewerOf, type StartOptions } from '../lib/types/options.js';
import type { Rubric } from '../lib/types/rubric.js';
import { chooseRubric, detectIn } from './choose-rubric.js';
import type { Connection } from './connection.js';
import { openSource } from './source.js';
import { dirtyWarning, filterWarning, UNSIGNED } from './start-warnings.js';

/** A loop that is ready to start. Making it needs no stack and changes nothing. */
export interface Plan {
  id: string;
  isIdRandom: boolean;
  inputHash: string;
  spec: LoopSpec;
  rubric: Rubric;
  givenPath?: string;
  /** Where a default rubric was looked for in vain. */
  lookedAt?: string[];
  source: string;
  warnings: string[];
  /** The repository's refs that a delivered branch could collide with. */
  branches: Set<string>;
}

/** Plans loops, and looks at each repository and rubric once, however many loops share it. */
export class Planner {
  private readonly memory = new Map<string, Promise<unknown>>();

  constructor(private readonly connection: Pick<Connection, 'disk' | 'settings'>) {}

  private once<T>(key: unknown[], work: () => Promise<T>): Promise<T> {
    const name = JSON.stringify(key);
    if (!this.memory.has(name)) this.memory.set(name, work());
    return this.memory.get(name) as Promise<T>;
  }

  /** `idFrom` says where an id that was not given comes from: in a batch, running it again has to find the same. */
  async plan(options: StartOptions, cwd: string, idFrom: 'chance' | 'input'): Promise<Plan> {
    const { id, task, repo, base, dir, document, rubric: asked, check, setup, review } = options;
    const { disk, settings } = this.connection;
    const where = [cwd, repo, base, dir, document];
    const open = await this.once(['source', where], () => openSource(options, cwd, disk));
    const chosen = await this.once(['rubric', where, asked, check, setup, review], () =>
      chooseRubric(options, cwd, open),
    );
    const { source } = open;
    const { rubric, notes, givenPath, lookedAt, ...rubricPlace } = chosen;
    const local = source.kind === 'repo' && source.host !== null ? source.location : null;
    const [unfiltered, signs, author, detected, dirty, branches] = await Promise.all([
      this.once(['filters', where], () => filterWarning(open)),
      local !== null && this.once(['signs', local], () => signsCommits(local)),
      this.once(['author', local ?? cwd], () => authorIn(local ?? cwd)),
      this.once(['detect', where], () => detectIn(open)),
      local && (base ?? 'HEAD') === 'HEAD' ? this.once(['dirty', local], () => uncommittedPaths(local)) : [],
      source.kind === 'repo'
        ? this.once(['refs', source.location], () => listRemote(source.location, ['countersign', 'countersign/*']))
        : new Map(),
    ]);

    const unprotect = [options.unprotect ?? []].flat();
    const spec: LoopSpec = {
      task,
      source,
      ...rubricPlace,
      unprotect,
      allowFailing: options.allowFailing ?? false,
      author,
      scripts: detected.scripts,
      calledByTest: detected.calledByTest,
      toolchain: settings.temporal ? undefined : toolchainOf(settings.env),
      builtinOptions: { check, setup, review },
      maxRounds: options.maxRounds ?? 3,
      shipIt: unprotect.length > 0 ? 'required' : (options.shipIt ?? 'allowed'),
      writer: agentOf(options.writer),
      reviewer: agentOf(options.reviewer),
      writerEffort: options.writerEffort,
      reviewerEffort: options.reviewerEffort,
      budgetUsd: options.budget ?? 10,
      stepTimeoutMs: parseDuration(options.stepTimeout ?? '30m') ?? 0,
      ifFailing: options.ifFailing ?? false,
      waitForMs: parseDuration(options.waitFor ?? '7d') ?? 0,
      sandbox: options.sandbox ?? 'auto',
      notify: options.notify ?? null,
    };
    assertFits(options, spec, rubric);
    await this.once(['copies', where, rubric.copy], async () => findCopies(source, rubric.copy, open.paths));
    const inputHash = hashOf(
      // The same words mean other things in another folder.
      [open.label, source.kind === 'repo' ? source.dir : '', asked === undefined ? null : rubricPlace.rubricFile?.path],
      Object.entries({ ...options, id: null }).toSorted(([a], [b]) => (a < b ? -1 : 1)),
    );
    const suffix =
      idFrom === 'input'
        ? inputHash.slice(0, 8)
        : randomBytes(4).readUInt32BE().toString(36).padStart(6, '0').slice(-6);
    return {
      inputHash,
      spec,
      rubric,
      givenPath,
      lookedAt,
      isIdRandom: id === undefined && idFrom === 'chance',
      source: open.label,
      branches: new Set(branches.keys()),
      id: id ?? `${slugOf(task)}-${suffix}`,
      warnings: [
        ...dirtyWarning(dirty, chosen, open),
        ...unfiltered,
        ...(signs ? [UNSIGNED] : []),
        ...notes,
        ...rubric.warnings,
      ],
    };
  }
}

export function agentOf(text: string | undefined): AgentSpec {
  return parseAgent(text ?? 'claude') ?? { kind: 'claude', model: null };
}

async function authorIn(folder: string): Promise<LoopSpec['author']> {
  const [name, email] = await Promise.all([gitConfig(folder, 'user.name'), gitConfig(folder, 'user.email')]);
  return { name: name && /[\p{L}\d]/u.test(name) ? name : 'Countersign', email: email ?? 'countersign@localhost' };
}

function assertFits(options: StartOptions, spec: LoopSpec, rubric: Rubric): void {
  if (spec.shipIt === 'off' && rubric.policy) {
    throw new InputError('The rubric has a policy, which can call for a person, so --ship-it cannot be off.');
  }
  if (rubric.schema && spec.source.kind !== 'document') {
    throw new InputError(`${spec.rubricLabel} has a schema, which only a --document can satisfy.`);
  }
  if (options.reviewer !== undefined && hashOf(reviewerOf(spec, rubric)) !== hashOf(spec.reviewer)) {
    throw new InputError(`${spec.rubricLabel} pins the reviewer to ${rubric.reviewer}. Leave --reviewer out.`);
  }
}

/** The agents that a loop will call. */
export function agentsOf({ spec, rubric }: Pick<Plan, 'spec' | 'rubric'>): AgentSpec[] {
  return [spec.writer, ...(rubric.items.length > 0 || rubric.policy ? [reviewerOf(spec, rubric)] : [])];
}

/** The worker's variables that a loop's commands read. */
export function variablesOf({ rubric }: Pick<Plan, 'rubric'>): string[] {
  return [...rubric.checks, rubric.evidence].flatMap((command) => command?.env ?? []);
}

function slugOf(task: string): string {
  const words =
    firstLine(task)
      .normalize('NFKD')
      .replace(/\p{M}/gu, '')
      .toLowerCase()
      .match(/[a-z\d]+/g) ?? [];
  const telling = words.filter((word) => !['a', 'an', 'the', 'to', 'of', 'in', 'so', 'that'].includes(word));
  return telling.slice(0, 3).join('-').slice(0, 32).replace(/-$/, '') || 'loop';
}
