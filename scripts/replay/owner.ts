import type { Loop, LoopHandle } from '../../client/index.js';

export type OwnerAct = 'allow' | 'ship';

const OWNER = { as: 'owner@example.com' };

/** Allows a request and then ships a passing draft, each at most once. Returns the loop's state after that. */
export async function playOwner(handle: LoopHandle): Promise<{ loop: Loop; acts: OwnerAct[] }> {
  const acts: OwnerAct[] = [];
  let loop = await handle.wait();
  if (waitsFor(loop, 'permission')) {
    await handle.allow(OWNER);
    acts.push('allow');
    loop = await handle.wait();
  }
  if (waitsFor(loop, 'ship')) {
    await handle.ship(OWNER);
    acts.push('ship');
    loop = await handle.wait();
  }
  return { loop, acts };
}

function waitsFor(loop: Loop, reason: string): boolean {
  return loop.status === 'waiting' && loop.reason === reason;
}
