import type { JSX } from 'preact';
import { plural } from '../../lib/common/text.js';
import type { SpendRow } from '../../lib/views/loop.js';
import { formatUsd } from '../../lib/views/wording.js';
import type { Spend } from '../queries/views.js';
import { useResource } from './api.js';
import { Empty, Loaded, Section } from './parts/text.js';
import { href, type Route, useTitle } from './route.js';
import { tail } from './words.js';

const PERIODS = ['7', '30', '90'];
const EVERY_MS = 10_000;

const sumOf = (rows: SpendRow[]): number => rows.reduce((sum, { usd }) => sum + usd, 0);
const atLeast = (usd: number): string => (usd > 0 ? `${formatUsd(usd)} or more` : 'Not known');
const dayName = (day: string): string =>
  new Date(`${day}T12:00`).toLocaleDateString(undefined, { month: 'short', day: 'numeric' });

export function SpendPage({ params: { days = '30' } }: Pick<Route, 'params'>): JSX.Element {
  useTitle('Spend');
  const resource = useResource<Spend>(`/api/spend?${new URLSearchParams({ days })}`, { live: true, everyMs: EVERY_MS });
  return (
    <div class="stack">
      <header class="heading">
        <h1>Spend</h1>
        <nav class="filters" aria-label="Period">
          {PERIODS.map((period) => (
            <a href={href('/spend', { days: period })} aria-current={period === days}>
              {period} days
            </a>
          ))}
        </nav>
      </header>
      <Loaded resource={resource}>
        {(spend) =>
          spend.rows.length > 0 ? <Period {...spend} /> : <Empty title="No loop called a model in this period" />
        }
      </Loaded>
    </div>
  );
}

function Period({ days, rows }: Spend): JSX.Element {
  const unpriced = rows.reduce((sum, { unpricedCalls }) => sum + unpricedCalls, 0);
  const totals = days.map((day, i) => ({ name: dayName(day), usd: sumOf(rows.filter((row) => row.day === i)) }));
  const highest = Math.max(...totals.map(({ usd }) => usd));
  return (
    <>
      <figure class="chart card">
        <figcaption>
          <b class="large">{unpriced > 0 ? atLeast(sumOf(rows)) : formatUsd(sumOf(rows))}</b>
          {highest > 0 && <small>The highest day cost {formatUsd(highest)}</small>}
        </figcaption>
        <ol class="bars" aria-label="Spend by day">
          {totals.map(({ name, usd }) => (
            <li title={`${name}: ${formatUsd(usd)}`} aria-label={`${name}: ${formatUsd(usd)}`}>
              {usd > 0 && <i style={{ height: `${(100 * usd) / highest}%` }} />}
            </li>
          ))}
        </ol>
        <p class="heading">
          <small>{totals[0]?.name}</small>
          <small>Today</small>
        </p>
      </figure>
      {unpriced > 0 && (
        <p class="notice warn">These figures leave out {plural(unpriced, 'call')} whose price is not known.</p>
      )}
      <div class="charts">
        <Shares title="By role" rows={rows} by="role" />
        <Shares title="By model" rows={rows} by="model" />
        <Shares title="By repository" rows={rows} by="source" />
      </div>
      <p class="muted">
        This is what loops have spent. It leaves out <code>plan</code>, <code>rubric test</code> and{' '}
        <code>doctor --live</code>, which each print their own cost.
      </p>
    </>
  );
}

function Shares({
  title,
  rows,
  by,
}: {
  title: string;
  rows: SpendRow[];
  by: 'role' | 'model' | 'source';
}): JSX.Element {
  const groups = [...new Set(rows.map((row) => row[by]))].map((name) => {
    const own = rows.filter((row) => row[by] === name);
    return { name, usd: sumOf(own), isPartial: own.some(({ unpricedCalls }) => unpricedCalls > 0) };
  });
  return (
    <Section title={title}>
      <dl class="card terms shares">
        {groups
          .toSorted((a, b) => b.usd - a.usd)
          .map(({ name, usd, isPartial }) => (
            <div>
              <dt title={name}>{by === 'source' ? tail(name, 2) : name}</dt>
              <dd>{isPartial ? atLeast(usd) : formatUsd(usd)}</dd>
            </div>
          ))}
      </dl>
    </Section>
  );
}
