import { setTimeout as sleep } from 'node:timers/promises';
import type { Settings } from '../../lib/stack/settings.js';
import { peekStack } from '../../lib/stack/stack.js';
import type { PartName } from '../../lib/stack/state.js';
import { chance } from './chance.js';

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
