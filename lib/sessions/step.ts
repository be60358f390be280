import type { Workspace } from '../disk/workspace.js';
import type { Testbed } from '../gate/testbed.js';
import type { Lease } from '../ledger/lease.js';
import { type Db, Ledger } from '../ledger/ledger.js';
import type { LoopRecord } from '../ledger/loops.js';
import type { AgentSpec } from '../types/options.js';

/** The attempt at a loop's step that an agent works for. */
export interface AgentStep {
  services: { ledger: Ledger; env: NodeJS.ProcessEnv };
  loop: LoopRecord;
  round: number;
  lease: Lease;
  signal: AbortSignal;
  /** Turns that a writer has saved in all its attempts. */
  progress: number;
  log: (name: string, text: string) => void;
  /** Hands over what has been logged so far, as a write for a transaction. */
  takeLogs(): (db: Db) => Promise<void>;
}

/** Who is called, as what, and where. */
export interface Assignment {
  spec: AgentSpec;
  role: 'writer' | 'reviewer' | 'policy' | 'split';
  /** Attempts with the same name resume one conversation. */
  conversation: string;
  testbed: Testbed;
  workspace: Workspace;
}
