import type { Act } from '../lib/views/loop.js';
import { exitCodeOfActs } from './exit.js';
import { actLine } from './render/events.js';
import type { Terminal } from './terminal.js';

/** Says whether an act was accepted and, if so, what follows. */
export function answer(terminal: Terminal, act: Act, follows: string): number {
  terminal.result(act, [actLine(act), ...(act.accepted ? [follows] : [])]);
  return exitCodeOfActs([act]);
}
