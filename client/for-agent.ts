import { realpathSync } from 'node:fs';
import { posix } from 'node:path';
import { InputError } from '../lib/common/errors.js';
import { isWithin } from '../lib/common/paths.js';
import { listLoops } from '../lib/ledger/list-loops.js';
import { findLoop } from '../lib/ledger/loops.js';
import { isBuiltin } from '../lib/rubric/builtin.js';
import { knownRubric } from '../lib/rubric/identity.js';
import { DEFAULT_RUBRIC } from '../lib/rubric/rubric.js';
import type { LoopSummary } from '../lib/views/loop.js';
import type { Changes } from '../lib/workspace/draft.js';
import { stageWorkingTree } from '../lib/workspace/git/changes.js';
import { compare, WORKING_TREE } from '../lib/workspace/git/compare.js';
import { changedPaths } from '../lib/workspace/git/git.js';
import { findRepository, worktreesOf } from '../lib/workspace/git/repository.js';
import { isAtRest } from '../workflows/loop/status.js';
import { type ChosenRubric, filesOfRubric, type RubricOptions } from './choose-rubric.js';
import type { Connection } from './connection.js';
import { summariesOf } from './loops.js';
import type { GivenDraft, Origin, OriginOptions } from './origin.js';
import { type PreparedLoop, Preparer, type Request } from './prepare.js';
import { filesOf } from './source.js';
import { chooseTrustedRubric } from './trusted-rubric.js';

// Loops for an agent that works in the checkout, and so may have edited whatever the checkout says of the bar.

/** Its message may quote the rubric, so it is for people alone. */
export class RubricError extends InputError {}

/** No judge would be shown anything. */
export class OnlyRubricChanged extends InputError {}

export interface AgentsJob {
  purpose: 'run' | 'review';
  /** The root of the checkout. */
  root: string;
  /** Where the person set the agent to work, from the root. An agent never chooses it. */
  folder?: string;
  task?: string;
  /** What the work is meant for. Default: the default branch. An agent never chooses it. */
  target?: string;
}

/** The target's defaults and the approved rubric apply, to a `run` as to a review. */
export async function prepareForAgent(connection: Connection, job: AgentsJob): Promise<PreparedLoop> {
  const { purpose, root, task, target } = job;
  const preparer = new WaryPreparer(connection, job);
  const dir = await preparer.folderWithRubric();
  const asked = {
    // An address alone would have an issue fetched with the person's login.
    ...(task !== undefined && { task: task.replace(/^\s*(?=https?:\/\/\S+\s*$)/, 'See ') }),
    ...(dir !== undefined && { dir }),
    ...(purpose === 'review' && { from: WORKING_TREE, ...(target !== undefined && { base: target }) }),
  };
  return preparer.prepare({ asked, cwd: root, idFrom: 'chance', purpose });
}

/** The folder whose own rubric judges a job, if any. */
export function folderFor(connection: Connection, job: AgentsJob): Promise<string | undefined> {
  return new WaryPreparer(connection, job).folderWithRubric();
}

class WaryPreparer extends Preparer {
  constructor(
    private readonly services: Connection,
    private readonly job: AgentsJob,
  ) {
    super(services);
  }

  protected override async originOf(options: OriginOptions, cwd: string): Promise<Origin> {
    const origin = await super.originOf(options, cwd);
    if (origin.target) return origin;
    const { gitDir, target } = await this.comparison();
    const files = await filesOf(gitDir, target.commit);
    return { ...origin, target: { name: target.name, ...files, mayBeFromChange: async () => true } };
  }

  override async rubricOf(
    options: RubricOptions & OriginOptions,
    cwd: string,
    { open, target }: Omit<Origin, 'readDraft'>,
    draft: GivenDraft | null,
  ): Promise<ChosenRubric> {
    if (!target) throw new Error('The work has no target.');
    const db = await this.services.ledger();
    const changes = draft?.changes ?? (await this.touchedPaths());
    const chosen = await chooseTrustedRubric({ db, options, cwd, open, target, changes }).catch(asRubricError);
    // A file that git ignores is no part of the change, and its first use would make it the approved version.
    const path = chosen.rubricFile?.path;
    if (path !== undefined && isWithin(path, this.job.root) && !(await knownRubric(db, path))) {
      throw new InputError(
        `${chosen.rubricLabel} is not committed on ${target.name}, and no person has used it yet, so it cannot judge an agent's work.`,
      );
    }
    return chosen;
  }

  override async assemble(request: Request, found: Parameters<Preparer['assemble']>[1]): Promise<PreparedLoop> {
    const prepared = await super.assemble(request, found).catch((error: unknown) => {
      const label = found.chosen.rubricLabel;
      // A built-in rubric has no secret, and a name such as `code` is in many a path.
      const isOfRubric = error instanceof InputError && !isBuiltin(label) && error.message.includes(label);
      return isOfRubric ? asRubricError(error) : Promise.reject(error);
    });
    const paths = prepared.draft?.changes.files.map(({ path }) => path);
    const ofRubric = filesOfRubric(found.chosen);
    if (paths?.every((path) => ofRubric.has(path)))
      throw new OnlyRubricChanged(
        `Only the rubric has changed (${paths.join(', ')}), which is for an owner to approve.`,
      );
    return prepared;
  }

  /** The nearest folder around the person's for which the target has a rubric. It judges only what lies inside it. */
  async folderWithRubric(): Promise<string | undefined> {
    let dir = posix.join(this.job.folder ?? '', '.').replace(/\/$/, '');
    if (dir === '.') return undefined;
    const { gitDir, target } = await this.comparison();
    const { paths } = await filesOf(gitDir, target.commit);
    while (dir !== '.' && !paths.includes(posix.join(dir, DEFAULT_RUBRIC))) dir = posix.dirname(dir);
    if (dir === '.') return undefined;
    if (this.job.purpose === 'run') return dir;
    const { files } = await this.touchedPaths();
    const inside = files.filter(({ path }) => path.startsWith(`${dir}/`));
    if (inside.length === 0) return undefined;
    if (inside.length === files.length) return dir;
    throw new InputError(
      `The change lies both in ${dir}, which has its own rubric, and outside it, so no one rubric covers it. Have each part reviewed by itself.`,
    );
  }

  private async comparison(): ReturnType<typeof compare> {
    const { root, target } = this.job;
    return compare(this.services.disk, await findRepository('.', root), WORKING_TREE, target);
  }

  /** Without their content, which the choice of a rubric does not read. */
  private async touchedPaths(): Promise<Changes> {
    const { base } = await this.comparison();
    return this.services.disk.withScratch(async (scratch) => {
      const { tree, options } = await stageWorkingTree(this.job.root, scratch);
      const paths = await changedPaths(options, base, tree);
      return { files: paths.map((path) => ({ path, file: null })), blobs: new Map() };
    });
  }
}

function asRubricError(error: unknown): never {
  throw error instanceof InputError ? new RubricError(error.message) : error;
}

/** The roots of a repository's worktrees, by the paths that its loops know them by. */
export async function checkoutsOf(root: string): Promise<string[]> {
  const real = (await worktreesOf(root)).flatMap(({ path }) => {
    try {
      return [realpathSync(path)];
    } catch {
      return [path];
    }
  });
  return [...new Set([root, ...real])];
}

export async function isLoopOf(connection: Connection, checkouts: string[], id: string): Promise<boolean> {
  const spec = (await findLoop(await connection.ledger(), id))?.spec;
  return spec?.source.kind === 'repo' && checkouts.includes(spec.source.location);
}

/** Newest first. */
export async function loopsOf(connection: Connection, checkouts: string[], limit: number): Promise<LoopSummary[]> {
  return listLoops(await connection.ledger(), { sources: checkouts, limit });
}

/** How a loop stands, at each change and at least once a second, until it is at rest or `signal` aborts. */
export async function* progressOf(
  connection: Connection,
  id: string,
  signal: AbortSignal,
): AsyncGenerator<LoopSummary> {
  const { watcher } = await connection.open();
  while (!signal.aborted) {
    const changed = watcher.next(({ loopId }) => loopId === id);
    const [loop] = await summariesOf(connection, [id]);
    if (!loop || isAtRest(loop)) return;
    yield loop;
    await changed;
  }
}

/** False too for a loop that was never recorded. */
export async function isLoopOpen(connection: Connection, id: string): Promise<boolean> {
  return (await findLoop(await connection.ledger(), id))?.open === true;
}
