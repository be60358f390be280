import { type Client, WorkflowNotFoundError } from '@temporalio/client';
import { defaultPayloadConverter } from '@temporalio/common';
import pLimit from 'p-limit';
import type { Logger } from 'pino';
import type { Entry } from '../lib/agents/claude/transcript.js';
import { RELEASE } from '../lib/common/package.js';
import { actByArrival, actsOfLoop, signalOf, undecidedActs } from '../lib/ledger/acts.js';
import { deliveryUnderWay, leaveDeliveryToNextRun } from '../lib/ledger/deliveries.js';
import { draftsOf, lastWrittenRound } from '../lib/ledger/drafts.js';
import { addTurn, turnsOf } from '../lib/ledger/journal.js';
import { lockLanding, startLandingOver } from '../lib/ledger/landings.js';
import { type Db, idsOf, json, Ledger } from '../lib/ledger/ledger.js';
import { lockLoop, loopOf, type LoopRecord, updateLoop } from '../lib/ledger/loops.js';
import { post } from '../lib/ledger/outbox.js';
import { openChildrenOf } from '../lib/ledger/relatives.js';
import { limitShipsToApproval } from '../lib/ledger/ships.js';
import { judgedDrafts } from '../lib/ledger/state.js';
import { requestCancel, updateUnstartedSteps } from '../lib/ledger/status.js';
import { claimWorkflow, dropSignalsTo, idsOfOtherReleases, outdateGates } from '../lib/ledger/upgrade.js';
import { judgeAgain } from '../lib/ledger/verdicts.js';
import { rubricForStep } from '../lib/rubric/load.js';
import type { Item } from '../lib/rubric/rubric.js';
import { findingsAgainst, isApprovable, type JudgedDraft } from '../lib/views/rounds.js';
import { conversionsOf } from '../lib/workspace/git/converter.js';
import { baseKey } from '../lib/workspace/git/store.js';
import { ACT_SIGNALS } from '../workflows/loop/names.js';
import { readSignal } from '../workflows/loop/signals.js';

// No code serves another release's rules. Its open workflows are terminated here, and started anew from the ledger.

const RESTARTED = 'Countersign was upgraded. A new run of this workflow goes on from the ledger.';
const AT_ONCE = 8;

/** It runs before the worker takes any task. If it is cut short, the next worker finishes it. */
export async function restartOlderWorkflows(
  ledger: Ledger,
  client: Client,
  taskQueue: string,
  log: Logger,
): Promise<void> {
  const { loops, others } = await idsOfOtherReleases(ledger, taskQueue);
  const limit = pLimit(AT_ONCE);
  await limit.map(loops, (id) => ledger.transaction((db) => restartLoop(db, client, id)));
  await limit.map(others, (id) => ledger.transaction((db) => restartOther(db, client, id)));
  if (loops.length + others.length > 0)
    log.info({ loops: loops.length, others: others.length }, 'Took over the workflows of another release');
}

async function restartLoop(db: Db, client: Client, id: string): Promise<void> {
  await lockLoop(db, id);
  const loop = await loopOf(db, id);
  if (!loop.open || loop.release === RELEASE) return;
  await bringUpToDate(db, loop);
  // Nothing has run yet, and a caller's own terms are in the workflow's input.
  if (loop.awaitsStart && loop.parent === null) return;

  const stopped = await terminate(client, id);
  if (stopped || loop.awaitsStart) await post(db, { kind: 'start', workflowId: id });
  if (!stopped) return;
  await sendActsAgain(db, id, stopped);
  const isCancelled = loop.cancelRequested || stopped.wasCancelled;
  if (isCancelled && !(await deliveryUnderWay(db, id))) await requestCancel(db, id);
}

async function restartOther(db: Db, client: Client, id: string): Promise<void> {
  const kind = await claimWorkflow(db, id);
  if (kind === null) return;
  const stopped = await terminate(client, id);
  if (stopped && !stopped.wasCancelled) await post(db, { kind: 'start', workflowId: id });

  const children = await openChildrenOf(db, id);
  if (kind === 'plan') await updateUnstartedSteps(db, idsOf(children));
  const landing = kind === 'landing' ? await lockLanding(db, id) : null;
  if (landing?.status !== 'running') return;
  // A run of the gate costs no money, so all of it meets today's. Repairs are kept.
  await startLandingOver(db, landing);
  for (const child of children) if (!child.spec.contract.hasWriter) await requestCancel(db, child.id);
}

interface Stopped {
  runId: string;
  signals: { name: string; payload: unknown }[];
  wasCancelled: boolean;
}

/** Null where it has yet to start, or has ended by other means. The outbox, or `reconcile`, sees to those. */
async function terminate(client: Client, id: string): Promise<Stopped | null> {
  const handle = client.workflow.getHandle(id);
  await handle.terminate(RESTARTED).catch(unlessMissing);
  const workflow = await handle.describe().catch(unlessMissing);
  const events = (workflow && (await handle.fetchHistory()).events) ?? [];
  if (!workflow || events.at(-1)?.workflowExecutionTerminatedEventAttributes?.reason !== RESTARTED) return null;

  const signals = events
    .flatMap((event) => event.workflowExecutionSignaledEventAttributes ?? [])
    .map(({ signalName, input }) => ({ name: signalName ?? '', payload: decoded(input?.payloads?.[0]) }));
  const wasCancelled = events.some((event) => event.workflowExecutionCancelRequestedEventAttributes);
  return { runId: workflow.runId, signals, wasCancelled };
}

/** Anybody may have sent it, in any encoding. */
function decoded(payload: Parameters<typeof defaultPayloadConverter.fromPayload>[0] | undefined): unknown {
  try {
    return payload ? defaultPayloadConverter.fromPayload(payload) : null;
  } catch {
    return null;
  }
}

function unlessMissing(error: unknown): null {
  if (error instanceof WorkflowNotFoundError) return null;
  throw error;
}

/** The acts that the old run had yet to rule on: those that the client recorded, and those that came as bare signals. */
async function sendActsAgain(db: Db, loopId: string, { runId, signals }: Stopped): Promise<void> {
  await dropSignalsTo(db, loopId);
  for (const act of await undecidedActs(db, { loopId, rubricId: null })) await post(db, signalOf(act, loopId));

  const recorded = new Set(idsOf(await actsOfLoop(db, loopId)));
  const isAct = ({ name, payload }: Stopped['signals'][number]): boolean =>
    Object.values<string>(ACT_SIGNALS).includes(name) && !Object.hasOwn(Object(payload), 'relayed');
  for (const [i, { name, payload }] of signals.filter(isAct).entries()) {
    const isKnown = recorded.has(readSignal('ship', payload).id ?? '') || (await actByArrival(db, `${runId}/${i + 1}`));
    if (!isKnown) await post(db, { kind: 'signal', workflowId: loopId, signal: name, payload });
  }
}

/** What the migrations cannot do to a loop's rows. */
async function bringUpToDate(db: Db, old: LoopRecord): Promise<void> {
  const { id } = old;
  await updateLoop(db, id, { release: RELEASE });
  // A delivery that has begun may have made its branch, so the new run finishes it as it is.
  if (await deliveryUnderWay(db, id)) return leaveDeliveryToNextRun(db, id);
  await outdateGates(db, id);
  if (old.release === '0.1.0') await Promise.all([lookUpConversions(db, old), redoEditsWithNoCheckpoint(db, old)]);

  const loop = await loopOf(db, id);
  for (const { version } of await draftsOf(db, id)) await rubricForStep(db, loop, version);
  const last = (await judgedDrafts(db, loop)).at(-1);
  if (!last) return;
  if (isApprovable({ ...last, stoppedAt: null }, loop.standing))
    await limitShipsToApproval(db, { loopId: id, target: last.draft });
  const mayStillPass = !findingsAgainst(last).some(({ blocking }) => blocking);
  if (mayStillPass && wasJudgedOnOtherItems(last)) await judgeAgain(db, id, last.draft, { withGate: false });
}

/** Today's parser may read a rubric's items or rules differently from the old one. */
function wasJudgedOnOtherItems({ rubric, verdicts: { review, policy } }: JudgedDraft): boolean {
  const lacks = (due: Item[], judged: Pick<Item, 'text' | 'nit'>[]): boolean =>
    due.some((item) => !judged.some(({ text, nit }) => text === item.text && nit === item.nit));
  return (
    lacks(review ? rubric.items : [], review?.items ?? []) ||
    lacks((policy && rubric.policy?.rules) ?? [], policy?.items ?? [])
  );
}

/** Release 0.1.0 committed files past git's filters. Where the repository is away, so is any delivery to it. */
async function lookUpConversions(db: Db, { id, spec }: LoopRecord): Promise<void> {
  if (spec.source.kind !== 'repo') return;
  const conversions = await conversionsOf(spec.source).catch(() => undefined);
  const source = { ...spec.source, conversions };
  await updateLoop(db, id, { spec: json({ ...spec, source }), baseKey: baseKey(source) });
}

/**
 * Release 0.1.0 kept a writer's edits only as the tool calls of its turns. They become one reply that has yet to be
 * acted on, which the writer's next attempt carries out before it asks the model anything.
 */
async function redoEditsWithNoCheckpoint(db: Db, { id, rubricVersion: version }: LoopRecord): Promise<void> {
  const conversation = { role: 'writer', version, round: ((await lastWrittenRound(db, id)) ?? 0) + 1 } as const;
  const entries = (await turnsOf(db, id, conversation)) as Entry[];
  const blocks = entries.flatMap((entry) => (entry.kind === 'reply' || entry.kind === 'results' ? entry.content : []));
  const failed = blocks.flatMap((block) => (block.type === 'tool_result' && block.is_error ? block.tool_use_id : []));
  const content = blocks.filter((block) => block.type === 'tool_use' && !failed.includes(block.id));
  if (content.length === 0 || entries.some(({ kind }) => kind === 'finished')) return;
  const reply: Entry = { kind: 'reply', opening: '', stopReason: 'tool_use', content };
  await addTurn(db, id, conversation, entries.length, reply);
}
