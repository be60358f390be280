import type { Culprit } from '../activities/landing.js';

/** Some loops from the front of a landing's queue, merged and put to the gate. */
export interface Tried {
  trial: string;
  loops: string[];
  /** If so, they have left the queue. */
  landed: boolean;
}

/**
 * Halves a group that has failed until one loop is left: the first that does not fit. Those before it land on the way.
 * `tryFirst` tries that many loops from the front of the queue.
 */
export async function findCulprit(failed: Tried, tryFirst: (count: number) => Promise<Tried>): Promise<Culprit> {
  let { trial, loops: suspects } = failed;
  while (suspects.length > 1) {
    const half = await tryFirst(Math.floor(suspects.length / 2));
    // What is left, on top of a half that has landed, is the very combination that failed. It needs no second run.
    if (half.landed) suspects = suspects.slice(half.loops.length);
    else ({ trial, loops: suspects } = half);
  }
  return { trial, loop: suspects[0] ?? '' };
}
