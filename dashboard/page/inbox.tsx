import type { JSX } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { Inbox, InboxFilter } from '../../client/views.js';
import { needsPerson, STATUSES } from '../../lib/loop/status.js';
import { useResource } from './api.js';
import { LoopRows } from './parts/loop-rows.js';
import { Empty, Loaded } from './parts/states.js';
import { Section } from './parts/text.js';
import { href, type Route, useTitle } from './route.js';
import { RubricRows } from './rubric/list.js';
import { count, STATUS_LOOKS } from './words.js';

const FILTERS: [InboxFilter, string][] = [
  ['all', 'All'],
  ['needs-person', 'Needs a person'],
  ...STATUSES.map((status): [InboxFilter, string] => [status, STATUS_LOOKS[status].label]),
];
const TYPING_PAUSE_MS = 150;

export function InboxPage({ params }: Pick<Route, 'params'>): JSX.Element {
  const { filter = 'all', search = '', page = '0' } = params;
  const resource = useResource<Inbox>(`/api/loops?${new URLSearchParams({ filter, search, page })}`, { live: true });
  // The counts stay while another filter loads, so that the row of filters does not jump.
  const counts = useRef<Inbox['counts']>({});
  counts.current = resource.data?.counts ?? counts.current;
  const waiting = counts.current['needs-person'];
  useTitle(waiting ? `(${count(waiting)}) Inbox` : 'Inbox');
  return (
    <div class="stack">
      <header class="heading">
        <h1>Inbox</h1>
        <Search search={search} filter={filter} />
      </header>
      <nav class="filters" aria-label="Filter">
        {FILTERS.filter(([key], i) => i < 2 || key === filter || counts.current[key]).map(([key, label]) => (
          <a key={key} href={href('/', { filter: key, search })} aria-current={key === filter}>
            {label} <span>{count(counts.current[key] ?? 0)}</span>
          </a>
        ))}
      </nav>
      <Loaded resource={resource}>
        {(inbox) => <Results inbox={inbox} filter={filter} search={search} page={Number(page)} />}
      </Loaded>
    </div>
  );
}

function Search({ search, filter }: { search: string; filter: string }): JSX.Element {
  const [typed, setTyped] = useState<string | null>(null);
  useEffect(() => {
    if (typed === null) return undefined;
    if (typed === search) return setTyped(null);
    const timer = setTimeout(() => location.replace(href('/', { filter, search: typed })), TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [typed, search, filter]);
  return (
    <input
      type="search"
      aria-label="Search loops"
      aria-keyshortcuts="/"
      placeholder="Search by task, id or repository"
      value={typed ?? search}
      onInput={(event) => setTyped(event.currentTarget.value)}
    />
  );
}

function Results(props: { inbox: Inbox; filter: string; search: string; page: number }): JSX.Element {
  const { inbox, filter, search, page } = props;
  const first = inbox.loops.filter(needsPerson);
  const rest = inbox.loops.filter((loop) => !needsPerson(loop));
  const showsEdits = page === 0 && !search && (filter === 'all' || filter === 'needs-person') && inbox.edits.length > 0;
  const turn = (to: number, label: string): JSX.Element => (
    <a class="button" href={href('/', { filter, search, page: to })}>
      {label}
    </a>
  );
  return (
    <>
      {showsEdits && (
        <Section title="Rubric edits">
          <RubricRows rubrics={inbox.edits} />
        </Section>
      )}
      {first.length > 0 && (
        <Section title="Needs a person">
          <LoopRows loops={first} />
        </Section>
      )}
      {rest.length > 0 && (
        <Section title={first.length > 0 ? 'Everything else' : 'Loops'}>
          <LoopRows loops={rest} />
        </Section>
      )}
      {inbox.loops.length === 0 && <Nothing {...props} />}
      {(page > 0 || inbox.hasMore) && (
        <nav class="pager" aria-label="Pages">
          {page > 0 && turn(page - 1, 'Previous')}
          <span class="muted">Page {count(page + 1)}</span>
          {inbox.hasMore && turn(page + 1, 'Next')}
        </nav>
      )}
    </>
  );
}

function Nothing({ inbox, filter, search }: { inbox: Inbox; filter: string; search: string }): JSX.Element {
  if (!inbox.counts.all) {
    return (
      <Empty title="No loops yet">
        Start one with <code>countersign run "your task"</code>, or try <code>countersign demo</code>. It appears here
        at once.
      </Empty>
    );
  }
  const isClear = filter === 'needs-person' && !search && !inbox.counts[filter];
  return (
    <Empty title={isClear ? 'No loop needs a person' : 'No loop matches'}>
      <a href="#/">Show all loops</a>
    </Empty>
  );
}
