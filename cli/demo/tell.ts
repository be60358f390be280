import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { eventsOf, readLoop } from '../../client/loops.js';
import type { RubricFix } from '../../examples/demos/demo.js';
import { ServiceError } from '../../lib/common/errors.js';
import { isAtRest } from '../../lib/loop/status.js';
import type { LoopEvent } from '../../lib/views/events.js';
import type { Loop } from '../../lib/views/loop.js';
import { editLines } from '../render/diff.js';
import { actLine, eventLines, liveLine } from '../render/events.js';
import type { Line, Terminal } from '../terminal.js';

export interface Followed {
  loop: Loop;
  /** The last event that was shown. */
  seq: number;
}

export function aside(texts: string[]): Line[] {
  return texts.length > 0 ? ['', ...texts.map((text): Line => [['cyan', `│ ${text}`]])] : [];
}

/** Follows a loop as `run` does, with a narrator's words between its events. */
export async function followWithNarration(
  terminal: Terminal,
  id: string,
  afterSeq: number,
  narrate: (event: LoopEvent) => string[],
): Promise<Followed> {
  const handle = (await terminal.library()).get(id);
  for (let seq = afterSeq; ;) {
    for await (const event of eventsOf(await terminal.connection(), id, seq)) {
      const loop = await handle.status();
      terminal.progress(...aside(narrate(event)), ...eventLines(event, loop, true));
      terminal.live(isAtRest(loop) ? [] : [liveLine(loop)]);
      seq = event.seq;
    }
    const loop = await readLoop(await terminal.connection(), id);
    if (isAtRest(loop)) return { loop, seq };
  }
}

/** Edits the rubric and approves the edit, as an owner would, and resolves once the loop has taken it up. */
export async function playOwner(terminal: Terminal, loop: Loop, rubricFix: RubricFix, dir: string): Promise<void> {
  terminal.progress(...aside(rubricFix.introduction), '');
  const countersign = await terminal.library();
  const rubric = countersign.rubric(join(dir, 'rubrics/default.md'));
  await rubricFix.edit(dir);
  const { pending } = await rubric.propose();
  if (pending) terminal.progress(...editLines(pending), '');
  const act = await rubric.approve({ as: rubricFix.owner, version: pending?.version });
  terminal.progress(actLine(act), '');
  if (!act.accepted) throw new ServiceError("The demo's edit of its rubric was not approved.");

  const stillWaits = (now: Loop): boolean =>
    (now.reason === 'rubric' || now.reason === 'evidence') && now.rounds.at(-1)?.rubricVersion === loop.rubric.version;
  while (stillWaits(await countersign.get(loop.id).status())) await sleep(100);
}
