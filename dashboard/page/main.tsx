import { type JSX, render } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import { ACTOR, TOKEN } from './api.js';
import { InboxPage } from './inbox.js';
import { listenForKeys } from './keys.js';
import { LoopPage } from './loop/page.js';
import { Empty } from './parts/states.js';
import { ThemeSwitch } from './parts/theme.js';
import { type Route, useRoute } from './route.js';
import { RubricsPage } from './rubric/list.js';
import { RubricPage } from './rubric/page.js';
import './styles/base.css';
import './styles/parts.css';
import './styles/lists.css';
import './styles/loop.css';
import './styles/code.css';

function Page({ section, id, params }: Route): JSX.Element {
  if (section === '') return <InboxPage params={params} />;
  if (section === 'loops' && id) return <LoopPage key={id} path={`/loops/${id}`} params={params} />;
  if (section === 'rubrics') return id ? <RubricPage key={id} path={`/rubrics/${id}`} /> : <RubricsPage />;
  return (
    <Empty title="There is no such page">
      <a href="#/">Go to the inbox</a>
    </Empty>
  );
}

function App(): JSX.Element {
  const route = useRoute();
  const main = useRef<HTMLElement>(null);
  // As a full page load would: start at the top, for the eye and for the keyboard.
  useEffect(() => {
    scrollTo(0, 0);
    main.current?.focus({ preventScroll: true });
  }, [route.section, route.id, route.params.page]);
  const inRubrics = route.section === 'rubrics';
  return (
    <>
      <header class="bar">
        <a class="brand" href="#/" aria-label="Countersign">
          <img src={`/icon.svg?token=${TOKEN}`} alt="" width={22} height={22} />
          <span>Countersign</span>
        </a>
        <nav aria-label="Sections">
          <a href="#/" aria-current={!inRubrics}>
            Inbox
          </a>
          <a href="#/rubrics" aria-current={inRubrics}>
            Rubrics
          </a>
        </nav>
        <span class="actor">
          Acting as <b>{ACTOR}</b>
        </span>
        <ThemeSwitch />
      </header>
      <main ref={main} tabIndex={-1}>
        <Page {...route} />
      </main>
    </>
  );
}

listenForKeys();
render(<App />, document.body);
