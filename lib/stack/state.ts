import { join } from 'node:path';
import { readJson } from './files.js';
import { type ProcessId, terminate } from './processes.js';
import type { WorkerCopy } from './protocol.js';

export type PartName = 'postgres' | 'temporal' | 'worker';
export type PortName = 'postgres' | 'temporal' | 'ui';

export interface PartRecord extends ProcessId {
  part: PartName;
  phase: 'starting' | 'ready' | 'stopping';
}

/** What a supervisor leaves for the next. It holds no credentials. Only the lock's holder writes it. */
export interface State {
  ports: Partial<Record<PortName, number>>;
  processes: PartRecord[];
  worker: { copy: WorkerCopy; taskQueue: string; databaseHash: string; address: string } | null;
}

const STOP: Record<PartName, { signal: NodeJS.Signals; graceMs: number }> = {
  // A worker drains for up to 20 s.
  worker: { signal: 'SIGTERM', graceMs: 30_000 },
  temporal: { signal: 'SIGTERM', graceMs: 5000 },
  // On SIGTERM, Postgres would wait for its clients to leave.
  postgres: { signal: 'SIGINT', graceMs: 20_000 },
};

export function statePath(home: string): string {
  return join(home, 'stack.json');
}

export function readState(home: string): State {
  return { ports: {}, processes: [], worker: null, ...readJson<State>(statePath(home)) };
}

export function stopProcess(record: PartRecord): Promise<boolean> {
  return terminate(record, STOP[record.part].signal, STOP[record.part].graceMs);
}

/** Workers go first, since they need both servers to drain. Gives whether any process was there. */
export async function stopProcesses(records: PartRecord[]): Promise<boolean> {
  const workers = await Promise.all(records.filter(({ part }) => part === 'worker').map(stopProcess));
  const servers = await Promise.all(records.filter(({ part }) => part !== 'worker').map(stopProcess));
  return [...workers, ...servers].includes(true);
}
