import { join } from 'node:path';
import { InputError, messageOf, StepError } from '../common/errors.js';
import { cacheFolder } from '../stack/settings.js';
import { isProgram, onPath } from '../stack/tools.js';
import type { SandboxMode } from '../types/options.js';
import { bubblewrap } from './bubblewrap.js';
import { installBubblewrap, remedyFor, thisHost } from './install.js';
import { probe } from './probe.js';
import type { Sandbox } from './sandbox.js';
import { seatbelt } from './seatbelt.js';

/** `problem` says why there is none, and what to type. */
export type FoundSandbox = { sandbox: Sandbox; problem: null } | { sandbox: null; problem: string };

interface Search {
  /** With false, a missing bubblewrap is not fetched. */
  mayFetch?: boolean;
  progress?: (text: string) => void;
}

/** Results, by program. A failure is not kept, so that `retry` finds a sandbox that has been mended since. */
const searches = new Map<string, Promise<FoundSandbox>>();

/** Finds the machine's sandbox, and probes it once in each process. */
export async function findSandbox(env: NodeJS.ProcessEnv, search: Search = {}): Promise<FoundSandbox> {
  const usesLibrary = process.platform === 'darwin' || env.COUNTERSIGN_SANDBOX_RUNTIME === '1';
  const program = usesLibrary ? 'sandbox-runtime' : installedBubblewrap(env);
  const key = program ?? `to fetch into ${cacheFolder(env)}`;
  const searching = searches.get(key) ?? (usesLibrary ? trySeatbelt(env) : tryBubblewrap(program, env, search));
  searches.set(key, searching);
  const found = await searching;
  if (!found.sandbox || program === undefined) searches.delete(key);
  return found;
}

function installedBubblewrap(env: NodeJS.ProcessEnv): string | undefined {
  // A project's own tools may have been put on PATH by `npm run`, and must not choose what confines them.
  const ofSystem = onPath('bwrap', env).filter((path) => !path.includes('/node_modules/'));
  return [...ofSystem, join(cacheFolder(env), 'bubblewrap/bin/bwrap')].find(isProgram);
}

async function trySeatbelt(env: NodeJS.ProcessEnv): Promise<FoundSandbox> {
  const fault = await probe(seatbelt, env);
  if (fault === null) return { sandbox: seatbelt, problem: null };
  const remedy =
    "It cannot start inside another sandbox, such as a coding agent's. In a terminal of your own, type:\n" +
    '  countersign down && countersign up';
  return { sandbox: null, problem: `Seatbelt ${fault}.\n${remedy}` };
}

async function tryBubblewrap(
  installed: string | undefined,
  env: NodeJS.ProcessEnv,
  { mayFetch = true, progress = () => undefined }: Search,
): Promise<FoundSandbox> {
  const none = (cause: string): FoundSandbox => ({ sandbox: null, problem: `${cause}\n${remedyFor(thisHost(env))}` });
  if (installed === undefined && !mayFetch)
    return none('bubblewrap is not installed. The first loop tries to fetch it.');
  try {
    const program = installed ?? (await installBubblewrap({ env, progress, signal: new AbortController().signal }));
    const sandbox = bubblewrap(program);
    const fault = await probe(sandbox, env);
    return fault === null ? { sandbox, problem: null } : none(`bubblewrap (${program}) ${fault}.`);
  } catch (error) {
    return none(messageOf(error).trim());
  }
}

function refusalFor(problem: string): string {
  const unconfined = "To run agents' code with all your rights instead, add --sandbox off.";
  return `There is no working sandbox, and an agent's code is not run without one. ${problem}\n${unconfined}`;
}

/** The sandbox for a step of a loop. Null only if the user has turned it off. */
export async function sandboxFor(mode: SandboxMode, env: NodeJS.ProcessEnv): Promise<Sandbox | null> {
  if (mode === 'off') return null;
  const { sandbox, problem } = await findSandbox(env);
  if (sandbox) return sandbox;
  throw new StepError({ kind: 'person' }, refusalFor(problem));
}

/** Lets the CLI refuse a loop that would have no sandbox, before anything is started or paid for. */
export async function assertSandbox(
  modes: SandboxMode[],
  env: NodeJS.ProcessEnv,
  progress: Search['progress'],
): Promise<void> {
  if (modes.every((mode) => mode === 'off')) return;
  const { problem } = await findSandbox(env, { progress });
  if (problem !== null) throw new InputError(refusalFor(problem));
}
