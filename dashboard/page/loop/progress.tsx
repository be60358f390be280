import type { JSX } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { firstLine, plural } from '../../../lib/common/text.js';
import { type Cell, gridOf, type GridRow } from '../../../lib/views/grid.js';
import { asksQuestion, type Loop, type Round } from '../../../lib/views/loop.js';
import { CHANGES_REQUESTED } from '../../../lib/views/wording.js';
import { Mark } from '../parts/icon.js';
import { Prose, Section } from '../parts/text.js';
import { capitalized, costText, headline, type Look, RESULT_LOOKS, STATUS_LOOKS } from '../words.js';
import { revealRound } from './round.js';
import type { LoopView } from './view.js';

const GROUPS: [GridRow['kind'], string][] = [
  ['check', 'Checks'],
  ['item', 'Items'],
  ['rule', 'Policy'],
];

export function Grid({ loop, n: shown, link }: LoopView): JSX.Element | null {
  const rows = gridOf(loop);
  const columns = [0, ...loop.rounds.map(({ n }) => n)];
  const groups = GROUPS.filter(([kind]) => rows.some((row) => row.kind === kind));
  const frame = useRef<HTMLElement>(null);
  // In a narrow window, or after many rounds, the round on the screen must not lie beyond the edge.
  useLayoutEffect(() => {
    const column = frame.current?.querySelector<HTMLElement>('.shown');
    if (frame.current && column)
      frame.current.scrollLeft = column.offsetLeft + column.offsetWidth - frame.current.clientWidth;
  }, [shown, columns.length]);
  if (rows.length === 0) return null;
  const shade = (n: number): string => (n === shown ? 'shown' : '');
  return (
    <section ref={frame} class="card scrolls" aria-label="Checks and items by round">
      <table class="grid">
        {groups.map(([kind, title], i) => (
          <tbody>
            <tr class="group">
              <th scope="rowgroup">{title}</th>
              {columns.map((n) =>
                i === 0 ? (
                  <th scope="col" class={shade(n)}>
                    <a href={link({ round: n, from: null })} onClick={revealRound}>
                      {n === 0 ? 'Base' : `Round ${n}`}
                    </a>
                  </th>
                ) : (
                  <td class={shade(n)} />
                ),
              )}
            </tr>
            {rows
              .filter((row) => row.kind === kind)
              .map(({ id, text, hidden, nit, cells }) => (
                <tr>
                  <th scope="row">
                    {kind !== 'check' && <span class="muted">{id}. </span>}
                    <Prose text={firstLine(text.replace(/\s+/g, ' '), 140)} />{' '}
                    {hidden && <span class="tag">hidden</span>}
                    {nit && <span class="tag">nit</span>}
                  </th>
                  {columns.map((n) => (
                    <td class={shade(n)}>
                      <Result cell={cells.get(n)} />
                    </td>
                  ))}
                </tr>
              ))}
          </tbody>
        ))}
      </table>
    </section>
  );
}

function Result({ cell }: { cell: Cell | undefined }): JSX.Element {
  if (!cell)
    return (
      <span class="unjudged" role="img" aria-label="Not judged" title="Not judged">
        ·
      </span>
    );
  const look = RESULT_LOOKS[cell.status];
  // A failure that is news in itself is spelled out.
  if (cell.change === 'regressed' || cell.change === 'repeated')
    return (
      <span class={`tag bad ${cell.change}`} title={cell.reason ?? ''}>
        {cell.change}
      </span>
    );
  return <Mark {...look} label={cell.reason ? `${look.label}: ${cell.reason}` : look.label} />;
}

interface Series {
  name: string;
  points: { n: number; value: number; passed: boolean }[];
  bounds: { label: string; value: number }[];
  /** Values that the scale always takes in. */
  range: number[];
}

const [TOP, BOTTOM, HEIGHT] = [28, 86, 130];

/** The score and each metric by round, against what it has to reach. */
export function Charts({ loop, n }: LoopView): JSX.Element | null {
  const score = scoreOf(loop);
  // A score that is all or nothing says no more than the table below.
  const hasNews = score.points.some(({ value }) => value > 0 && value < 100);
  const all = [...(hasNews ? [score] : []), ...metricsOf(loop)].filter(({ points }) => points.length > 0);
  if (all.length === 0 || loop.rounds.length === 0) return null;
  return (
    <section class="charts" aria-label="Score and metrics">
      {all.map((series) => (
        <Chart series={series} last={loop.rounds.length} shown={n} />
      ))}
    </section>
  );
}

function scoreOf({ base, rounds }: Loop): Series {
  return {
    name: 'Score',
    points: [{ ...base, n: 0 }, ...rounds].flatMap(({ n, score, gate }) =>
      score === null ? [] : [{ n, value: score, passed: gate === 'passed' }],
    ),
    bounds: [{ label: 'passes at', value: rounds.at(-1)?.threshold ?? 100 }],
    range: [0, 100],
  };
}

function metricsOf(loop: Loop): Series[] {
  return gridOf(loop).map(({ id, cells }) => {
    const latest = [...cells.values()].findLast(({ metric }) => metric)?.metric;
    return {
      name: id,
      points: [...cells].flatMap(([n, { metric, status }]) =>
        typeof metric?.value === 'number' ? [{ n, value: metric.value, passed: status === 'PASS' }] : [],
      ),
      bounds: (['min', 'max'] as const).flatMap((label) =>
        typeof latest?.[label] === 'number' ? [{ label, value: latest[label] }] : [],
      ),
      range: [],
    };
  });
}

function Chart({ series, last, shown }: { series: Series; last: number; shown: number }): JSX.Element {
  const { name, points, bounds, range } = series;
  const values = [...range, ...[...points, ...bounds].map(({ value }) => value)];
  const [low, high] = [Math.min(...values), Math.max(...values)];
  // Across in percent and down in pixels, so that text keeps its size at any width.
  const x = (n: number): string => `${7 + (86 * n) / last}%`;
  const y = (value: number): number => BOTTOM - (BOTTOM - TOP) * (high === low ? 0.5 : (value - low) / (high - low));
  const hasLabel = (n: number): boolean => last <= 8 || n === shown;
  // A figure goes on the far side of its point, where the dashed line does not cross it.
  const isUnderBound = (value: number): boolean => bounds.length > 0 && bounds.every((bound) => value < bound.value);
  const roundName = (n: number): string => (n === 0 ? 'Base' : `R${n}`);
  const spoken = points.map(({ n, value }) => `${n === 0 ? 'base' : `round ${n}`} ${value}`).join(', ');
  return (
    <figure class="chart card">
      <figcaption>
        <b>{name}</b>
        {bounds.map(({ label, value }) => (
          <span>
            {label} {value}
          </span>
        ))}
      </figcaption>
      <svg height={HEIGHT} role="img" aria-label={`${name}: ${spoken}`}>
        {bounds.map(({ value }) => (
          <line class="bound" x1="0" x2="100%" y1={y(value)} y2={y(value)} />
        ))}
        {points.slice(1).map((to, i) => {
          const from = points[i] ?? to;
          return <line x1={x(from.n)} y1={y(from.value)} x2={x(to.n)} y2={y(to.value)} />;
        })}
        {points.map(({ n, value, passed }) => (
          <g class={passed ? 'good' : 'bad'}>
            <circle cx={x(n)} cy={y(value)} r={n === shown ? 5 : 3.5} />
            {hasLabel(n) && (
              <text class="value" x={x(n)} y={y(value) + (isUnderBound(value) ? 18 : -10)}>
                {Number(value.toPrecision(6))}
              </text>
            )}
            {hasLabel(n) && (
              <text x={x(n)} y={HEIGHT - 4}>
                {roundName(n)}
              </text>
            )}
          </g>
        ))}
      </svg>
    </figure>
  );
}

export function Timeline({ loop, n: shown, link, failedAttempts }: LoopView): JSX.Element {
  return (
    <Section title="Rounds">
      <ol class="timeline">
        {Array.from({ length: loop.round + 1 }, (_, n) => {
          const round = loop.rounds.find((one) => one.n === n);
          const look = roundLook(loop, n, round);
          const failures = failedAttempts.filter((attempt) => attempt.round === n).length;
          const facts = [
            ...(round && !(n === loop.round && asksQuestion(loop)) ? factsOf(round) : []),
            failures > 0 && plural(failures, 'failed attempt'),
          ];
          return (
            <li>
              <a href={link({ round: n, from: null })} onClick={revealRound} aria-current={n === shown} data-row>
                <span aria-hidden="true">
                  <Mark {...look} />
                </span>
                <span>
                  <b>{n === 0 ? 'Base' : `Round ${n}`}</b> {round?.regressed && <span class="tag bad">regressed</span>}{' '}
                  {n === loop.resultRound && <span class="tag">{loop.status === 'escalated' ? 'best' : 'result'}</span>}
                  <small>{[look.label, ...facts].filter(Boolean).join(' · ')}</small>
                </span>
                <small>{round?.costUsd ? costText(round.costUsd) : ''}</small>
              </a>
            </li>
          );
        })}
      </ol>
    </Section>
  );
}

function roundLook(loop: Loop, n: number, round: Round | undefined): Look {
  const quiet = (label: string): Look => ({ tone: 'quiet', icon: 'dash', label });
  if (loop.status === 'running' && loop.step?.round === n) return { ...STATUS_LOOKS.running, label: headline(loop) };
  if (n === 0) return quiet(loop.base.gate === null ? 'Before any work' : `The gate ${loop.base.gate} before any work`);
  if (n === loop.round && asksQuestion(loop)) return { ...RESULT_LOOKS.BLOCKED, label: 'Asks a question' };
  if (!round) return quiet('No draft');
  if (round.sentBack.length > 0) return { ...RESULT_LOOKS.FAIL, label: 'Sent back' };
  if (round.passed) return { ...RESULT_LOOKS.PASS, label: 'Passed' };
  if (round.gate === 'failed') return { ...RESULT_LOOKS.FAIL, label: 'Gate failed' };
  if (round.findings.some(({ blocking }) => blocking))
    return { ...RESULT_LOOKS.FAIL, label: loop.hasWriter ? 'Not passed' : capitalized(CHANGES_REQUESTED) };
  return round.judged ? RESULT_LOOKS.BLOCKED : quiet('Not fully judged');
}

function factsOf({ findings, fixed }: Round): (string | false)[] {
  const blocking = findings.filter((finding) => finding.blocking).length;
  return [blocking > 0 && `${blocking} blocking`, fixed.length > 0 && `${fixed.length} fixed`];
}
