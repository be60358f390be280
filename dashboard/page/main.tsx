import { type JSX, render } from 'preact';
import { ACTOR, TOKEN } from './api.js';
import { InboxPage } from './inbox/page.js';
import { LandingPage } from './landing/page.js';
import { LandPage } from './landing/pick.js';
import { LoopPage } from './loop/page.js';
import { ThemeSwitch } from './parts/icon.js';
import { Empty } from './parts/text.js';
import { keepPlaces, listenForKeys, type Route, usePlace, useRoute } from './route.js';
import { RubricsPage } from './rubric/list.js';
import { RubricPage } from './rubric/page.js';
import { SpendPage } from './spend.js';

import './styles/base.css';
import './styles/parts.css';
import './styles/acts.css';
import './styles/lists.css';
import './styles/loop.css';
import './styles/landing.css';
import './styles/charts.css';
import './styles/code.css';

const SECTIONS = { '': 'Inbox', landings: 'Land', rubrics: 'Rubrics', spend: 'Spend' };

function Page({ section, id, params }: Route): JSX.Element {
  if (section === '') return <InboxPage params={params} />;
  if (section === 'loops' && id) return <LoopPage key={id} path={`/loops/${id}`} params={params} />;
  if (section === 'rubrics') return id ? <RubricPage key={id} path={`/rubrics/${id}`} /> : <RubricsPage />;
  if (section === 'landings')
    return id ? <LandingPage key={id} path={`/landings/${id}`} /> : <LandPage params={params} />;
  if (section === 'spend') return <SpendPage params={params} />;
  return (
    <Empty title="There is no such page">
      <a href="#/">Go to the inbox</a>
    </Empty>
  );
}

function App(): JSX.Element {
  const route = useRoute();
  usePlace(route);
  const section = route.section === 'loops' ? '' : route.section;
  return (
    <>
      <header class="bar">
        <a class="brand" href="#/" aria-label="Countersign">
          <img src={`/icon.svg?token=${TOKEN}`} alt="" width={22} height={22} />
          <span>Countersign</span>
        </a>
        <nav aria-label="Sections">
          {Object.entries(SECTIONS).map(([path, name]) => (
            <a href={`#/${path}`} aria-current={path === section}>
              {name}
            </a>
          ))}
        </nav>
        <span class="actor">
          Acting as <b>{ACTOR}</b>
        </span>
        <ThemeSwitch />
      </header>
      <main tabIndex={-1}>
        <Page {...route} />
      </main>
    </>
  );
}

listenForKeys();
keepPlaces();
render(<App />, document.body);
