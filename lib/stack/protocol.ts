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

/** The settings and the build of the command that asks for the stack. */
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

/** The version of these messages. A supervisor that speaks an older version is replaced. */
export const PROTOCOL = 2;

export type Answer = { kind: 'stack'; stack: Stack | null } | { kind: 'values'; values: Record<string, string> };

/** One line of JSON each. An answer or an error comes last. */
export type Reply =
  { kind: 'progress'; text: string } | { kind: 'busy' } | Answer | { kind: 'error'; isInput: boolean; message: string };

export type Progress = (text: string) => void;
