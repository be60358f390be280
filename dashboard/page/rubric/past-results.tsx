import type { JSX } from 'preact';
import type { EditTest } from '../../../client/overview/views.js';
import { headlineOf, type RubricTest } from '../../../lib/views/rubric-test.js';
import { formatUsd } from '../../../lib/views/wording.js';
import type { Offer } from '../acts/offer.js';
import { useOffers } from '../acts/offers.js';
import { useResource } from '../api.js';
import { Mark } from '../parts/icon.js';
import { Listed } from '../parts/listed.js';
import { Prose, Section } from '../parts/text.js';
import { href, loopPath } from '../route.js';
import { RESULT_LOOKS } from '../words.js';

const FINDINGS_SHOWN = 3;

/** What a pending edit makes of the drafts that the rubric has judged. */
export function PastResults({ path, loosens }: { path: string; loosens: string[] }): JSX.Element {
  const test = useResource<EditTest>(`/api${path}`, { live: true }).data;
  const canStart = test !== undefined && test.state !== 'running';
  const { buttons, dialog } = useOffers(canStart ? [tryIt(path, loosens)] : []);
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
  const { cases, costUsd, stopped, unjudged, warnings } = result;
  const notable = cases.filter(({ expect, got, error }) => (got === null ? error !== null : got !== expect));
  const cautions = [
    ...(unjudged > 0 ? [`${unjudged} of ${cases.length} drafts were not judged.`] : []),
    ...(stopped === null ? [] : [`It stopped early. ${stopped} Try it again to go on.`]),
    ...warnings,
  ];
  return (
    <>
      <p>
        <b>{headlineOf(result)}</b> <span class="muted">Spend: {formatUsd(costUsd)}</span>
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
                    ? 'failed then, and passes now'
                    : 'passed then, and fails now'}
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
          Judges up to 40 of the latest drafts under this edit, and changes no loop. That calls the reviewer, which
          costs money. It also runs the edit's commands on this machine, although nobody has approved them.
        </p>
        <Listed tone="warn" texts={loosens} />
      </>
    ),
  };
}
