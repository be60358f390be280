import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { plural, some } from '../../../lib/common/text.js';
import { HOLDS } from '../../../lib/views/landing.js';
import type { Landable, LandableLoop, ReadyResults } from '../../queries/landing-views.js';
import { useOffers } from '../acts/offers.js';
import { useResource } from '../api.js';
import { Mark } from '../parts/icon.js';
import { Pager, Search } from '../parts/lists.js';
import { Ago, Empty, Loaded, Section } from '../parts/text.js';
import { href, landingPath, loopPath, type Route, useTitle } from '../route.js';
import { STATUS_LOOKS, tail } from '../words.js';
import { landAll, landPicked, prune } from './offers.js';
import { LandingRows } from './page.js';

/** Each read asks git about several repositories. */
const EVERY_MS = 2000;
const PICKS = 'results to land';

/** They are kept with the tab, so that a look at a loop, or a reload, loses none. */
function usePicks(taken: string[] = []): [LandableLoop[], (picks: LandableLoop[]) => void] {
  const [picks, setPicks] = useState(() => JSON.parse(sessionStorage.getItem(PICKS) ?? '[]') as LandableLoop[]);
  const keep = (next: LandableLoop[]): void => {
    sessionStorage.setItem(PICKS, JSON.stringify(next));
    setPicks(next);
  };
  return [picks.filter(({ id }) => !taken.includes(id)), keep];
}

/** Land all that is ready, or pick results in the order in which they are to land. */
export function LandPage({ params: { search = '', page = '0' } }: Pick<Route, 'params'>): JSX.Element {
  useTitle('Land');
  const path = `/api/landings?${new URLSearchParams({ search, page })}`;
  const resource = useResource<Landable>(path, { live: true, everyMs: EVERY_MS });
  const [picked, setPicked] = usePicks(resource.data?.taken);
  // A follow-up or a repair may have been shipped since the pick.
  const current = picked.map((pick) => resource.data?.loops.find(({ id }) => id === pick.id) ?? pick);
  const ofPicks = picked.length > 0 ? [landPicked(current, () => setPicked([]))] : [];
  const { ready = [], prunable = [] } = resource.data ?? {};
  const ofBranches = prunable.length > 0 ? [prune(prunable)] : [];
  const { buttons, buttonOf, dialog } = useOffers([...ofPicks, ...ready.map(landAll), ...ofBranches]);
  const toggle = (loop: LandableLoop): void =>
    setPicked(picked.some(({ id }) => id === loop.id) ? picked.filter(({ id }) => id !== loop.id) : [...picked, loop]);
  const rows = (title: string, loops: LandableLoop[]): JSX.Element | false =>
    loops.length > 0 && (
      <Section title={title}>
        <ul class="rows card">
          {loops.map((loop) => (
            <Result key={loop.id} loop={loop} picked={picked} onToggle={() => toggle(loop)} />
          ))}
        </ul>
      </Section>
    );
  return (
    <div class="stack land">
      <header class="heading">
        <h1>Land</h1>
        <Search search={search} linkTo={(typed) => href('/landings', { search: typed })} />
      </header>
      {dialog}
      <Loaded resource={resource}>
        {({ loops, hasMore, landings }) => (
          <>
            {ready.length > 0 && (
              <Section title="Ready to land">
                <ul class="rows card">
                  {ready.map((group) => (
                    <Ready key={`${group.source} ${group.target}`} group={group} button={buttonOf(landAll(group))} />
                  ))}
                </ul>
              </Section>
            )}
            {ofBranches.map((offer) => (
              <div class="pickable card">
                <span class="what muted">What has landed no longer needs its branch.</span>
                {buttonOf(offer)}
              </div>
            ))}
            {loops.length === 0 && (
              <Empty title={search ? 'No result matches' : 'No loop has delivered a commit yet'} />
            )}
            {rows(
              'Not landed',
              loops.filter(({ hasLanded }) => !hasLanded),
            )}
            {landings.length > 0 && !search && page === '0' && (
              <Section title="Latest landings">
                <LandingRows landings={landings} />
              </Section>
            )}
            {rows(
              'Landed',
              loops.filter(({ hasLanded }) => hasLanded),
            )}
            <Pager page={Number(page)} hasMore={hasMore} linkTo={(to) => href('/landings', { search, page: to })} />
          </>
        )}
      </Loaded>
      {picked.length > 0 && (
        <section class="picks card" aria-label="Picked">
          <p>
            <b>{picked.length} picked</b> <span class="muted">in {tail(picked[0]?.source ?? '')}</span>
          </p>
          <button onClick={() => setPicked([])}>Clear</button>
          {buttons}
        </section>
      )}
    </div>
  );
}

function Ready({ group: { source, loops, held }, button }: { group: ReadyResults; button: JSX.Element }): JSX.Element {
  return (
    <li class="pickable">
      <span class="what">
        <b title={source}>
          {tail(source)}: {plural(loops.length, 'approved result')}
          {held > 0 && <span class="muted">, and {held} to pick by hand</span>}
        </b>
        <small>{some(loops.map(({ title }) => title))}</small>
      </span>
      {button}
    </li>
  );
}

function Result(props: { loop: LandableLoop; picked: LandableLoop[]; onToggle: () => void }): JSX.Element {
  const { loop, picked, onToggle } = props;
  const isOfAnotherRepository = picked.some(({ repository }) => repository !== loop.repository);
  return (
    <li class="pickable">
      {loop.hasLanded ? (
        <Mark {...STATUS_LOOKS[loop.status]} />
      ) : (
        <input
          type="checkbox"
          aria-label={`Pick ${loop.id}`}
          title={isOfAnotherRepository ? 'One landing is of one repository.' : undefined}
          checked={picked.some(({ id }) => id === loop.id)}
          disabled={isOfAnotherRepository || loop.landing?.state === 'under-way'}
          onChange={onToggle}
        />
      )}
      <a class="what" href={href(loopPath(loop.id))} data-row>
        <b>{loop.title}</b>
        <small>
          {tail(loop.source)} · {loop.target && !loop.hasLanded && `for ${loop.target} · `}
          {loop.id} · <Ago at={loop.updatedAt} />
        </small>
      </a>
      <span class="tags">
        {loop.status === 'overridden' && <span class="tag warn">overridden</span>}
        {loop.hasOverriddenRepair && <span class="tag warn">{HOLDS['overridden-repair']}</span>}
        <Tags loop={loop} />
      </span>
    </li>
  );
}

/** Git says whether it has landed. A landing only lends its link. */
function Tags({ loop: { hasLanded, target, hold, landing, waitingRepair } }: { loop: LandableLoop }): JSX.Element {
  const linkIf = (state: string): string | undefined =>
    landing?.state === state ? href(landingPath(landing.id)) : undefined;
  if (hasLanded)
    return (
      <Tag
        tone="good"
        text={`landed on ${target}`}
        to={landing?.onto === target ? linkIf('moved-target') : undefined}
      />
    );
  return (
    <>
      {hold && hold !== 'overridden' && hold !== 'overridden-repair' && (
        <Tag tone={hold === 'reverted' ? 'warn' : ''} text={HOLDS[hold]} />
      )}
      {linkIf('under-way') && <Tag text="being landed" to={linkIf('under-way')} />}
      {linkIf('made-branch') && <Tag text="passed a landing" to={linkIf('made-branch')} />}
      {waitingRepair && <Tag tone="warn" text="its repair needs a person" to={href(loopPath(waitingRepair))} />}
    </>
  );
}

function Tag({ text, tone = '', to }: { text: string; tone?: string; to?: string }): JSX.Element {
  const Element = to ? 'a' : 'span';
  return (
    <Element class={`tag ${tone}`} href={to}>
      {text}
    </Element>
  );
}
