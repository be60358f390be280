import { randomUUID } from 'node:crypto';
import pLimit from 'p-limit';
import { Superseded } from '../../common/errors.js';
import { firstLine } from '../../common/text.js';
import type { Harness } from '../../judging/gate/harness.js';
import { warn } from '../../ledger/events.js';
import { type Conversation, turnsOf } from '../../ledger/journal.js';
import type { Lease } from '../../ledger/lease.js';
import type { Ledger } from '../../ledger/ledger.js';
import type { LoopRecord } from '../../ledger/loops.js';
import { saveProgress } from '../../ledger/progress.js';
import type { AgentSpec } from '../../spec/spec.js';
import { redactor } from '../../workspace/commands/secrets.js';
import type { SavedFile } from '../../workspace/disk/saved-files.js';
import type { Workspace } from '../../workspace/disk/workspace.js';
import type { Journal } from '../agent.js';
import { UnreadableAnswer } from '../answers.js';
import { type Spending, unknownCostWarning } from './budget.js';
import type { StepLog } from './progress.js';

// What an agent's step keeps in the ledger, so that a later attempt resumes it.

/** The attempt at a loop's step that an agent works for. */
export interface AgentStep {
  services: { ledger: Ledger; env: NodeJS.ProcessEnv };
  loop: LoopRecord;
  round: number;
  lease: Lease;
  signal: AbortSignal;
  /** Turns that a writer has saved in all its attempts. */
  progress: number;
  logs: StepLog;
}

/** Who is called, as what, and where. */
export interface Assignment {
  spec: AgentSpec;
  conversation: Conversation;
  harness: Harness;
  workspace: Workspace;
  /** Set for a writer. */
  checkpoints?: { take<T>(store: (files: SavedFile[]) => Promise<T>): Promise<T> };
}

const ACTION_CHARS = 120;

type Saved = Parameters<Journal['save']>[0];

/** Keeps an agent's turns, checkpoints, spend and log in the ledger. */
export function journalOf(step: AgentStep, assignment: Assignment, spending: Spending): Journal {
  const { conversation, checkpoints } = assignment;
  const { role, panelist } = conversation;
  const { loop, round, lease, services } = step;
  const { ledger } = services;
  const { redact } = assignment.harness.confinement;
  let turns = 0;
  let callId = randomUUID();
  const advance = (count: number): void => {
    turns = count;
    if (role === 'writer') step.progress = count;
  };
  const inOrder = pLimit(1);

  async function store({ call, entry }: Saved, files: SavedFile[]): Promise<void> {
    if (!call && entry === undefined && files.length === 0) return;
    const id = callId;
    if (call) callId = randomUUID();
    const turn = entry === undefined ? undefined : { conversation, n: turns, entry };
    const progress = { ...(await step.logs.take()), call: call && { ...call, id, round, role }, turn, files };
    if (call?.costUsd === null) await warn(ledger, loop.id, unknownCostWarning(call.model, loop.spec.budgetUsd));
    const wasStored = await saveProgress(ledger, lease, progress);
    if (call && turn) await spending.wentThrough();
    if (!wasStored) throw new Superseded();
    if (turn) advance(turns + 1);
  }

  return {
    async load() {
      const entries = await turnsOf(ledger, loop.id, conversation);
      advance(entries.length);
      return entries;
    },
    beforeCall: () => spending.allowance(),
    async estimate(call) {
      await saveProgress(ledger, lease, { call: { ...call, id: callId, round, role } });
    },
    save: (saved) =>
      inOrder(() =>
        saved.checkpoint && checkpoints ? checkpoints.take((files) => store(saved, files)) : store(saved, []),
      ),
    log: (text) => Promise.resolve(step.logs.add(panelist ? `${role} ${panelist}` : role, redact(text))),
    announce: (action) => step.logs.announce(firstLine(redact(action), ACTION_CHARS)),
    warn: (text) => warn(ledger, loop.id, redact(text)),
  };
}

/** Lists of JSON that belong to a conversation, and outlast an attempt. */
export interface Memory {
  read(conversation: Conversation): Promise<unknown[]>;
  /** `at` is the length of the list so far. */
  add(conversation: Conversation, at: number, entry: unknown): Promise<void>;
}

export function memoryOf({ services: { ledger }, loop, lease }: AgentStep): Memory {
  return {
    read: (conversation) => turnsOf(ledger, loop.id, conversation),
    async add(conversation, n, entry) {
      if (!(await saveProgress(ledger, lease, { turn: { conversation, n, entry } }))) throw new Superseded();
    },
  };
}

/** Does `work`, unless its result is kept as that part of a conversation. */
export async function once<T>(memory: Memory, part: Conversation, work: () => Promise<T>): Promise<T> {
  const [kept] = await memory.read(part);
  if (kept !== undefined) return kept as T;
  const result = await work();
  await memory.add(part, 0, result);
  return result;
}

/**
 * Tells an attempt what was wrong with the answers of the attempts before it, and keeps what is wrong with its own.
 * Faults belong to one conversation, so those of a policy reviewer reach no other agent.
 */
export async function withFaults<T>(
  memory: Memory,
  env: NodeJS.ProcessEnv,
  conversation: Conversation,
  ask: (faults: string[]) => Promise<T>,
): Promise<T> {
  const kept = { ...conversation, part: (conversation.part ?? 'turns').replace('turns', 'faults') };
  const faults = (await memory.read(kept)).map(String);
  try {
    return await ask(faults);
  } catch (error) {
    if (error instanceof UnreadableAnswer) await memory.add(kept, faults.length, redactor(env)(error.fault));
    throw error;
  }
}
