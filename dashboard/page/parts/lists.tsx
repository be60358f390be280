import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { LoopSummary } from '../../../lib/views/loop.js';
import { formatUsd } from '../../../lib/views/wording.js';
import { needsPerson } from '../../../workflows/loop/status.js';
import { href, loopPath } from '../route.js';
import { count, headline, lookOf, tail } from '../words.js';
import { Mark } from './icon.js';
import { Ago } from './text.js';

export function LoopRows({ loops }: { loops: LoopSummary[] }): JSX.Element {
  return (
    <ul class="rows card">
      {loops.map((loop) => (
        <li key={loop.id}>
          <a class="row" href={href(loopPath(loop.id))} data-row>
            <Mark {...lookOf(loop)} />
            <span class="what">
              <b>{loop.title}</b>
              <small>
                {tail(loop.source)} · {loop.pr && `#${tail(loop.pr)} · `}
                {loop.id}
              </small>
            </span>
            <span class={`state ${needsPerson(loop) ? lookOf(loop).tone : 'muted'}`}>{headline(loop)}</span>
            <span class="figure">
              Round {loop.round}/{loop.maxRounds}
            </span>
            <span class="figure">{loop.costUsd === null ? '–' : formatUsd(loop.costUsd)}</span>
            <span class="figure">
              <Ago at={loop.updatedAt} />
            </span>
          </a>
        </li>
      ))}
    </ul>
  );
}

const TYPING_PAUSE_MS = 150;

export function Search({ search, linkTo }: { search: string; linkTo: (search: string) => string }): JSX.Element {
  const [typed, setTyped] = useState<string | null>(null);
  const address = typed === null ? null : linkTo(typed);
  useEffect(() => {
    if (address === null) return undefined;
    // An effect runs a moment after its render, and a key may have been pressed by then.
    if (typed === search) return setTyped((now) => (now === search ? null : now));
    const timer = setTimeout(() => location.replace(address), TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [address, search]);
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

/** `page` counts from 0. */
export function Pager(props: { page: number; hasMore: boolean; linkTo: (page: number) => string }): JSX.Element | null {
  const { page, hasMore, linkTo } = props;
  if (page === 0 && !hasMore) return null;
  return (
    <nav class="pager" aria-label="Pages">
      {page > 0 && (
        <a class="button" href={linkTo(page - 1)}>
          Previous
        </a>
      )}
      <span class="muted">Page {count(page + 1)}</span>
      {hasMore && (
        <a class="button" href={linkTo(page + 1)}>
          Next
        </a>
      )}
    </nav>
  );
}
