import type { JSX } from 'preact';
import type { RubricDetail } from '../../../client/overview/views.js';
import { barOf } from '../../../lib/views/bar.js';
import { ActHistory } from '../acts/history.js';
import { useResource } from '../api.js';
import { Listed } from '../parts/listed.js';
import { LoopRows } from '../parts/loop-rows.js';
import { Loaded } from '../parts/states.js';
import { Hash, Prose, Section, Sentences } from '../parts/text.js';
import { useTitle } from '../route.js';
import { count, rubricName } from '../words.js';
import { PendingEdit } from './edit.js';
import { Versions } from './versions.js';

export function RubricPage({ path }: { path: string }): JSX.Element {
  const resource = useResource<RubricDetail>(`/api${path}`, { live: true });
  useTitle(resource.data ? rubricName(resource.data) : 'Rubric');
  return <Loaded resource={resource}>{(rubric) => <Rubric rubric={rubric} path={path} />}</Loaded>;
}

function Rubric({ rubric, path }: { rubric: RubricDetail; path: string }): JSX.Element {
  const { pending, loops, summaries, approved, acts } = rubric;
  const owners = approved.owners.map(({ name, key }) => `${name}${key ? ' (signs)' : ''}`);
  return (
    <div class="stack">
      <header tabIndex={-1} data-outcome>
        <h1>{rubricName(rubric)}</h1>
        <p class="meta">
          <span>
            Approved version <Hash of={rubric.version} />
          </span>
          {rubric.paths.map((one) => (
            <span>{one}</span>
          ))}
        </p>
      </header>
      <div class="columns">
        <div class="stack">
          <Listed tone="warn" texts={rubric.warnings} />
          <PendingEdit rubric={rubric} path={path} />
          <Section title={pending ? 'Loops that wait on it' : 'Open loops'}>
            {loops.length > 0 ? <LoopRows loops={summaries} /> : <p class="muted">No open loop uses this rubric.</p>}
            {loops.length > summaries.length && <p class="muted">And {count(loops.length - summaries.length)} more.</p>}
          </Section>
          <Section title="The approved bar">
            <Bar {...approved} />
          </Section>
          <Section title="Versions">
            <Versions history={rubric.history} path={path} />
          </Section>
        </div>
        <aside class="stack">
          <Sentences
            title="Owners"
            texts={owners.length > 0 ? owners : ['None: anyone who can reach the stack may act.']}
          />
          <ActHistory acts={acts} />
        </aside>
      </div>
    </div>
  );
}

function Bar(rubric: RubricDetail['approved']): JSX.Element {
  return (
    <dl class="card terms">
      {barOf(rubric).map(({ title, lines }) => (
        <div>
          <dt>{title}</dt>
          <dd>
            <ul class="sentences">
              {lines.map(({ label, text, isCode, facts }) => (
                <li>
                  {label && <b>{label}</b>} {isCode ? <code>{text}</code> : <Prose text={text} />}
                  {facts && <small>{facts.join(' · ')}</small>}
                </li>
              ))}
            </ul>
          </dd>
        </div>
      ))}
    </dl>
  );
}
