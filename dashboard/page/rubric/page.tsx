import type { JSX } from 'preact';
import type { RubricVersion } from '../../../client/api.js';
import type { RubricDetail } from '../../../client/views.js';
import { useResource } from '../api.js';
import { ActList } from '../parts/act.js';
import { LoopRows } from '../parts/loop-rows.js';
import { Loaded } from '../parts/states.js';
import { Ago, Fold, Hash, Prose, Section, Sentences } from '../parts/text.js';
import { useTitle } from '../route.js';
import { count, rubricName, type Tone } from '../words.js';
import { PendingEdit } from './edit.js';

const TONES: Record<RubricVersion['state'], Tone> = {
  pending: 'warn',
  approved: 'good',
  rejected: 'bad',
  withdrawn: 'quiet',
};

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
      <header>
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
          {pending && <PendingEdit latest={pending} path={path} held={loops.length} />}
          <Section title={pending ? 'Loops that wait on it' : 'Open loops'}>
            {loops.length > 0 ? <LoopRows loops={summaries} /> : <p class="muted">No open loop uses this rubric.</p>}
            {loops.length > summaries.length && <p class="muted">And {count(loops.length - summaries.length)} more.</p>}
          </Section>
          <Section title="The approved bar">
            <Bar {...approved} />
          </Section>
          <Section title="Versions">
            <div class="stack tight">
              {rubric.history
                .map((one, i) => <Version key={one.createdAt} version={one} isFirst={i === 0} path={path} />)
                .toReversed()}
            </div>
          </Section>
        </div>
        <aside class="stack">
          <Sentences
            title="Owners"
            texts={owners.length > 0 ? owners : ['None: anyone who can reach the stack may act.']}
          />
          {acts.length > 0 && (
            <Section title="Acts">
              <ActList acts={acts} />
            </Section>
          )}
          <Sentences title="Warnings" texts={rubric.warnings} />
        </aside>
      </div>
    </div>
  );
}

function Bar({ threshold, checks, items, policy }: RubricDetail['approved']): JSX.Element {
  const lines = [
    ...items.map((item) => ({ ...item, kind: 'Item' })),
    ...(policy?.rules ?? []).map((rule) => ({ ...rule, kind: 'Policy rule' })),
  ];
  return (
    <dl class="card terms">
      {checks.length > 0 && (
        <div>
          <dt>Threshold</dt>
          <dd>{threshold} of 100</dd>
        </div>
      )}
      {checks.map(({ name, run, weight, required, hidden }) => (
        <div>
          <dt>{name}</dt>
          <dd>
            <code>{run}</code> {weight !== 1 && <span class="tag">weight {weight}</span>}{' '}
            {required && <span class="tag">required</span>} {hidden && <span class="tag">hidden</span>}
          </dd>
        </div>
      ))}
      {lines.map(({ kind, id, text, nit }) => (
        <div>
          <dt>
            {kind} {id}
          </dt>
          <dd>
            <Prose text={text} /> {nit && <span class="tag">nit</span>}
          </dd>
        </div>
      ))}
    </dl>
  );
}

function Version({ version, isFirst, path }: { version: RubricVersion; isFirst: boolean; path: string }): JSX.Element {
  const summary = (
    <>
      <Hash of={version.version} />
      <span class="muted">
        {version.decidedBy ?? (isFirst && 'first use')} <Ago at={version.decidedAt ?? version.createdAt} />
      </span>
      <span class={`tag ${TONES[version.state]}`}>{version.state}</span>
    </>
  );
  return (
    <Fold summary={summary}>
      <Source path={`/api${path}/versions/${version.version}`} />
    </Fold>
  );
}

function Source({ path }: { path: string }): JSX.Element {
  return <Loaded resource={useResource<string>(path)}>{(source) => <pre tabIndex={0}>{source}</pre>}</Loaded>;
}
