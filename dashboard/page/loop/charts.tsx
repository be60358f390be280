import type { JSX } from 'preact';
import { gridOf } from '../../../lib/views/grid.js';
import type { Loop } from '../../../lib/views/loop.js';
import type { LoopView } from './view.js';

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
  const hasNews = score.points.some(({ value }) => value < 100);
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
    bounds: [{ label: 'threshold', value: rounds.at(-1)?.threshold ?? 100 }],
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
