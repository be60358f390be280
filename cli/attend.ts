import { needsPerson } from '../lib/loop/status.js';
import { exitCodeOf } from './exit.js';
import { follow, followMany } from './follow.js';
import { outcomeLines } from './render/loop.js';
import { summaryLines, tableLines } from './render/table.js';
import type { Terminal } from './terminal.js';

/** Follows a loop to its outcome. In a terminal, a person who is needed is asked there and then. */
export async function attend(terminal: Terminal, id: string): Promise<number> {
  for (let afterSeq = 0; ;) {
    const { loop, seq } = await follow(terminal, id, afterSeq);
    terminal.result(loop, ['', ...outcomeLines(loop)]);
    const goesOn = terminal.canAsk && needsPerson(loop) && (await (await import('./offer.js')).offer(terminal, loop));
    if (!goesOn) return exitCodeOf([loop]);
    if (goesOn !== id) return attend(terminal, goesOn);
    afterSeq = seq;
  }
}

export async function attendMany(terminal: Terminal, ids: string[]): Promise<number> {
  const loops = await followMany(terminal, ids);
  const next = loops.some(needsPerson) ? ['Next: countersign list --needs-me'] : [];
  terminal.result(loops, ['', ...tableLines(loops), '', ...summaryLines(loops), ...next]);
  return exitCodeOf(loops);
}
