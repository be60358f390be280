import { randomUUID } from 'node:crypto';
import { InputError, ServiceError } from '../lib/common/errors.js';
import { assertNoteFits, LIMITS } from '../lib/common/limits.js';
import { some } from '../lib/common/text.js';
import { type ActResult, recordActOnce, settleAct, shownAct, signalOf, type StoredAct } from '../lib/ledger/acts.js';
import { deliveryUnderWay } from '../lib/ledger/deliveries.js';
import type { Db } from '../lib/ledger/ledger.js';
import { findLoop, lockLoop, type LoopRecord } from '../lib/ledger/loops.js';
import { post } from '../lib/ledger/outbox.js';
import { awaitsPush, latestOnPullRequest, withhold } from '../lib/ledger/pull-requests.js';
import { continuationOf } from '../lib/ledger/relatives.js';
import { rubricAt } from '../lib/ledger/rubric-versions.js';
import { endWatch, noteCanceller, recordPrProblem, requestCancel, updateUnstartedSteps } from '../lib/ledger/status.js';
import { saveRebinding } from '../lib/ledger/variables.js';
import { openWatchOf, type Watch } from '../lib/ledger/watches.js';
import { dismissInClosedLoop } from '../lib/rubric/acts/dismiss.js';
import { needsSignature } from '../lib/rubric/acts/owners.js';
import { sign, signedText, type Subject } from '../lib/rubric/acts/signature.js';
import { readAgain } from '../lib/rubric/load.js';
import { observe } from '../lib/rubric/observe.js';
import { type Rubric, variablesListedIn } from '../lib/rubric/rubric.js';
import type { Rebinding } from '../lib/spec/spec.js';
import type { Act, Loop, Round } from '../lib/views/loop.js';
import { reboundWarning } from '../lib/views/wording.js';
import { redactor, secretsAmong } from '../lib/workspace/commands/secrets.js';
import { type Conditions, hasEnded, IS_BEING_CANCELLED, toContinue } from '../workflows/loop/actions.js';
import { type ActKind, type ActRequest, type LoopCommand, readSignal } from '../workflows/loop/signals.js';
import type { ActOptions, ShipOptions } from './api.js';
import type { Connection } from './connection.js';
import { signingKey, whoAmI } from './identity.js';
import { readLoop, recordOf } from './loops.js';

/** Always names a draft, so that nobody ships one that appeared after they looked. */
export async function ship(
  connection: Connection,
  id: string,
  options: ShipOptions & Pick<Conditions, 'obstacles'>,
): Promise<Act> {
  const { message } = options;
  if (message !== undefined && (!message.trim() || message.length > LIMITS.summaryChars || message.includes('\0')))
    throw new InputError(`A commit message is text of 1 to ${LIMITS.summaryChars} characters.`);
  if (options.ifApproved) await noticeEdit(connection, id);
  const loop = await readLoop(connection, id);
  const n = options.round ?? loop.roundToShip;
  const round = n === null ? null : roundOf(loop, n);
  const draft = options.draft ?? round?.draft ?? null;
  return send(
    connection,
    id,
    'ship',
    draft,
    options,
    draft ? null : `no draft that changes anything has been judged under the present rubric yet. ${nextFor(loop)}`,
  );
}

/** The worker takes a moment to notice an edit of the rubric. */
async function noticeEdit(connection: Connection, id: string): Promise<void> {
  const { open, spec } = await recordOf(connection, id);
  const reading = open ? await readAgain(spec.rubricFile) : null;
  if (reading) await (await connection.ledger()).transaction((db) => observe(db, reading));
}

export function roundOf(loop: Loop, n: number): Round {
  const round = loop.rounds.find((one) => one.n === n);
  if (round) return round;
  throw new InputError(
    `The loop ${loop.id} has no draft of round ${n}${loop.rounds.length > 0 ? `: its last is round ${loop.rounds.length}` : ' yet'}.`,
  );
}

/** Names the write, as `ship` names a draft, so that nobody allows one that appeared after they looked. */
export async function allow(
  connection: Connection,
  id: string,
  options: ActOptions & { draft?: string },
): Promise<Act> {
  const draft = options.draft ?? (await readLoop(connection, id)).rounds.at(-1)?.draft ?? null;
  const nothingYet = `the loop asks for no permission: it has no draft yet. Use \`countersign wait ${id}\` to follow it.`;
  return send(connection, id, 'allow', draft, options, draft ? null : nothingYet);
}

export async function revise(
  connection: Connection,
  id: string,
  options: ActOptions & { draft?: string } & Pick<Conditions, 'does' | 'question'>,
): Promise<Act> {
  if (!options.note?.trim()) throw new InputError('A revision needs a note that tells the writer what to change.');
  const loop = await readLoop(connection, id);
  // A note for a loop that is at work holds for whichever draft comes next.
  const isAtWork = loop.status === 'running' && options.draft === undefined;
  if (isAtWork) return send(connection, id, 'revise', null, { does: 'note', ...options }, null);
  const draft = options.draft ?? loop.rounds.at(-1)?.draft ?? null;
  return send(
    connection,
    id,
    'revise',
    draft,
    { ...options, question: options.question ?? loop.request?.reason ?? undefined },
    null,
  );
}

export function dismiss(connection: Connection, id: string, finding: string, options: ActOptions): Promise<Act> {
  if (typeof finding !== 'string' || !finding.trim()) throw new InputError('Name the finding to dismiss, by its id.');
  if (!options?.note?.trim())
    throw new InputError('A dismissal needs a note that says why the finding does not count.');
  const isReviewers = /^f-[\da-f]{8}$/.test(finding.trim());
  const refusal = `only a reviewer's finding can be dismissed, and never a check or a rule of the policy. Its id begins with "f-".`;
  return send(connection, id, 'dismiss', finding.trim(), options, isReviewers ? null : refusal);
}

function nextFor({ id, status, request, actions }: Loop): string {
  if (request && actions[0]) return `It waits for \`${actions[0].command}\`.`;
  return status === 'escalated' ? toContinue(id) : `Use \`countersign wait ${id}\` to follow it.`;
}

/** It also gives the loop this shell's variables, since a wrong key may be why it failed. */
export async function retry(
  connection: Connection,
  id: string,
  options: ActOptions & Pick<Conditions, 'does'>,
): Promise<Act> {
  const { spec, standing } = await recordOf(connection, id);
  const rebinding = connection.rebindingOf(spec, await rubricAt(await connection.ledger(), standing.version));
  // The stack may have restarted since this connection last brought its values.
  if (rebinding) await connection.refreshStack();
  const act = await send(connection, id, 'retry', null, { ...options, rebinding }, null);
  if (act.accepted !== false && rebinding?.changed.length) connection.progress(`warning: ${reboundWarning(rebinding)}`);
  return act;
}

/** The act and its signal are recorded together, so neither this process nor a worker has to stay alive for it. */
async function send(
  connection: Connection,
  loopId: string,
  kind: LoopCommand,
  target: string | null,
  options: ActOptions & Pick<ShipOptions, 'message'> & Conditions & { rebinding?: Rebinding },
  refusal: string | null,
): Promise<Act> {
  const ledger = await connection.ledger();
  const rubric = await rubricAt(ledger, (await recordOf(connection, loopId)).standing.version);
  const act = await prepareAct(connection, { kind, target, subject: { loopId }, rubric }, options);
  const { ifApproved, obstacles, does, question, message, rebinding } = options;
  // Connecting gave the loop the variables that it waited for, so it has gone on already.
  const wasResumed = kind === 'retry' && connection.resumed.delete(loopId);
  const conditions = { ifApproved, obstacles, does, question };
  const seq = await ledger.transaction(async (db) => {
    await lockLoop(db, loopId);
    const loop = await findLoop(db, loopId);
    const continuedBy = await continuationOf(db, loopId);
    const isForContinuation = kind === 'dismiss' && loop?.status === 'escalated' && !loop.open && !continuedBy;
    const reason = isForContinuation ? refusal : (refusalByState(loopId, loop, continuedBy) ?? refusal);
    return recordActOnce(db, { loopId, rubricId: null }, { ...act, message, conditions, rebinding }, async (stored) => {
      // On a connection that has long been open, it may since have stopped again.
      const hasGoneOn = wasResumed && loop?.status !== 'waiting' && loop?.status !== 'escalated';
      if (hasGoneOn) return settleAct(db, stored, null, { accepted: true, verified: false, reason: null });
      if (loop?.open && loop.waitsOn?.length)
        return settleAct(db, stored, null, await actOnUnstarted(db, loop, stored));
      if (reason) return settleAct(db, stored, null, { accepted: false, verified: false, reason });
      if (isForContinuation) return settleAct(db, stored, null, await dismissInClosedLoop(db, loop, stored));
      return post(db, signalOf(stored, loopId));
    });
  });
  return answerTo(connection, seq);
}

/** A step that its plan holds back has no workflow to answer. `retry` has the plan look at it again. */
async function actOnUnstarted(db: Db, { id, spec }: LoopRecord, { kind, rebinding }: StoredAct): Promise<ActResult> {
  const reason = `the loop has yet to begin: it comes after ${some(spec.after ?? [])}. See \`countersign status ${id}\`.`;
  if (kind !== 'retry') return { accepted: false, verified: false, reason };
  if (rebinding) await saveRebinding(db, id, rebinding);
  await updateUnstartedSteps(db, [id]);
  return { accepted: true, verified: false, reason: null };
}

function refusalByState(id: string, loop: LoopRecord | null, continuedBy: string | null): string | null {
  if (continuedBy) return `the loop goes on as ${continuedBy}. Use \`countersign status ${continuedBy}\`.`;
  if (!loop?.open) return hasEnded(id, loop?.status ?? 'failed');
  if (loop.cancelRequested) return IS_BEING_CANCELLED;
  if (loop.reason !== 'broken') return null;
  return 'a bug in Countersign stops the loop, so it can take no act. `countersign status` says what to do.';
}

/** Longer than the local stack takes to bring a killed worker back. */
const ANSWER_MS = 20_000;

/** An act in the user's name, signed where the owners have keys. Without a key it goes unsigned, to be refused on record. */
export async function prepareAct(
  connection: Connection,
  { kind, target, subject, rubric }: { kind: ActKind; target: string | null; subject: Subject; rubric: Rubric },
  options: ActOptions,
): Promise<ActRequest & { id: string }> {
  const { env } = connection.settings;
  const redact = redactor(env, secretsAmong(env, variablesListedIn(rubric)));
  const act = {
    kind,
    target,
    id: randomUUID(),
    by: await whoAmI(connection.cwd, options.as),
    // A note may be a log, and goes into prompts, commits and reports.
    note: typeof options.note === 'string' ? redact(options.note) : (options.note ?? null),
  };
  if (typeof act.note === 'string') assertNoteFits(act.note);
  const { malformed } = readSignal(kind, { by: act.by, note: act.note }, LIMITS.noteChars);
  if (malformed) throw new InputError(`In this act, ${malformed}.`);
  const isSigned = needsSignature(rubric.owners, kind) && (target !== null || kind === 'revise');
  const key = isSigned ? await signingKey(connection.cwd, options.key) : null;
  return {
    ...act,
    signature: key && (await sign(signedText(act, subject), key, { mayAsk: connection.isAtTerminal })),
  };
}

/** Waits for a worker's ruling. Past the deadline `accepted` is still null, and the act stays queued. */
export async function answerTo(connection: Connection, seq: string): Promise<Act> {
  const { ledger, watcher } = await connection.open();
  const deadlineMs = Date.now() + ANSWER_MS;
  for (;;) {
    const changed = watcher.next(({ kind }) => kind === 'act' || kind === 'status');
    const act = await shownAct(ledger, seq);
    if (!act) throw new Error('The ledger has lost the act.');
    if (act.accepted !== null || Date.now() > deadlineMs) return act;
    await changed;
  }
}

/** A delivery that does not hang is over by then. */
const DELIVERY_MS = 5000;

/** Resolves once the loop has closed. One whose delivery had begun ends as delivered. */
export async function cancel(connection: Connection, named: string, { as }: Pick<ActOptions, 'as'>): Promise<Loop> {
  const name = await whoAmI(connection.cwd, as);
  const id = await (await connection.ledger()).transaction((db) => recordCancel(db, named, name));
  if (!(await recordOf(connection, id)).open) return readLoop(connection, id);
  const { ledger, watcher } = await connection.open();
  const deadlineMs = Date.now() + ((await deliveryUnderWay(ledger, id)) ? DELIVERY_MS : ANSWER_MS);
  while (Date.now() < deadlineMs) {
    const changed = watcher.next(({ loopId }) => loopId === id);
    if (!(await recordOf(connection, id)).open) return readLoop(connection, id);
    await changed;
  }
  const ending = await deliveryUnderWay(ledger, id);
  if (ending) {
    throw new ServiceError(
      `It is too late to cancel ${id}: git is delivering its branch, and has not finished. ` +
        `If git succeeds, the loop ends as ${ending}, and you can delete the branch. If git fails, the loop is cancelled.`,
    );
  }
  throw new ServiceError(
    `No worker has answered, or Temporal is away. The loop ${id} is cancelled as soon as it can be.`,
  );
}

/** Any loop of a pull request stands for its latest, and for its watch. */
export async function meantByCancel(db: Db, loop: LoopRecord): Promise<{ loop: LoopRecord; watch: Watch | null }> {
  if (loop.isWithheld) return { loop, watch: null };
  return {
    loop: loop.open ? loop : await latestOnPullRequest(db, loop),
    watch: await openWatchOf(db, loop.pullRequest?.url),
  };
}

export async function assertCanCancel(db: Db, { id, pullRequest }: LoopRecord): Promise<void> {
  const next = pullRequest ? null : await continuationOf(db, id);
  if (next)
    throw new InputError(`The loop ${id} goes on as ${next}. To stop that, use \`countersign cancel ${next}\`.`);
}

/** Gives the id that `named` came to mean. */
async function recordCancel(db: Db, named: string, name: string): Promise<string> {
  const loop = await findLoop(db, named);
  const meant = loop && (await meantByCancel(db, loop));
  const id = meant?.loop.id ?? named;
  if (meant?.watch) await endWatch(db, meant.watch.url, 'cancelled', name);
  await lockLoop(db, id);
  if (loop) await assertCanCancel(db, loop);
  await noteCanceller(db, id, name);
  const now = await findLoop(db, id);
  if (now?.open) await requestCancel(db, id);
  // Whoever cancels has given up on pushing it.
  if (now) await recordPrProblem(db, id, null);
  if (now?.pullRequest && awaitsPush(now)) await withhold(db, now);
  return id;
}
