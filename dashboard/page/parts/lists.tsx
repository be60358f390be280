import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { firstLine } from '../../../lib/common/text.js';
import type { LoopSummary } from '../../../lib/views/loop.js';
import { hasQuestion, landedText } from '../../../lib/views/wording.js';
import { href, loopPath } from '../route.js';
import { costText, count, headline, isForPerson, lookOf, tail } from '../words.js';
import { Mark } from './icon.js';
import { Ago, Prose } from './text.js';

/** Which loops of a list are ticked. */
export interface Picking {
  has: (id: string) => boolean;
  toggle: (id: string) => void;
}

interface Rows {
  loops: LoopSummary[];
  /** With it, each open loop has a box to tick. */
  picking?: Picking;
  /** The pull requests that are watched. */
  watched?: string[];
}

export function LoopRows({ loops, picking, watched = [] }: Rows): JSX.Element {
  const hasBoxes = picking !== undefined && loops.some(({ open }) => open);
  return (
    <ul class={hasBoxes ? 'rows card boxed' : 'rows card'}>
      {loops.map((loop) => (
        <li key={loop.id}>
          {picking && loop.open && (
            <label>
              <input
                type="checkbox"
                aria-label={`Pick ${loop.id}`}
                checked={picking.has(loop.id)}
                onChange={() => picking.toggle(loop.id)}
              />
            </label>
          )}
          <LoopRow loop={loop} isWatched={watched.includes(loop.pr ?? '')} />
        </li>
      ))}
    </ul>
  );
}

function LoopRow({ loop, isWatched }: { loop: LoopSummary; isWatched: boolean }): JSX.Element {
  const asks = isForPerson(loop) && !hasQuestion(loop) && firstLine(loop.detail ?? loop.prProblem ?? '', 200);
  const facts = [
    tail(loop.source),
    landedText(loop),
    loop.pr && `#${tail(loop.pr)}${isWatched ? ', watched' : ''}`,
    loop.id,
  ];
  return (
    <a class="row" href={href(loopPath(loop.id))} data-row>
      <Mark {...lookOf(loop)} />
      <span class="what">
        <b>{loop.title}</b>
        <small>
          {facts.filter(Boolean).join(' · ')}
          {asks && (
            <>
              {' '}
              · <Prose text={asks} />
            </>
          )}
        </small>
      </span>
      <span class={`state ${isForPerson(loop) ? lookOf(loop).tone : 'muted'}`}>{headline(loop)}</span>
      <span class="figure">
        Round {loop.round}/{loop.maxRounds}
      </span>
      <span class="figure">{loop.costUsd === null ? '–' : costText(loop.costUsd)}</span>
      <span class="figure">
        <Ago at={loop.updatedAt} />
      </span>
    </a>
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
