import type { JSX } from 'preact';
import { useRef, useState } from 'preact/hooks';
import type { RubricEdit } from '../../../client/api.js';
import { plural } from '../../../lib/common/text.js';
import { headlineOf, type RubricTest } from '../../../lib/views/rubric-test.js';
import type { EditTest, RubricDetail } from '../../queries/views.js';
import { type Offer, OPTIONAL_NOTE } from '../acts/offer.js';
import { useOffers } from '../acts/offers.js';
import { inPageWords } from '../acts/send.js';
import { useResource } from '../api.js';
import { Diff } from '../parts/diff.js';
import { Mark } from '../parts/icon.js';
import { Hash, Listed, Prose, Section } from '../parts/text.js';
import { href, loopPath } from '../route.js';
import { costText, RESULT_LOOKS } from '../words.js';
import { EDITED } from './list.js';

/** An edit that takes another's place is shown only when the reader asks: nobody approves what they did not read. */
export function PendingEdit({ rubric, path }: { rubric: RubricDetail; path: string }): JSX.Element {
  const { pending, loops } = rubric;
  const [askedFor, askFor] = useState<string | null>(null);
  const firstShown = useRef<string | undefined>(undefined);
  firstShown.current = pending ? (firstShown.current ?? pending.proposal) : undefined;
  const edit = pending && [firstShown.current, askedFor].includes(pending.proposal) ? pending : null;
  const { buttons, dialog } = useOffers(edit ? offersOn(edit, path, rubric) : []);
  return (
    <>
      {pending && (
        <section class="decision card" aria-label="Pending edit">
          <Mark {...EDITED} />
          <div>
            <h2>{EDITED.label}</h2>
            <p class="muted">
              Version <Hash of={pending.version} /> holds{' '}
              {loops.length > 0 ? plural(loops.length, 'loop') : 'every new loop'} until it is approved or rejected.
            </p>
          </div>
          {buttons}
        </section>
      )}
      {pending && !edit && (
        <p class="notice warn" role="alert">
          <b>Another edit has taken the place of the one that you were reading.</b>{' '}
          <button onClick={() => askFor(pending.proposal)}>Show the new edit</button>
        </p>
      )}
      {edit && <Content key={edit.proposal} edit={edit} path={path} rubric={rubric} />}
      {dialog}
    </>
  );
}

function Content({ edit, path, rubric }: { edit: RubricEdit; path: string; rubric: RubricDetail }): JSX.Element {
  if (edit.problem) return <Listed tone="bad" title="It cannot be approved as it is." texts={[edit.problem]} />;
  return (
    <>
      <Section title="What it loosens">
        <div class="stack tight">
          <Effects edit={edit} rubric={rubric} />
        </div>
      </Section>
      <Section title="The edit">
        <Diff patch={edit.diff} />
      </Section>
      <PastResults path={`${path}/proposals/${edit.proposal}/test`} loosens={edit.loosens} unable={rubric.unable} />
    </>
  );
}

function Effects({ edit, rubric }: { edit: RubricEdit; rubric: RubricDetail }): JSX.Element {
  const { loosens, locksOut, against } = edit;
  const { warnings, omissions } = rubric.ofEdit;
  const ownLoss =
    rubric.unableAfterEdit && !rubric.unable
      ? [`You could no longer act from here: ${inPageWords(rubric.unableAfterEdit)}.`]
      : [];
  return (
    <>
      {loosens.length === 0 && (
        <p class="muted">
          Nothing was found that lowers the bar of version <Hash of={against} />.
        </p>
      )}
      <Listed tone="warn" texts={loosens} />
      <Listed tone="bad" title="It changes who may act." texts={[...locksOut, ...ownLoss]} />
      <Listed tone="bad" title="A part of it might go unused, so no new loop would start." texts={omissions} />
      <Listed tone="warn" title="Warnings about it:" texts={warnings.filter((text) => !omissions.includes(text))} />
    </>
  );
}

function offersOn(edit: RubricEdit, path: string, rubric: RubricDetail): Offer[] {
  const { unable } = rubric;
  const { version, against, proposal } = edit;
  const common = { target: { version, against, proposal }, unable, fields: [OPTIONAL_NOTE] };
  const reject: Offer = {
    ...common,
    label: 'Reject edit',
    confirm: 'Reject',
    style: 'danger',
    path: `${path}/reject`,
    explanation: (
      <p>
        Rejects version <Hash of={version} />. The loops go on under the approved version, and the file is left as it
        is.{edit.problem && ' No new loop starts from it until it is mended or restored.'}
      </p>
    ),
  };
  const approve: Offer = {
    ...common,
    label: 'Approve edit',
    confirm: 'Approve',
    style: 'primary',
    path: `${path}/approve`,
    explanation: (
      <>
        <p>
          Version <Hash of={version} /> becomes the bar, and its loops judge their drafts again.
        </p>
        <Effects edit={edit} rubric={rubric} />
      </>
    ),
  };
  return edit.problem ? [reject] : [reject, approve];
}

const FINDINGS_SHOWN = 3;

/** What a pending edit makes of the drafts that the rubric has judged. */
function PastResults({
  path,
  loosens,
  unable,
}: {
  path: string;
  loosens: string[];
  unable: string | null;
}): JSX.Element {
  const test = useResource<EditTest>(`/api${path}`, { live: true }).data;
  const canStart = test !== undefined && test.state !== 'running';
  const { buttons, dialog } = useOffers(canStart ? [{ ...tryIt(path, loosens), unable }] : []);
  return (
    <Section title="What it changes in past results">
      <div class="stack tight" aria-live="polite">
        {test?.state === 'none' && (
          <p class="muted">Before you decide, you can have the latest drafts judged again under this edit.</p>
        )}
        {test?.state === 'running' && <p class="notice busy">Judging past drafts: {test.progress}</p>}
        {test?.state === 'failed' && <Listed tone="bad" title="It could not be tried." texts={[test.error]} />}
        {test?.state === 'done' && <Changed {...test.result} />}
        {buttons}
      </div>
      {dialog}
    </Section>
  );
}

function Changed(result: RubricTest): JSX.Element {
  const { cases, costUsd, stopped, warnings } = result;
  const notable = cases.filter(({ expect, got, error }) => (got === null ? error !== null : got !== expect));
  const cautions = [...(stopped === null ? [] : [`It stopped early. ${stopped} Try it again to go on.`]), ...warnings];
  return (
    <>
      <p>
        <b>{headlineOf(result)}</b> <span class="muted">Spend: {costText(costUsd)}</span>
      </p>
      {notable.length > 0 && (
        <ul class="verdicts card">
          {notable.map(({ name, got, findings, error }) => (
            <li>
              <Mark {...RESULT_LOOKS[got === null ? 'BLOCKED' : got === 'pass' ? 'PASS' : 'FAIL']} />
              <div>
                <DraftLink name={name} />{' '}
                {got === null
                  ? 'could not be judged'
                  : got === 'pass'
                    ? 'fails under the approved version, and passes with this edit'
                    : 'passes under the approved version, and fails with this edit'}
                {(error === null ? findings.slice(0, FINDINGS_SHOWN) : [error]).map((text) => (
                  <p class="muted">
                    <Prose text={text} />
                  </p>
                ))}
              </div>
            </li>
          ))}
        </ul>
      )}
      <Listed tone="warn" texts={cautions} />
    </>
  );
}

/** A past case is named `ID, round N`. */
function DraftLink({ name }: { name: string }): JSX.Element {
  const [id = '', round] = name.split(', round ');
  return <a href={href(loopPath(id), { round })}>{name}</a>;
}

function tryIt(path: string, loosens: string[]): Offer {
  return {
    label: 'Try it on past drafts',
    confirm: 'Judge them again',
    path,
    fields: [{ kind: 'number', name: 'budget', label: 'Budget in US dollars', placeholder: '10' }],
    explanation: (
      <>
        <p>
          Judges up to 40 of the latest drafts under this edit, compares that with the approved version, and changes no
          loop. That calls the reviewer, which costs money. It also runs the edit's commands on this machine, although
          nobody has approved them.
        </p>
        <Listed tone="warn" texts={loosens} />
      </>
    ),
  };
}
