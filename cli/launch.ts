import type { Countersign, LoopHandle } from '../client/api.js';
import { readLoop } from '../client/loops.js';
import { attend } from './attend.js';
import { EXIT } from './exit.js';
import { outcomeLines } from './render/loop.js';
import type { Terminal } from './terminal.js';

export interface Detach {
  detach?: boolean;
}

/** The library, for a command that starts one loop. */
export async function libraryToLaunch(terminal: Terminal, detach = false): Promise<Countersign> {
  (await terminal.connection()).followsItsStart = !detach;
  return terminal.library();
}

/** Follows a loop that has just been started or, with `detach`, only says that it has. */
export async function afterLaunch(terminal: Terminal, handle: LoopHandle, detach = false): Promise<number> {
  if (!detach) return attend(terminal, handle.id);
  const loop = await readLoop(await terminal.connection(), handle.id);
  for (const warning of loop.warnings) terminal.warn(`warning: ${warning}`);
  terminal.result(loop, outcomeLines(loop));
  return EXIT.ok;
}
