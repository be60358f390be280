import type { JSX } from 'preact';
import type { LoopDetail } from '../../queries/views.js';
import { useOffers } from '../acts/offers.js';
import { useResource } from '../api.js';
import { Ago, Loaded, Sentences } from '../parts/text.js';
import { type Route, useTitle } from '../route.js';
import { tail } from '../words.js';
import { Request, Retired } from './asks.js';
import { Decision } from './decision.js';
import { Facts, Override, Split, Story, Task } from './details.js';
import { offersOn } from './offers.js';
import { PlanGraph } from './plan.js';
import { Charts, Grid, Timeline } from './progress.js';
import { PullRequest } from './pull-request.js';
import { RoundPanel } from './round.js';
import { ButtonFor, type LoopView, viewOf } from './view.js';

export function LoopPage({ path, params }: { path: string } & Pick<Route, 'params'>): JSX.Element {
  const resource = useResource<LoopDetail>(`/api${path}`, { live: true });
  useTitle(resource.data?.loop.title ?? 'Loop');
  return (
    <Loaded resource={resource}>{(detail) => <Loop view={viewOf(detail, path, params)} params={params} />}</Loaded>
  );
}

function Loop({ view, params }: { view: LoopView } & Pick<Route, 'params'>): JSX.Element {
  const { loop } = view;
  const task = loop.task.trim();
  const rest = task.startsWith(loop.title) ? task.slice(loop.title.length).trim() : task;
  const offers = offersOn(view);
  const { buttons, buttonOf, dialog } = useOffers(offers);
  const buttonFor = (subject: string): JSX.Element | null => {
    const offer = offers.find((one) => one.subject === subject);
    return offer ? buttonOf(offer) : null;
  };
  return (
    <div class="stack">
      <header>
        <h1>{loop.title}</h1>
        <p class="meta">
          <code>{loop.id}</code>
          <span title={loop.source}>{tail(loop.source)}</span>
          <span>
            Started <Ago at={loop.createdAt} />
          </span>
          {loop.url && /^https?:/.test(loop.url) && (
            <a href={loop.url} target="_blank" rel="noreferrer">
              Temporal UI ↗
            </a>
          )}
        </p>
      </header>
      {rest && <Task text={rest} />}
      <Decision view={view}>{buttons}</Decision>
      {dialog}
      <ButtonFor.Provider value={buttonFor}>
        <div class="columns loop">
          <div class="stack first">
            <Override {...view} />
            <Request {...view} />
            <Retired {...view} />
            <PlanGraph {...view} />
            <PullRequest {...view} />
            <Story {...view} />
            <Split {...view} />
          </div>
          <aside class="stack">
            <div class="stack second">
              <Timeline {...view} />
              <Sentences title="Warnings" texts={loop.warnings} />
            </div>
            <div class="stack last">
              <Facts {...view} />
            </div>
          </aside>
          <div class="stack third">
            <Charts {...view} />
            <Grid {...view} />
            <RoundPanel view={view} tab={params.tab} from={Number(params.from ?? 0)} file={params.file} />
          </div>
        </div>
      </ButtonFor.Provider>
    </div>
  );
}
