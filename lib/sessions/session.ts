import { randomUUID } from 'node:crypto';
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import type { Attempt } from '../../activities/attempt.js';
import type { Agent, Journal, Session, Subject } from '../agents/agent.js';
import { createAgent } from '../agents/index.js';
import { runConfined } from '../commands/confine.js';
import { redactor } from '../commands/secrets.js';
import { StepError } from '../common/errors.js';
import type { Disk } from '../disk/disk.js';
import { type Template, TEMPLATE_PARTS, type Workspace } from '../disk/workspace.js';
import type { Testbed } from '../gate/testbed.js';
import { warn } from '../ledger/events.js';
import { holdsLease, Superseded } from '../ledger/lease.js';
import { addCall, addTurn, forgetLapsedLimit, hitLimit, noteLimited, purseOf, turnsOf } from '../ledger/spend.js';
import type { AgentSpec, LoopSpec } from '../types/options.js';
import { formatUsd } from '../views/wording.js';

export interface Engagement {
  spec: AgentSpec;
  role: 'writer' | 'reviewer' | 'policy' | 'split';
  /** Attempts with the same name resume one conversation. */
  conversation: string;
  testbed: Testbed;
  workspace: Workspace;
}

/** A limit that an earlier call met. No call was made, so it must not lengthen the back-off. */
class KnownLimit extends StepError {
  constructor(readonly untilMs: number) {
    super({ kind: 'limit', resetAtMs: untilMs }, 'The account is under a limit.');
  }
}

export function subjectOf({ task, source }: LoopSpec): Subject {
  return {
    task,
    document: source.kind === 'document' ? source.name : null,
    dir: source.kind === 'repo' ? source.dir : '',
  };
}

/** For an agent that is shown no files. */
export async function emptyTemplate(disk: Disk): Promise<Template> {
  const dir = await disk.cached('empty', async (fresh) => {
    for (const part of TEMPLATE_PARTS) await mkdir(join(fresh, part));
  });
  return { dir, pinnedTo: null };
}

/** Has an agent work for an attempt. A limit that it meets is recorded for every loop on its account. */
export async function engage<T>(
  attempt: Attempt,
  engagement: Engagement,
  work: (agent: Agent, session: Session) => Promise<T>,
): Promise<T> {
  const { loop, round, signal, services } = attempt;
  const { spec, testbed, workspace } = engagement;
  const agent = createAgent(spec, services.env);
  const timeoutMs = loop.spec.stepTimeoutMs;
  const session: Session = {
    loopId: loop.id,
    round,
    root: workspace.root,
    signal,
    timeoutMs,
    journal: journalOf(attempt, engagement, agent.account),
    run: (command) =>
      runConfined(workspace, testbed.confinement, { ...command, purpose: 'agent', network: true, timeoutMs }),
  };
  try {
    const result = await work(agent, session);
    await forgetLapsedLimit(services.ledger, agent.account);
    return result;
  } catch (error) {
    if (!(error instanceof StepError) || error.recovery.kind !== 'limit') throw error;
    const resetAtMs =
      error instanceof KnownLimit
        ? error.untilMs
        : await hitLimit(services.ledger, agent.account, error.recovery.resetAtMs);
    await noteLimited(services.ledger, loop.id, agent.account);
    throw new StepError({ kind: 'limit', resetAtMs }, error.message, error.detail);
  }
}

function journalOf(attempt: Attempt, { role, conversation }: Engagement, account: string): Journal {
  const { loop, round, lease, services } = attempt;
  const { ledger } = services;
  const redact = redactor(services.env);
  let turns = 0;
  let callId = randomUUID();
  const advance = (count: number): void => {
    turns = count;
    if (role === 'writer') attempt.progress = count;
  };
  return {
    async load() {
      const entries = await turnsOf(ledger, loop.id, conversation);
      advance(entries.length);
      return entries;
    },
    async beforeCall() {
      const { spentUsd, limitedUntil } = await purseOf(ledger, loop.id, account);
      const { budgetUsd } = loop.spec;
      if (spentUsd >= budgetUsd)
        throw new StepError({ kind: 'budget' }, `${formatUsd(spentUsd)} of ${formatUsd(budgetUsd)} is spent.`);
      if (limitedUntil) throw new KnownLimit(limitedUntil.getTime());
      if (!(await holdsLease(ledger, lease))) throw new Superseded();
      return budgetUsd - spentUsd;
    },
    estimate: (call) => addCall(ledger, loop.id, { ...call, id: callId, round, role }),
    async save({ call, entry }) {
      const id = callId;
      if (call) callId = randomUUID();
      const saveLogs = attempt.takeLogs();
      // Spend is kept even from an attempt that has been superseded; its turn is not.
      const current = await ledger.transaction(async (db) => {
        const holds = await holdsLease(db, lease);
        if (call) await addCall(db, loop.id, { ...call, id, round, role });
        if (call?.costUsd === null) await warn(db, loop.id, unknownCost(call.model));
        if (holds && entry !== undefined) await addTurn(db, loop.id, conversation, turns, entry);
        if (holds) await saveLogs(db);
        return holds;
      });
      // A reply ends a run of limits, so the next back-off starts from 1 s again.
      if (call && entry !== undefined) await forgetLapsedLimit(ledger, account);
      if (!current) throw new Superseded();
      if (entry !== undefined) advance(turns + 1);
    },
    log: (text) => Promise.resolve(attempt.log(role, redact(text))),
  };
}

function unknownCost(model: string): string {
  const what = model === 'command' ? 'a command agent' : `${model}, which is not in the price table,`;
  return `What ${what} costs is not known, so the budget does not bind it.`;
}
