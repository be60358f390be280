import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { hasCredentials, sameCredentials, withCredentialsOf, workerEnvironment } from './environment.js';
import type { Launch } from './part.js';
import type { Build, Caller, WorkerCopy } from './protocol.js';
import type { State } from './state.js';
import { temporalAddress, uiUrl } from './temporal.js';

/** What the worker is started with. It holds credentials, and so lives in memory alone. */
export interface WorkerPlan {
  copy: WorkerCopy;
  env: NodeJS.ProcessEnv;
  taskQueue: string;
  /** Variables that loops have needed. They stay where a later command lacks them. */
  needs?: string[];
}

/** The same plan if the caller changes nothing. The task queue stays, since open loops wait on it. */
export function refreshPlan(plan: WorkerPlan, caller: Caller): WorkerPlan {
  const newCredentials = hasCredentials(caller.env) && !sameCredentials(caller.env, plan.env);
  const newBuild = isNewer(caller.copy.build, plan.copy.build);
  // Without its prices the budget would not bind, so they too are kept until a command brings others.
  const asked = ['COUNTERSIGN_PRICES', ...(caller.needs ?? [])];
  const newValues = asked.some((name) => caller.env[name] && caller.env[name] !== plan.env[name]);
  plan.needs = [...new Set([...(plan.needs ?? []), ...asked])];
  if (!newCredentials && !newBuild && !newValues) return plan;
  const kept = Object.fromEntries(plan.needs.map((name) => [name, caller.env[name] || plan.env[name]]));
  return {
    copy: newBuild || !isInstalled(plan.copy) ? caller.copy : plan.copy,
    env: withCredentialsOf(newCredentials ? caller.env : plan.env, { ...caller.env, ...kept }),
    taskQueue: plan.taskQueue,
    needs: plan.needs,
  };
}

/** Variables whose value loops have used, and that a new plan gives another. */
export function replacedVariables(old: WorkerPlan | null, plan: WorkerPlan): string[] {
  return (old?.needs ?? []).filter((name) => old?.env[name] && old.env[name] !== plan.env[name]);
}

export function isInstalled({ node, script }: WorkerCopy): boolean {
  return existsSync(node) && existsSync(script);
}

/** Stands for a database in the state file, which is no place for its password. */
export function hashUrl(url: string): string {
  return createHash('sha256').update(url).digest('hex');
}

export function prepareWorker(home: string, state: State, plan: WorkerPlan, databaseUrl: string): Launch {
  const { copy, taskQueue } = plan;
  const address = temporalAddress(state);
  state.worker = { copy, taskQueue, address, databaseHash: hashUrl(databaseUrl) };
  const env = {
    ...workerEnvironment(plan.env),
    COUNTERSIGN_HOME: home,
    COUNTERSIGN_DATABASE_URL: databaseUrl,
    COUNTERSIGN_TEMPORAL_ADDRESS: address,
    COUNTERSIGN_TASK_QUEUE: taskQueue,
    COUNTERSIGN_UI_URL: uiUrl(state),
  };
  return {
    command: { file: copy.node, args: [copy.script], env, cwd: home },
    ipc: true,
    isReady: ({ messages }) => messages.includes('ready'),
    advice: 'Fix that and try again. `countersign doctor` shows what this machine lacks.',
  };
}

function isNewer(offered: Build | null, running: Build | null): boolean {
  if (!offered || !running) return offered !== null;
  return offered.id !== running.id && offered.builtAtMs > running.builtAtMs;
}
