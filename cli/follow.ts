import { eventsOf, readLoop, summariesOf, waitFor } from '../client/loops.js';
import type { Loop, LoopSummary } from '../lib/views/loop.js';
import { isAtRest } from '../workflows/loop/status.js';
import { eventLines, liveLine } from './render/events.js';
import { rowOf, summaryLines, tableLines } from './render/table.js';
import type { Terminal } from './terminal.js';

const REDRAW_MS = 500;

/** Shows one loop's progress until it ends or needs a person. `seq` is the last event that was shown. */
export async function follow(terminal: Terminal, id: string, afterSeq = 0): Promise<{ loop: Loop; seq: number }> {
  const connection = await terminal.connection();
  let loop = await readLoop(connection, id);
  let seq = afterSeq;
  await whileDrawing(
    terminal,
    [id],
    ([now]) => terminal.live(now ? [liveLine(now)] : []),
    async () => {
      do {
        for await (const event of eventsOf(connection, id, seq)) {
          if (event.kind === 'verdict') loop = await readLoop(connection, id);
          terminal.progress(...eventLines(event, loop, terminal.isLive));
          seq = event.seq;
        }
        loop = await readLoop(connection, id);
      } while (!isAtRest(loop));
    },
  );
  return { loop, seq };
}

/** A live table in a terminal; elsewhere, a line as each loop comes to rest. */
export async function followMany(terminal: Terminal, ids: string[]): Promise<Loop[]> {
  const connection = await terminal.connection();
  const draw = (loops: LoopSummary[]): void => {
    const busyFirst = loops.toSorted((a, b) => Number(isAtRest(a)) - Number(isAtRest(b)));
    terminal.live([...tableLines(busyFirst.slice(0, Math.max(1, terminal.rows - 5))), ...summaryLines(loops)]);
  };
  let rested = 0;
  const one = async (id: string): Promise<Loop> => {
    const loop = await waitFor(connection, id);
    if (!terminal.isLive) terminal.progress(`[${++rested}/${ids.length}] ${rowOf(loop).join('  ')}`);
    return loop;
  };
  return whileDrawing(terminal, ids, draw, () => Promise.all(ids.map(one)));
}

async function whileDrawing<T>(
  terminal: Terminal,
  ids: string[],
  draw: (loops: LoopSummary[]) => void,
  work: () => Promise<T>,
): Promise<T> {
  const connection = await terminal.connection();
  let state: 'idle' | 'reading' | 'done' = 'idle';
  const redraw = async (): Promise<void> => {
    if (state !== 'idle' || !terminal.isLive) return;
    state = 'reading';
    // An outage is for `work` to report.
    const loops = await summariesOf(connection, ids).catch(() => null);
    if (state !== 'reading') return;
    state = 'idle';
    if (loops) draw(loops);
  };
  const leave = (): void => {
    terminal.live([]);
    terminal.warn(
      `\nNothing was stopped. To follow again: countersign wait ${ids.length > 3 ? 'ID...' : ids.join(' ')}`,
    );
    process.exit(130);
  };
  const timer = setInterval(() => void redraw(), REDRAW_MS);
  // A command with its own answer to Ctrl-C, such as a demo, keeps it.
  if (process.listenerCount('SIGINT') === 0) process.once('SIGINT', leave);
  try {
    return await work();
  } finally {
    state = 'done';
    clearInterval(timer);
    process.off('SIGINT', leave);
    terminal.live([]);
  }
}
