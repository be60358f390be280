import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { plural } from '../../../lib/common/text.js';
import type { Landable, LandableLoop } from '../../queries/views.js';
import type { Offer } from '../acts/offer.js';
import { useOffers } from '../acts/offers.js';
import { useResource } from '../api.js';
import { Mark } from '../parts/icon.js';
import { Pager, Search } from '../parts/lists.js';
import { Ago, Empty, Listed, Loaded, Section } from '../parts/text.js';
import { href, landingPath, loopPath, type Route, useTitle } from '../route.js';
import { STATUS_LOOKS, tail } from '../words.js';
import { LandingRows } from './page.js';

/** Pick delivered results, in the order in which they are to land. */
export function LandPage({ params: { search = '', page = '0' } }: Pick<Route, 'params'>): JSX.Element {
  useTitle('Land');
  const resource = useResource<Landable>(`/api/landings?${new URLSearchParams({ search, page })}`, { live: true });
  const [picked, setPicked] = useState<LandableLoop[]>([]);
  const { buttons, dialog } = useOffers(picked.length > 0 ? [land(picked)] : []);
  const toggle = (loop: LandableLoop): void =>
    setPicked(picked.some(({ id }) => id === loop.id) ? picked.filter(({ id }) => id !== loop.id) : [...picked, loop]);
  return (
    <div class="stack">
      <header class="heading">
        <h1>Land</h1>
        <Search search={search} linkTo={(typed) => href('/landings', { search: typed })} />
      </header>
      <section class="decision card picked" aria-label="Picked">
        <p class="muted">
          {picked.length > 0
            ? `In this order: ${picked.map(({ id }) => id).join(', ')}`
            : 'Pick results below. They are merged in the order of your picking, and the checks run on the combination.'}
        </p>
        {buttons}
      </section>
      {dialog}
      <Loaded resource={resource}>
        {({ loops, hasMore, landings }) => (
          <>
            <Section title="Results">
              {loops.length === 0 && (
                <Empty title={search ? 'No result matches' : 'No loop has delivered a commit yet'} />
              )}
              {loops.length > 0 && (
                <ul class="rows card">
                  {loops.map((loop) => (
                    <Result key={loop.id} loop={loop} picked={picked} onToggle={() => toggle(loop)} />
                  ))}
                </ul>
              )}
            </Section>
            <Pager page={Number(page)} hasMore={hasMore} linkTo={(to) => href('/landings', { search, page: to })} />
            {landings.length > 0 && (
              <Section title="Latest landings">
                <LandingRows landings={landings} />
              </Section>
            )}
          </>
        )}
      </Loaded>
    </div>
  );
}

function Result(props: { loop: LandableLoop; picked: LandableLoop[]; onToggle: () => void }): JSX.Element {
  const { loop, picked, onToggle } = props;
  const look = STATUS_LOOKS[loop.status];
  const isOfAnotherRepository = picked.some(({ source }) => source !== loop.source);
  return (
    <li class="pickable">
      <input
        type="checkbox"
        aria-label={`Pick ${loop.id}`}
        title={isOfAnotherRepository ? 'One landing is of one repository.' : undefined}
        checked={picked.some(({ id }) => id === loop.id)}
        disabled={isOfAnotherRepository}
        onChange={onToggle}
      />
      <Mark {...look} />
      <a class="what" href={href(loopPath(loop.id))} data-row>
        <b>{loop.title}</b>
        <small>
          {tail(loop.source)} · {loop.id} · <Ago at={loop.updatedAt} />
        </small>
      </a>
      {loop.status === 'overridden' && <span class="tag warn">overridden</span>}
      {loop.landing && (
        <a class="tag" href={href(landingPath(loop.landing.id))}>
          {loop.landing.moved ? `landed on ${loop.landing.moved}` : "on a landing's branch"}
        </a>
      )}
    </li>
  );
}

function land(loops: LandableLoop[]): Offer {
  const overridden = loops.filter(({ status }) => status === 'overridden').map(({ id }) => id);
  const ids = loops.map(({ id }) => id);
  const below = [...new Set(loops.flatMap(({ builtOn }) => builtOn))].filter((id) => !ids.includes(id));
  const targets = [...new Set(loops.flatMap(({ target }) => target ?? []))];
  const placeholder = targets.length > 1 ? `Name one, such as ${targets[0]}` : (targets[0] ?? 'The default branch');
  return {
    label: `Land ${plural(loops.length, 'result')}`,
    confirm: 'Start the landing',
    style: 'primary',
    path: '/landings',
    target: { ids },
    fields: [
      { kind: 'line', name: 'onto', label: 'Onto the branch', placeholder },
      { kind: 'check', name: 'update', label: 'Also move that branch to the result', checked: false },
      {
        kind: 'check',
        name: 'repair',
        label: 'Have a writer repair what does not fit, which costs money',
        checked: true,
      },
    ],
    explanation: (
      <>
        <p>
          Makes a new branch in {tail(loops[0]?.source ?? '')} with these results. What cannot be made to fit is left
          out.
        </p>
        <Listed tone="warn" title="They build on these, which land with them:" texts={below} />
        <Listed tone="warn" title="These were shipped against their judges:" texts={overridden} />
      </>
    ),
  };
}
