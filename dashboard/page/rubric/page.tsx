import type { JSX } from 'preact';
import type { RubricVersion } from '../../../client/api.js';
import { plural } from '../../../lib/common/text.js';
import { barOf } from '../../../lib/views/bar.js';
import type { FileFault, RubricDetail, VersionDetail } from '../../queries/views.js';
import { ActHistory } from '../acts/history.js';
import { useResource } from '../api.js';
import { Diff } from '../parts/diff.js';
import { LoopRows } from '../parts/lists.js';
import { Ago, Fold, Hash, Listed, Loaded, Prose, Section, Sentences } from '../parts/text.js';
import { useTitle } from '../route.js';
import { count, rubricName, type Tone } from '../words.js';
import { PendingEdit } from './edit.js';
import { lookOfFault } from './list.js';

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
          {!pending?.problem && rubric.faults.map((fault) => <Fault fault={fault} hasOwners={owners.length > 0} />)}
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

function Fault({ fault, hasOwners }: { fault: FileFault; hasOwners: boolean }): JSX.Element {
  const { path, problem } = fault;
  const otherwise = hasOwners ? 'the approved version applies' : 'a built-in rubric applies in its place';
  const texts =
    problem === null
      ? [
          `Restore ${path}. A new loop that names it, or whose base has it, does not start. For any other, ${otherwise}.`,
        ]
      : [`No new loop starts from ${path} until it is mended.`, problem];
  return <Listed tone="bad" title={`${lookOfFault(fault).label}.`} texts={texts} />;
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

const TONES: Record<RubricVersion['state'], Tone> = {
  pending: 'warn',
  approved: 'quiet',
  rejected: 'bad',
  withdrawn: 'quiet',
};

/** Newest first. */
function Versions({ history, path }: { history: RubricVersion[]; path: string }): JSX.Element {
  const present = history.findLast(({ state }) => state === 'approved');
  const folds = history.map((one, i) => {
    const { proposal, version, state, decidedBy, decidedAt, createdAt } = one;
    const summary = (
      <>
        <Hash of={version} />
        <span class="muted">
          {decidedBy ?? (i === 0 && 'first use')} <Ago at={decidedAt ?? createdAt} />
        </span>
        {one === present ? <span class="tag good">in force</span> : <span class={`tag ${TONES[state]}`}>{state}</span>}
      </>
    );
    return (
      <Fold key={proposal} summary={summary}>
        <Version path={`/api${path}/proposals/${proposal}?state=${state}`} isApproved={state === 'approved'} />
      </Fold>
    );
  });
  return <div class="stack tight versions">{folds.toReversed()}</div>;
}

function Version({ path, isApproved }: { path: string; isApproved: boolean }): JSX.Element {
  return (
    <div class="stack tight inside">
      <Loaded resource={useResource<VersionDetail>(path)}>
        {({ source, files, edit, note, loops, loopCount }) => (
          <>
            {note && <blockquote>{note}</blockquote>}
            {edit?.problem && <Listed tone="bad" title="The file could not be read." texts={[edit.problem]} />}
            {edit && !edit.problem && (
              <>
                <h3>
                  Against version <Hash of={edit.against} />
                </h3>
                <Listed tone="warn" texts={edit.loosens} />
                <Diff patch={edit.diff} />
              </>
            )}
            {source !== null && (
              <Fold summary={<span>Its whole text</span>} open={edit === null}>
                <pre tabIndex={0}>{source}</pre>
              </Fold>
            )}
            {files.map(({ name, text }) => (
              <Fold
                key={name}
                summary={
                  <span>
                    Its file <code>{name}</code>
                  </span>
                }
              >
                <pre tabIndex={0}>{text}</pre>
              </Fold>
            ))}
            {isApproved && <h3>It has judged {plural(loopCount, 'loop')}</h3>}
            {loops.length > 0 && <LoopRows loops={loops} />}
            {loopCount > loops.length && <p class="muted">And {count(loopCount - loops.length)} more.</p>}
          </>
        )}
      </Loaded>
    </div>
  );
}
