import { firstLine, plural } from '../../lib/common/text.js';
import type { LoopSummary } from '../../lib/views/loop.js';
import { CHANGES_REQUESTED, formatUsd, hasQuestion, landedText, requestsChanges } from '../../lib/views/wording.js';
import { needsPerson, STATUSES } from '../../workflows/loop/status.js';
import type { Line } from '../terminal.js';
import { section, STATUS_STYLES } from './loop.js';
import { landAllFor } from './next.js';

/** Pads every column but the last. */
export function columns(rows: string[][]): string[][] {
  const widths = (rows[0] ?? []).map((_, i) => rows.reduce((widest, row) => Math.max(widest, row[i]?.length ?? 0), 0));
  return rows.map((row) => row.map((cell, i) => (i === row.length - 1 ? cell : cell.padEnd((widths[i] ?? 0) + 2))));
}

function statusWord(loop: LoopSummary): string {
  return requestsChanges(loop) ? CHANGES_REQUESTED : loop.status;
}

export function rowOf(loop: LoopSummary): string[] {
  const delay = loop.waitingFor?.what === 'after' ? 'earlier steps' : loop.waitingFor?.what;
  const why =
    (hasQuestion(loop) ? 'a question' : loop.reason) ??
    (loop.prProblem && 'its pull request needs a person') ??
    landedText(loop) ??
    (delay ? `waiting for ${delay}` : loop.step?.name);
  const cost = loop.costUsd === null ? '?' : formatUsd(loop.costUsd);
  return [
    loop.id,
    why && !requestsChanges(loop) ? `${loop.status} (${why})` : statusWord(loop),
    `${loop.round}/${loop.maxRounds}`,
    cost,
    `${firstLine(loop.title, 60)}${loop.pr ? ` (#${loop.pr.split('/').at(-1)})` : ''}`,
  ];
}

export function tableLines(loops: LoopSummary[]): Line[] {
  const [head = [], ...rows] = columns([['LOOP', 'STATUS', 'ROUND', 'SPEND', 'TASK'], ...loops.map(rowOf)]);
  const body = rows.map(([id = '', status = '', ...rest], i): Line => [
    id,
    [STATUS_STYLES[loops[i]?.status ?? 'running'], status],
    ...rest,
  ]);
  return [[['dim', head.join('')]], ...body];
}

export function summaryLines(loops: LoopSummary[]): Line[] {
  const counts = [...STATUSES, CHANGES_REQUESTED].map(
    (status) => [loops.filter((loop) => statusWord(loop) === status).length, status] as const,
  );
  const unknown = loops.some(({ costUsd }) => costUsd === null);
  const spend = formatUsd(unknown ? null : loops.reduce((sum, { costUsd }) => sum + (costUsd ?? 0), 0));
  const parts = counts.filter(([count]) => count > 0).map(([count, status]) => `${count} ${status}`);
  return [[['bold', `${plural(loops.length, 'loop')}: ${parts.join(', ')}; ${spend}`]]];
}

/** One command for each kind of answer that several loops can be given at once. */
export function answerLines(loops: LoopSummary[]): Line[] {
  const commands = Object.entries({
    allow: (loop: LoopSummary) => loop.reason === 'permission' && !hasQuestion(loop),
    ship: (loop: LoopSummary) => loop.reason === 'ship',
    retry: (loop: LoopSummary) => loop.reason === 'error',
  }).flatMap(([command, fits]) => {
    const ids = loops.filter(fits).map(({ id }) => id);
    return ids.length > 0 ? [`${command} ${ids.join(' ')}`] : [];
  });
  const next = [...(loops.some(needsPerson) ? ['status ID  # what a loop asks'] : []), ...commands];
  return section(
    'Next',
    [...next, ...landAllFor(loops)].map((command) => [['cyan', `  countersign ${command}`]]),
  );
}
