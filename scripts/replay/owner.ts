import type { Loop, LoopHandle } from '../../client/index.js';

export type OwnerAct = 'allow' | 'ship';

const OWNER = { as: 'owner@example.com' };

/** Says yes to a request and then to a draft that passed, each once at most. Gives the loop as that leaves it. */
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
