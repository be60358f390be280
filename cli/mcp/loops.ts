import { resolve } from 'node:path';
import { cancel } from '../../client/acts.js';
import type { Connection } from '../../client/connection.js';
import { diffOf } from '../../client/content.js';
import { checkoutsOf, isLoopOf, loopsOf, prepareForAgent, progressOf, RubricError } from '../../client/for-agent.js';
import { readLoop, summariesOf } from '../../client/loops.js';
import type { PreparedLoop } from '../../client/prepare.js';
import { startLoops } from '../../client/start.js';
import { InputError, messageOf, ServiceError } from '../../lib/common/errors.js';
import { hashOf } from '../../lib/common/hash.js';
import { summaryForWriter, viewForWriter, type WriterSummary, type WriterView } from '../../lib/views/for-writer.js';
import { pinTarget, targetSince } from '../../lib/workspace/git/compare.js';
import { findRepository, NoCommit } from '../../lib/workspace/git/repository.js';
import { isAtRest, REASON_TEXTS } from '../../workflows/loop/status.js';
import { isInsideLoop } from '../inside-loop.js';

// What an agent may do with the loops of one repository.

/** What the person who set the server up has chosen. */
export interface Scope {
  repo?: string;
  base?: string;
}

export interface Waiting {
  signal: AbortSignal;
  untilMs: number;
  tell(message: string): Promise<void>;
}

interface Asked {
  task?: string;
  folder?: string;
  budget?: number;
  maxRounds?: number;
}

type Status = WriterView & { next: string };

const DIFF_CHARS = 40_000;
/** A client may give up on a call that says nothing. */
const PROGRESS_MS = 10_000;
/** Each has a budget of its own, so this bounds what an agent can spend at once. */
const MAX_RUNNING = 10;

export class AgentLoops {
  private readonly started = new Set<string>();
  /** By the root of its checkout. `key` stands for all that its verdict depends on. */
  private readonly lastReviews = new Map<string, { id: string; key: string }>();

  constructor(
    private readonly connection: Connection,
    private readonly scope: Scope,
    /** The default branch when the server started. */
    private pinned: string | undefined,
  ) {}

  async start(purpose: 'run' | 'review', asked: Asked, waiting: Waiting): Promise<Status> {
    await waiting.tell('Starting the loop');
    const id = await this.connection.disk.inTurn('start', async () => {
      if (isInsideLoop(this.connection.settings.env)) throw new InputError("A loop's agent cannot start other loops.");
      const root = await this.rootOf(asked.folder);
      this.pinned ??= await pinTarget(root);
      const target = this.scope.base ?? (await targetSince(root, this.pinned));
      const { prefix: folder } = await findRepository('.', resolve(this.connection.cwd, this.scope.repo ?? '.'));
      const job = { purpose, root, folder, task: asked.task, target };
      const prepared = withinLimits(await prepareForAgent(this.connection, job), asked);
      waiting.signal.throwIfAborted();
      return purpose === 'run' ? this.record(prepared) : this.review(root, prepared);
    });
    return this.wait(id, waiting);
  }

  /** A call that is repeated, as after a timeout, is not paid for twice. A newer review closes the one before it. */
  private async review(root: string, prepared: PreparedLoop): Promise<string> {
    const { inputHash, rubric, spec } = prepared;
    const key = hashOf(inputHash, rubric.version, spec.source);
    const last = this.lastReviews.get(root);
    const loop = last && (await readLoop(this.connection, last.id));
    // Checks that failed are free to run again, as they must be once a database is up.
    const hasSpoken = loop?.status === 'approved' || (loop?.reason === 'cap' && loop.rounds[0]?.gate === 'passed');
    if (loop && last?.key === key && (hasSpoken || (loop.open && loop.reason !== 'error'))) return loop.id;
    if (loop?.open) await this.cancel(loop.id);
    // These are an agent's words, so the reviewer must not take them for an owner's.
    const id = await this.record({ ...prepared, spec: { ...spec, isTaskInferred: true } });
    this.lastReviews.set(root, { id, key });
    return id;
  }

  private async record(prepared: PreparedLoop): Promise<string> {
    const running = (await summariesOf(this.connection, [...this.started])).filter((loop) => !isAtRest(loop));
    if (running.length >= MAX_RUNNING)
      throw new InputError(`${MAX_RUNNING} of your loops are running. Wait for one, or cancel it.`);
    await startLoops(this.connection, [prepared]);
    this.started.add(prepared.id);
    return prepared.id;
  }

  async wait(id: string, waiting: Waiting): Promise<Status> {
    await this.assertVisible(id);
    let told = { message: '', atMs: 0 };
    for await (const loop of progressOf(this.connection, id, waiting.signal)) {
      if (Date.now() >= waiting.untilMs) break;
      const message = `${id}: ${summaryForWriter(loop).doing}`;
      if (message === told.message && Date.now() - told.atMs < PROGRESS_MS) continue;
      told = { message, atMs: Date.now() };
      await waiting.tell(message);
    }
    return this.status(id);
  }

  async status(id: string, round?: number): Promise<Status> {
    await this.assertVisible(id);
    const loop = await readLoop(this.connection, id);
    if (round !== undefined && !loop.rounds.some(({ n }) => n === round))
      throw new InputError(`The loop ${id} has no draft of round ${round}.`);
    const view = viewForWriter(loop, round);
    return { ...view, next: nextStep(view, loop.hasWriter) };
  }

  async diff(id: string, { round, offset }: { round?: number; offset: number }): Promise<string> {
    await this.assertVisible(id);
    const found = await diffOf(this.connection, id, { round });
    const whole = found.patch.toString();
    if (whole === '') return `Round ${found.round} is the same as the base.`;
    if (offset >= whole.length) throw new InputError(`The diff has only ${whole.length} characters.`);
    const part = whole.slice(offset, offset + DIFF_CHARS);
    if (offset + part.length === whole.length) return part;
    const shown = part.slice(0, part.lastIndexOf('\n') + 1) || part.replace(/[\uD800-\uDBFF]$/, '');
    const end = offset + shown.length;
    return `${shown}\n[The diff is cut here, at ${end} of ${whole.length} characters. For more, call diff with round ${found.round} and offset ${end}.]`;
  }

  async list(limit: number): Promise<{ loops: WriterSummary[] }> {
    const loops = await loopsOf(this.connection, await checkoutsOf(await this.rootOf()), limit);
    return { loops: loops.map(summaryForWriter) };
  }

  async cancel(id: string): Promise<Status> {
    if (!this.started.has(id))
      throw new InputError(`You did not start ${id} in this session, so only a person can cancel it.`);
    await cancel(this.connection, id, { as: 'countersign mcp' });
    return this.status(id);
  }

  /** Always a root, since a folder below it could hold another rubric. */
  private async rootOf(folder?: string): Promise<string> {
    const place = resolve(this.connection.cwd, this.scope.repo ?? '.');
    const { location: own } = await findRepository('.', place).catch((error: unknown) => {
      if (!(error instanceof NoCommit)) throw error;
      throw new InputError(`${place} is in no git repository. Start \`countersign mcp\` in one, or with --repo PATH.`);
    });
    if (folder === undefined) return own;
    const named = await findRepository('.', resolve(place, folder)).catch(() => null);
    if (named && (await checkoutsOf(own)).includes(named.location)) return named.location;
    throw new InputError(`${folder} is in no worktree of ${own}, the one repository that this server works on.`);
  }

  private async assertVisible(id: string): Promise<void> {
    if (this.started.has(id) || (await isLoopOf(this.connection, await checkoutsOf(await this.rootOf()), id))) return;
    throw new InputError(`This repository has no loop "${id}". The list tool shows those that it has.`);
  }
}

function withinLimits(prepared: PreparedLoop, asked: Asked): PreparedLoop {
  const { spec } = prepared;
  const { budget = spec.budgetUsd, maxRounds = spec.maxRounds } = asked;
  if (budget > spec.budgetUsd) throw new InputError(`budget may be at most ${spec.budgetUsd}, which is the team's.`);
  if (maxRounds > spec.maxRounds)
    throw new InputError(`maxRounds may be at most ${spec.maxRounds}, which is the team's.`);
  return { ...prepared, spec: { ...spec, budgetUsd: budget, maxRounds } };
}

function nextStep(view: WriterView, hasWriter: boolean): string {
  const { id, status, reason, branch } = view;
  if (!isAtRest(view)) return 'It has no outcome yet. Call wait.';
  if (status === 'approved') return branch ? `The result is on the branch ${branch}.` : 'Every judge passed it.';
  if (!hasWriter && reason === 'cap' && view.draft?.findings.some(({ blocking }) => blocking))
    return 'It is not approved. Mend the blocking findings, and call review again.';
  const why = reason ? `: ${REASON_TEXTS[reason]}` : '';
  return `It is ${status}${why}. Tell the user, who can see more with \`countersign status ${id}\`.`;
}

/** Only what is wrong with the call or the checkout is told. Any other error may quote the rubric or a log. */
export function errorForAgent(error: unknown): string {
  if (error instanceof RubricError)
    return 'The rubric cannot be used as it is. Tell the user, who can see why with `countersign review`.';
  if (error instanceof InputError) return error.message;
  process.stderr.write(`${messageOf(error)}\n`);
  const what = error instanceof ServiceError ? 'cannot reach one of its services' : 'failed unexpectedly';
  return `Countersign ${what}. Tell the user, who finds the cause in this server's log, or with \`countersign doctor\`.`;
}
