import type { Workspace } from '../disk/workspace.js';
import type { Harness } from '../gate/testbed.js';
import type { Conversation } from '../ledger/journal.js';
import type { Lease } from '../ledger/lease.js';
import type { Ledger } from '../ledger/ledger.js';
import type { LoopRecord } from '../ledger/loops.js';
import type { SavedFile } from '../types/checkpoint.js';
import type { AgentSpec } from '../types/options.js';
import type { StepLog } from './step-log.js';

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
