import type { JSX } from 'preact';
import { useRef, useState } from 'preact/hooks';
import type { RubricEdit } from '../../../client/api.js';
import type { RubricDetail } from '../../../client/overview/views.js';
import { plural } from '../../../lib/common/text.js';
import { type Offer, OPTIONAL_NOTE } from '../acts/offer.js';
import { useOffers } from '../acts/offers.js';
import { Diff } from '../parts/diff.js';
import { Mark } from '../parts/icon.js';
import { Listed } from '../parts/listed.js';
import { Hash, Section } from '../parts/text.js';
import { EDITED } from './list.js';
import { PastResults } from './past-results.js';

/** An edit that takes another's place is shown only when the reader asks: nobody approves what they did not read. */
export function PendingEdit({ rubric, path }: { rubric: RubricDetail; path: string }): JSX.Element {
  const { pending, loops } = rubric;
  const [askedFor, askFor] = useState<string | null>(null);
  const firstShown = useRef<string | undefined>(undefined);
  firstShown.current = pending ? (firstShown.current ?? pending.proposal) : undefined;
  const edit = pending && [firstShown.current, askedFor].includes(pending.proposal) ? pending : null;
  const { buttons, dialog } = useOffers(edit ? offersOn(edit, path, rubric.unable) : []);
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
      {edit && <Content key={edit.proposal} edit={edit} path={path} />}
      {dialog}
    </>
  );
}

function Content({ edit, path }: { edit: RubricEdit; path: string }): JSX.Element {
  if (edit.problem) return <Listed tone="bad" title="It cannot be approved as it is." texts={[edit.problem]} />;
  return (
    <>
      <Section title="What it loosens">
        <div class="stack tight">
          <Effects {...edit} />
        </div>
      </Section>
      <Section title="The edit">
        <Diff patch={edit.diff} />
      </Section>
      <PastResults path={`${path}/proposals/${edit.proposal}/test`} loosens={edit.loosens} />
    </>
  );
}

function Effects({ loosens, locksOut, against }: RubricEdit): JSX.Element {
  return (
    <>
      {loosens.length === 0 && (
        <p class="muted">
          Nothing was found that lowers the bar of version <Hash of={against} />.
        </p>
      )}
      <Listed tone="warn" texts={loosens} />
      <Listed tone="bad" title="It changes who may act." texts={locksOut} />
    </>
  );
}

function offersOn(edit: RubricEdit, path: string, unable: string | null): Offer[] {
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
        is.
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
        <Effects {...edit} />
      </>
    ),
  };
  return edit.problem ? [reject] : [reject, approve];
}
