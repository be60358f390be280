import type { JSX } from 'preact';
import { plural } from '../../lib/common/text.js';
import type { SpendRow } from '../../lib/views/loop.js';
import type { Spend } from '../queries/views.js';
import { useResource } from './api.js';
import { Empty, Loaded, Section } from './parts/text.js';
import { href, type Route, useTitle } from './route.js';
import { costText, tail } from './words.js';

const PERIODS = ['7', '30', '90'];
const EVERY_MS = 10_000;
/** So that the stripes show above the dearest day too. */
const TALLEST_PERCENT = 85;

const sumOf = (rows: SpendRow[]): number => rows.reduce((sum, { usd }) => sum + usd, 0);
const unpricedIn = (rows: SpendRow[]): number => rows.reduce((sum, { unpricedCalls }) => sum + unpricedCalls, 0);
const amountOf = (rows: SpendRow[]): string => costText(sumOf(rows), unpricedIn(rows) > 0);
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

/** The calls of one day, role, model or repository. */
interface Group {
  name: string;
  title?: string;
  rows: SpendRow[];
}

function Period({ days, rows }: Spend): JSX.Element {
  const unpriced = unpricedIn(rows);
  const byDay = days.map((day, i) => ({ name: dayName(day), rows: rows.filter((row) => row.day === i) }));
  const highest = Math.max(...byDay.map((day) => sumOf(day.rows)));
  return (
    <>
      <figure class="chart card">
        <figcaption>
          <b class="large">{amountOf(rows)}</b>
          {unpriced > 0 && <small>A striped day has calls with no price</small>}
        </figcaption>
        <ol class="bars" aria-label="Spend by day">
          {byDay.map((day) => (
            <Bar {...day} highest={highest} />
          ))}
        </ol>
        <p class="heading">
          <small>{byDay[0]?.name}</small>
          <small>Today</small>
        </p>
      </figure>
      {unpriced > 0 && (
        <p class="notice warn">These figures leave out {plural(unpriced, 'call')} whose price is not known.</p>
      )}
      <div class="charts">
        <Shares title="By day" groups={byDay.filter((day) => day.rows.length > 0).toReversed()} />
        <Shares title="By role" groups={groupsBy('role', rows)} />
        <Shares title="By model" groups={groupsBy('model', rows)} />
        <Shares title="By repository" groups={groupsBy('source', rows)} />
      </div>
      <p class="muted">
        This is what loops have spent. It leaves out <code>plan</code>, <code>rubric test</code> and{' '}
        <code>doctor --live</code>, which each print their own cost.
      </p>
    </>
  );
}

function Bar({ name, rows, highest }: Group & { highest: number }): JSX.Element {
  const label = `${name}: ${amountOf(rows)}`;
  const usd = sumOf(rows);
  return (
    <li class={unpricedIn(rows) > 0 ? 'unpriced' : ''} title={label} aria-label={label}>
      {usd > 0 && <i style={{ height: `${(TALLEST_PERCENT * usd) / highest}%` }} />}
    </li>
  );
}

/** The dearest first. */
function groupsBy(key: 'role' | 'model' | 'source', rows: SpendRow[]): Group[] {
  return [...new Set(rows.map((row) => row[key]))]
    .map((title) => ({
      title,
      name: key === 'source' ? tail(title, 2) : title,
      rows: rows.filter((row) => row[key] === title),
    }))
    .toSorted((a, b) => sumOf(b.rows) - sumOf(a.rows));
}

function Shares({ title, groups }: { title: string; groups: Group[] }): JSX.Element {
  return (
    <Section title={title}>
      <dl class="card terms shares">
        {groups.map((group) => (
          <div>
            <dt title={group.title}>{group.name}</dt>
            <dd>{amountOf(group.rows)}</dd>
          </div>
        ))}
      </dl>
    </Section>
  );
}
