import { setTimeout as sleep } from 'node:timers/promises';
import { InputError } from '../lib/common/errors.js';
import { eventsOf } from '../lib/ledger/events.js';
import { logsAfter, logsOf } from '../lib/ledger/journal.js';
import type { LogEntry, LoopEvent } from '../lib/views/loop.js';
import { isAtRest } from '../workflows/loop/status.js';
import type { Connection } from './connection.js';
import { withContentKept } from './content.js';
import { summariesOf } from './loops.js';

const POLL_MS = 250;
const AGENT = /^(writer|reviewer|policy|split)( \d+)?$/;
const PANELIST = /^(reviewer|policy) \d+$/;

/** Commands' output, agents' transcripts and why attempts failed, round by round. */
export async function logOf(connection: Connection, id: string, round?: number): Promise<LogEntry[]> {
  await withContentKept(connection, id);
  const last = (await summariesOf(connection, [id]))[0]?.round ?? 0;
  if (round !== undefined && round > last) throw new InputError(`The loop ${id} has no round ${round}.`);
  const ledger = await connection.ledger();
  const entries = [...joined(await logsOf(ledger, id, round ?? null)), ...failuresIn(await eventsOf(ledger, id, 0))];
  return entries.filter((entry) => isOfRound(entry, round)).toSorted((a, b) => a.round - b.round);
}

/** The log from its start and then as it grows, until the loop ends, needs a person, or is past `round`. */
export async function* followLog(connection: Connection, id: string, round?: number): AsyncGenerator<LogEntry> {
  await withContentKept(connection, id);
  const ledger = await connection.ledger();
  let [logSeq, eventSeq] = [0, 0];
  for (;;) {
    // Asked first, so that what is read next includes the last entry.
    const [loop] = await summariesOf(connection, [id]);
    const isOver = !loop || isAtRest(loop) || loop.round > (round ?? Infinity);
    const events = await eventsOf(ledger, id, eventSeq);
    const logs = await logsAfter(ledger, id, logSeq);
    logSeq = logs.at(-1)?.seq ?? logSeq;
    eventSeq = events.at(-1)?.seq ?? eventSeq;

    const entries = [...logs.map(({ seq: _seq, ...entry }) => entry), ...failuresIn(events)];
    yield* entries.filter((entry) => isOfRound(entry, round));
    if (isOver) return;
    await sleep(POLL_MS);
  }
}

/** Whether an entry goes on with the transcript that the one before it is part of. */
export function continues(entry: LogEntry, before: LogEntry | undefined): boolean {
  return AGENT.test(entry.name) && entry.name === before?.name && entry.round === before.round;
}

/** A transcript is stored in many pieces, as it comes. */
function joined(pieces: LogEntry[]): LogEntry[] {
  const entries: LogEntry[] = [];
  for (const piece of pieces) {
    // A panel's reviewers speak at the same time.
    const last = PANELIST.test(piece.name) ? entries.findLast(({ name }) => name === piece.name) : entries.at(-1);
    if (last && continues(piece, last)) last.text = `${last.text.trimEnd()}\n\n${piece.text}`;
    else entries.push(piece);
  }
  return entries;
}

function failuresIn(events: LoopEvent[]): LogEntry[] {
  return events.flatMap((event) =>
    event.kind === 'attempt-failed'
      ? [{ round: event.round, name: `${event.step}: a failed attempt`, text: `${event.message}\n${event.detail}` }]
      : [],
  );
}

function isOfRound(entry: LogEntry, round: number | undefined): boolean {
  return round === undefined || entry.round === round;
}
