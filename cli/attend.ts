import { latestOfEach } from '../client/continued.js';
import { isLanding, waitForLanding } from '../client/landings.js';
import { oncePosted, readLoop, recordOf, rowsOf } from '../client/loops.js';
import type { Loop } from '../lib/views/loop.js';
import { needsPerson } from '../workflows/loop/status.js';
import { EXIT, exitCodeOf, exitCodeOfLanding } from './exit.js';
import { follow, followMany } from './follow.js';
import { landingLines } from './render/landing.js';
import { outcomeLines } from './render/loop.js';
import { answerLines, summaryLines, tableLines } from './render/table.js';
import { withoutRepeats } from './repeats.js';
import type { Terminal } from './terminal.js';

/** What `--json` prints of a loop. */
type AsResult = (loop: Loop) => object;

/** Follows a loop that has just been started or, with `detach`, only says that it has. */
export async function afterStart(terminal: Terminal, id: string, detach = false, asResult?: AsResult): Promise<number> {
  if (!detach) return attend(terminal, id, asResult);
  const loop = await readLoop(await terminal.connection(), id);
  for (const warning of loop.warnings) terminal.warn(`warning: ${warning}`);
  terminal.result(asResult?.(loop) ?? loop, outcomeLines(await withoutRepeats(terminal, loop)));
  return EXIT.ok;
}

export async function afterBatch(terminal: Terminal, ids: string[], detach = false): Promise<number> {
  if (!detach) return reportMany(terminal, await followBatch(terminal, ids));
  const connection = await terminal.connection();
  // A whole loop is dear to read, and the table needs none.
  const loops = await (terminal.json
    ? Promise.all(ids.map((id) => readLoop(connection, id)))
    : rowsOf(connection, ids));
  terminal.result(loops, tableLines(loops));
  return EXIT.ok;
}

/** Follows loops, or one landing, that began earlier. */
export async function attendAgain(terminal: Terminal, ids: string[]): Promise<number> {
  const connection = await terminal.connection();
  const only = ids.length === 1 ? ids[0] : undefined;
  if (only !== undefined && (await isLanding(connection, only))) return followLanding(terminal, only);
  for (const id of ids) await recordOf(connection, id);
  return only === undefined ? reportMany(terminal, await followMany(terminal, ids)) : attend(terminal, only);
}

/** Follows a loop to its outcome. In a terminal, a person who is needed is asked there and then. */
async function attend(terminal: Terminal, id: string, asResult?: AsResult): Promise<number> {
  for (let afterSeq = 0; ;) {
    const { loop: rested, seq } = await follow(terminal, id, afterSeq);
    const loop = await oncePosted(await terminal.connection(), rested);
    terminal.result(asResult?.(loop) ?? loop, ['', ...outcomeLines(await withoutRepeats(terminal, loop))]);
    const goesOn =
      terminal.canAsk && loop.open && needsPerson(loop) && (await (await import('./offer.js')).offer(terminal, loop));
    if (!goesOn) return exitCodeOf([loop]);
    if (goesOn !== id) return attend(terminal, goesOn, asResult);
    afterSeq = seq;
  }
}

/** A step may be continued while others are still at work. It then ends as the loop that goes on from it does. */
async function followBatch(terminal: Terminal, ids: string[]): Promise<Loop[]> {
  const loops = await followMany(terminal, ids);
  const latest = await latestOfEach(await terminal.connection(), ids);
  return latest.every((id, i) => id === ids[i]) ? loops : followBatch(terminal, latest);
}

function reportMany(terminal: Terminal, loops: Loop[]): number {
  terminal.result(loops, ['', ...tableLines(loops), '', ...summaryLines(loops), ...answerLines(loops)]);
  return exitCodeOf(loops);
}

export async function followLanding(terminal: Terminal, id: string): Promise<number> {
  terminal.progress(
    `The landing ${id} has begun. It goes on if you leave: \`countersign wait ${id}\` follows it again.`,
  );
  const landing = await waitForLanding(await terminal.connection(), id, ({ detail }) =>
    terminal.progress(`  ${detail}`),
  );
  terminal.result(landing, ['', ...landingLines(landing)]);
  return exitCodeOfLanding(landing);
}
