import { randomUUID } from 'node:crypto';
import pLimit from 'p-limit';
import type { Journal } from '../agents/agent.js';
import { Superseded } from '../common/errors.js';
import { firstLine } from '../common/text.js';
import { warn } from '../ledger/events.js';
import { addTurn, saveCheckpoint, turnsOf } from '../ledger/journal.js';
import { holdsLease, mayGoOn } from '../ledger/lease.js';
import { addCall, forgetLapsedLimit } from '../ledger/spend.js';
import type { SavedFile } from '../types/checkpoint.js';
import { allowanceOf, unknownCostWarning } from './budget.js';
import type { AgentStep, Assignment } from './step.js';

const ACTION_CHARS = 120;

type Saved = Parameters<Journal['save']>[0];

/** Keeps an agent's turns, checkpoints, spend and log in the ledger. */
export function journalOf(step: AgentStep, assignment: Assignment, account: string): Journal {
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
    const saveLogs = await step.logs.take();
    // Spend is kept even from an attempt that has been superseded; its turn is not.
    const wasStored = await ledger.transaction(async (db) => {
      const holds = await holdsLease(db, lease);
      if (call) await addCall(db, loop.id, { ...call, id, round, role });
      if (call?.costUsd === null) await warn(db, loop.id, unknownCostWarning(call.model, loop.spec.budgetUsd));
      if (!holds) return false;
      if (entry !== undefined) await addTurn(db, loop.id, conversation, turns, entry);
      await saveCheckpoint(db, loop.id, files);
      await saveLogs(db);
      return true;
    });
    // A reply ends a run of limits, so the next back-off starts from 1 s again.
    if (call && entry !== undefined) await forgetLapsedLimit(ledger, account);
    if (!wasStored) throw new Superseded();
    if (entry !== undefined) advance(turns + 1);
  }

  return {
    async load() {
      const entries = await turnsOf(ledger, loop.id, conversation);
      advance(entries.length);
      return entries;
    },
    async beforeCall() {
      if (!(await mayGoOn(ledger, lease))) throw new Superseded();
      return allowanceOf(ledger, loop, account);
    },
    estimate: (call) => addCall(ledger, loop.id, { ...call, id: callId, round, role }),
    save: (saved) =>
      inOrder(() =>
        saved.checkpoint && checkpoints ? checkpoints.take((files) => store(saved, files)) : store(saved, []),
      ),
    log: (text) => Promise.resolve(step.logs.add(panelist ? `${role} ${panelist}` : role, redact(text))),
    announce: (action) => step.logs.announce(firstLine(redact(action), ACTION_CHARS)),
    warn: (text) => warn(ledger, loop.id, redact(text)),
  };
}
