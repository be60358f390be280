import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { RubricEdit } from '../../../client/api.js';
import { plural } from '../../../lib/common/text.js';
import { type Offer, Offers } from '../parts/act.js';
import { Diff } from '../parts/diff.js';
import { Mark } from '../parts/icon.js';
import { Hash, Prose, Section } from '../parts/text.js';
import { EDITED } from './list.js';

/** The edit that was first shown stays until the reader asks for a newer one: nobody approves what they did not read. */
export function PendingEdit({ latest, path, held }: { latest: RubricEdit; path: string; held: number }): JSX.Element {
  const [edit, show] = useState(latest);
  const isCurrent = edit.version === latest.version;
  return (
    <>
      <section class="decision card" aria-label="Pending edit">
        <Mark {...EDITED} />
        <div>
          <h2>{EDITED.label}</h2>
          <p class="muted">
            Version <Hash of={edit.version} /> holds {plural(held, 'loop')} until it is approved or rejected.
          </p>
        </div>
        <Offers offers={isCurrent ? offersOn(edit, path) : []} />
      </section>
      {!isCurrent && (
        <p class="notice warn" role="alert">
          <b>The file was edited again.</b> What is shown here can no longer be decided on.{' '}
          <button onClick={() => show(latest)}>Show the new edit</button>
        </p>
      )}
      {edit.problem ? (
        <p class="notice bad">
          <b>It cannot be approved as it is.</b> {edit.problem}
        </p>
      ) : (
        <>
          <Section title="What it loosens">
            <Loosenings {...edit} />
          </Section>
          <Section title="The edit">
            <Diff patch={edit.diff} />
          </Section>
        </>
      )}
    </>
  );
}

function Loosenings({ loosens }: RubricEdit): JSX.Element {
  if (loosens.length === 0) return <p class="muted">Nothing was found that lowers the bar.</p>;
  return (
    <ul class="notice warn sentences">
      {loosens.map((text) => (
        <li>
          <Prose text={text} />
        </li>
      ))}
    </ul>
  );
}

function offersOn(edit: RubricEdit, path: string): Offer[] {
  const common = { target: { version: edit.version }, note: 'optional' } as const;
  const reject: Offer = {
    ...common,
    label: 'Reject edit',
    confirm: 'Reject',
    style: 'danger',
    path: `${path}/reject`,
    explanation: (
      <p>
        Rejects version <Hash of={edit.version} />. The loops go on under the approved version, and the file is left as
        it is.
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
          Version <Hash of={edit.version} /> becomes the bar, and its loops judge their drafts again.
        </p>
        <Loosenings {...edit} />
      </>
    ),
  };
  return edit.problem ? [reject] : [reject, approve];
}
