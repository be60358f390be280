import type { TemporalTarget } from './settings.js';

export interface Stack {
  temporal: TemporalTarget & { pid: number | null };
  ui: { url: string | null };
  postgres: { url: string; pid: number | null };
  worker: { pid: number; taskQueue: string } | null;
}

export interface Build {
  id: string;
  builtAtMs: number;
}

/** One installed copy of the worker. */
export interface WorkerCopy {
  node: string;
  script: string;
  build: Build | null;
}

/** What the command that asks for the stack brings with it. */
export interface Caller {
  env: NodeJS.ProcessEnv;
  databaseUrl: string | null;
  taskQueue: string;
  copy: WorkerCopy;
  refreshWorker: boolean;
  /** Whether the servers alone will do, where the worker does not start. */
  canLackWorker?: boolean;
}

export type Request = { kind: 'ensure'; caller: Caller } | { kind: 'peek' } | { kind: 'values'; digests: string[] };

/** A supervisor that speaks an older one is replaced. */
export const PROTOCOL = 2;

export type Answer = { kind: 'stack'; stack: Stack | null } | { kind: 'values'; values: Record<string, string> };

/** One line of JSON each. An answer or an error comes last. */
export type Reply =
  { kind: 'progress'; text: string } | { kind: 'busy' } | Answer | { kind: 'error'; isInput: boolean; message: string };

export type Progress = (text: string) => void;
