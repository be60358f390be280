import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { isAboutEarlier, httpError, rateLimited } from '../../examples/model/replies.js';
import type { Reply, Script } from '../../examples/model/types.js';
import type { PartName } from '../../stack/part.js';
import type { Settings } from '../../stack/settings.js';
import { peekStack } from '../../stack/stack.js';
import { idOf, placeOf, replyTo } from './cases.js';

// The faults that a run injects: killed processes and a failing provider.

/** A number from 0 up to 1 that depends on its arguments alone, and so not on the order in which things happen. */
export function chance(seed: number, ...about: (string | number)[]): number {
  const key = [seed, ...about].join('/');
  const digest = createHash('sha256').update(key).digest();
  return digest.readUInt32BE() / 2 ** 32;
}

export interface Kill {
  part: PartName;
  atMs: number;
  /** Until the whole stack ran again. */
  restartMs: number;
}

export const PARTS: PartName[] = ['worker', 'temporal', 'postgres'];
const GIVE_UP_MS = 120_000;

/** Each three kills hit all three parts, in a seeded order. */
export function victims(seed: number, kills: number): PartName[] {
  const shuffled = (set: number): PartName[] => PARTS.toSorted((a, b) => chance(seed, set, a) - chance(seed, set, b));
  return Array.from({ length: Math.ceil(kills / PARTS.length) }, (_, set) => shuffled(set))
    .flat()
    .slice(0, kills);
}

/** Kills one part, and waits for the stack to bring it back by itself. */
export async function kill(settings: Settings, part: PartName): Promise<Kill> {
  const pid = await pidOf(settings, part, null);
  const atMs = Date.now();
  process.kill(pid, 'SIGKILL');
  await pidOf(settings, part, pid);
  return { part, atMs, restartMs: Date.now() - atMs };
}

async function pidOf(settings: Settings, part: PartName, killed: number | null): Promise<number> {
  for (const deadlineMs = Date.now() + GIVE_UP_MS; Date.now() < deadlineMs; await sleep(100)) {
    const pid = (await peekStack(settings))?.[part]?.pid;
    if (pid && pid !== killed) return pid;
  }
  throw new Error(`The stack was not whole again within ${GIVE_UP_MS / 1000} s (${part}).`);
}

type Fault = '429' | '529' | 'cut';

/** One request of the chaotic run, as the provider saw it. */
export interface Served {
  /** Also its count of input tokens, and its thinking: by those it is found in the ledger. */
  serial: number;
  loop: string;
  /** The same for every repeat of one call. */
  key: string;
  fault: Fault | null;
  askedMs: number;
  /** When a reply began, and with it the bill. Null after an HTTP error, or where the worker had hung up. */
  billedMs: number | null;
}

const FAULT_SHARE = 0.12;
const FAULTS: Fault[] = ['429', '529', '529', 'cut', 'cut'];
/** One call fails no more often, so that the faults alone never use up a step's attempts. */
const FAULTS_PER_CALL = 2;
const MAX_LATENCY_MS = 800;

/** Answers the calm run at once, and the chaotic one slowly and with faults. */
export function provider(seed: number, served: Served[]): Script {
  return async (request): Promise<Reply> => {
    const { run, n, round } = placeOf(request);
    const reply = replyTo(request);
    if (run === 'calm') return reply;

    const loop = idOf(run, n);
    const key = [loop, isAboutEarlier(request) ? 'closing' : request.role, round, request.turn].join('/');
    const tries = served.filter((call) => call.key === key).length;
    const draw = (what: string): number => chance(seed, key, tries, what);
    const fault =
      tries < FAULTS_PER_CALL ? (FAULTS[Math.floor((draw('fault') / FAULT_SHARE) * FAULTS.length)] ?? null) : null;
    const call: Served = { serial: served.length + 1, loop, key, fault, askedMs: Date.now(), billedMs: null };
    served.push(call);
    if (fault === '429') return rateLimited(draw('reset') < 0.5 ? 1 : undefined);
    if (fault === '529') return httpError(529);

    await sleep(draw('latency') * MAX_LATENCY_MS, undefined, { signal: request.signal });
    call.billedMs = Date.now();
    const usage = { inputTokens: call.serial, outputTokens: 100 };
    return { ...reply, thinking: `call ${call.serial}`, usage, ...(fault === 'cut' && { breaks: 'cut' }) };
  };
}
