import type { JSX } from 'preact';
import { plural, short } from '../../../lib/common/text.js';
import { type Landing, nextCommandsOf } from '../../../lib/views/landing.js';
import type { Offer } from '../acts/offer.js';
import { useOffers } from '../acts/offers.js';
import { useResource } from '../api.js';
import { Mark } from '../parts/icon.js';
import { Hash, Listed, Loaded, Prose, Section } from '../parts/text.js';
import { href, landingPath, loopPath, useTitle } from '../route.js';
import { type Look, RESULT_LOOKS, STATUS_LOOKS } from '../words.js';

function lookOfLanding({ status, landed, left, updated, onto }: Landing): Look {
  if (status !== 'done') return STATUS_LOOKS[status];
  const troubles = [
    ...(left.length > 0 ? [`${left.length} left out`] : []),
    ...(updated === false && landed.length > 0 ? [`${onto} not moved`] : []),
  ];
  const label = [`${landed.length} landed`, ...troubles].join(', ');
  if (landed.length === 0) return { ...RESULT_LOOKS.FAIL, label };
  return { tone: troubles.length > 0 ? 'warn' : 'good', icon: 'check', label };
}

export function LandingRows({ landings }: { landings: Landing[] }): JSX.Element {
  return (
    <ul class="rows card">
      {landings.map((landing) => (
        <li key={landing.id}>
          <a class="row" href={href(landingPath(landing.id))} data-row>
            <Mark {...lookOfLanding(landing)} />
            <span class="what">
              <b>{landing.id}</b>
              <small>onto {landing.onto}</small>
            </span>
            <span class="state muted">{lookOfLanding(landing).label}</span>
          </a>
        </li>
      ))}
    </ul>
  );
}

export function LandingPage({ path }: { path: string }): JSX.Element {
  useTitle('Landing');
  const resource = useResource<Landing>(`/api${path}`, { live: true });
  return <Loaded resource={resource}>{(landing) => <Progress landing={landing} path={path} />}</Loaded>;
}

function Progress({ landing, path }: { landing: Landing; path: string }): JSX.Element {
  const { id, status, onto, tip, gateRuns, landed, left, repairs, warnings } = landing;
  const isOpen = status === 'running' || status === 'waiting';
  const { buttons, dialog } = useOffers(isOpen ? [cancel(path)] : []);
  const look = lookOfLanding(landing);
  const next = isOpen ? [] : nextCommandsOf(landing);
  const repairOf = (loop: string): string | undefined => repairs.find((one) => one.id === loop)?.by;
  return (
    <div class="stack">
      <header>
        <h1>Landing onto {onto}</h1>
        <p class="meta">
          <code>{id}</code>
          <span>
            From <Hash of={tip} />
          </span>
          <span>{plural(gateRuns, 'run')} of the checks</span>
        </p>
      </header>
      <section class="decision card" aria-label="Status" tabIndex={-1} data-outcome>
        <Mark {...look} />
        <div aria-live="polite">
          <h2>{look.label}</h2>
          <p class="muted detail">
            <Prose text={explain(landing)} />
          </p>
        </div>
        {buttons}
        {dialog}
      </section>
      <Listed tone="warn" texts={warnings} />
      <Loops
        title={isOpen ? 'Passed so far' : 'Landed'}
        look={RESULT_LOOKS.PASS}
        loops={landed.map((one) => ({ id: one, reason: repairOf(one) && `Repaired by ${repairOf(one)}.` }))}
      />
      <Loops title="Left out" look={RESULT_LOOKS.FAIL} loops={left} />
      {next.length > 0 && (
        <Section title="To merge it, or to open a pull request">
          <pre class="card">{next.join('\n')}</pre>
        </Section>
      )}
    </div>
  );
}

function explain({ status, detail, branch, commit, onto, updated }: Landing): string {
  if (detail) return `${status === 'running' ? 'It is ' : ''}${detail}`;
  if (!commit) return status === 'running' ? 'It is merging the results.' : 'No branch was made.';
  return `The result is commit \`${short(commit)}\` on \`${branch}\`. \`${onto}\` was ${updated ? 'moved to it' : 'not moved'}.`;
}

function Loops({
  title,
  look,
  loops,
}: {
  title: string;
  look: Look;
  loops: { id: string; reason?: string }[];
}): JSX.Element | null {
  return loops.length === 0 ? null : (
    <Section title={title}>
      <ul class="verdicts card">
        {loops.map(({ id, reason }) => (
          <li key={id}>
            <Mark {...look} label={title} />
            <div>
              <a href={href(loopPath(id))}>{id}</a>
              {reason && (
                <p class="muted">
                  <Prose text={reason} />
                </p>
              )}
            </div>
          </li>
        ))}
      </ul>
    </Section>
  );
}

function cancel(path: string): Offer {
  return {
    label: 'Cancel landing',
    confirm: 'Cancel the landing',
    style: 'danger',
    path: `${path}/cancel`,
    explanation: <p>Stops it, and makes no branch. The results stay on their own branches.</p>,
  };
}
