import type { JSX } from 'preact';
import { useRef } from 'preact/hooks';
import { STATUSES } from '../../../workflows/loop/status.js';
import type { Inbox, InboxFilter } from '../../queries/views.js';
import { useResource } from '../api.js';
import { LoopRows, Pager, Search } from '../parts/lists.js';
import { Empty, Loaded, Section } from '../parts/text.js';
import { href, type Route, useTitle } from '../route.js';
import { RubricRows } from '../rubric/list.js';
import { count, STATUS_LOOKS, isForPerson } from '../words.js';
import { usePicking } from './picking.js';

const FILTERS: [InboxFilter, string][] = [
  ['all', 'All'],
  ['needs-person', 'Needs a person'],
  ...STATUSES.map((status): [InboxFilter, string] => [status, STATUS_LOOKS[status].label]),
];

export function InboxPage({ params }: Pick<Route, 'params'>): JSX.Element {
  const { filter = 'all', search = '', page = '0' } = params;
  const resource = useResource<Inbox>(`/api/loops?${new URLSearchParams({ filter, search, page })}`, { live: true });
  // The counts stay while another filter loads, so that the row of filters does not jump.
  const counts = useRef<Inbox['counts']>(undefined);
  counts.current = resource.data ? countsOf(resource.data, search) : counts.current;
  const waiting = !search && counts.current?.['needs-person'];
  useTitle(waiting ? `(${count(waiting)}) Inbox` : 'Inbox');
  return (
    <div class="stack">
      <header class="heading">
        <h1>Inbox</h1>
        <Search search={search} linkTo={(typed) => href('/', { filter, search: typed })} />
      </header>
      <nav class="filters" aria-label="Filter">
        {FILTERS.filter(([key], i) => i < 2 || key === filter || counts.current?.[key]).map(([key, label]) => (
          <a key={key} href={href('/', { filter: key, search })} aria-current={key === filter}>
            {label} {counts.current && <span>{count(counts.current[key] ?? 0)}</span>}
          </a>
        ))}
      </nav>
      <Loaded resource={resource}>
        {(inbox) => <Results inbox={inbox} filter={filter} search={search} page={Number(page)} />}
      </Loaded>
    </div>
  );
}

/** A rubric's edit needs a person as a loop does. A search finds loops alone. */
function countsOf({ counts, edits }: Inbox, search: string): Inbox['counts'] {
  const more = search ? 0 : edits.length;
  return { ...counts, all: (counts.all ?? 0) + more, 'needs-person': (counts['needs-person'] ?? 0) + more };
}

function Results(props: { inbox: Inbox; filter: string; search: string; page: number }): JSX.Element {
  const { inbox, filter, search, page } = props;
  const first = inbox.loops.filter(isForPerson);
  const rest = inbox.loops.filter((loop) => !isForPerson(loop));
  const { bar, picking } = usePicking(inbox.loops);
  const showsEdits = page === 0 && !search && (filter === 'all' || filter === 'needs-person') && inbox.edits.length > 0;
  return (
    <>
      {showsEdits && (
        <Section title="Rubric edits">
          <RubricRows rubrics={inbox.edits} />
        </Section>
      )}
      {bar}
      {first.length > 0 && (
        <Section title="Needs a person">
          <LoopRows loops={first} picking={picking} watched={inbox.watched} />
        </Section>
      )}
      {rest.length > 0 && (
        <Section title={first.length > 0 ? 'Everything else' : 'Loops'}>
          <LoopRows loops={rest} picking={picking} watched={inbox.watched} />
        </Section>
      )}
      {inbox.loops.length === 0 && <Nothing {...props} />}
      <Pager page={page} hasMore={inbox.hasMore} linkTo={(to) => href('/', { filter, search, page: to })} />
    </>
  );
}

function Nothing({ inbox, filter, search }: { inbox: Inbox; filter: string; search: string }): JSX.Element {
  if (!inbox.counts.all && !search) {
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
