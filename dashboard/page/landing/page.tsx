import type { JSX } from 'preact';
import { plural, some } from '../../../lib/common/text.js';
import {
  isOffTarget,
  isOpen,
  type Landing,
  type LandingEntry,
  mergeCommandsOf,
  passedTitleOf,
  whereText,
} from '../../../lib/views/landing.js';
import { describeStatus } from '../../../workflows/loop/status.js';
import type { LandingDetail } from '../../queries/landing-views.js';
import { useOffers } from '../acts/offers.js';
import { useResource } from '../api.js';
import { Mark } from '../parts/icon.js';
import { Ago, Hash, Linked, Listed, Loaded, Section } from '../parts/text.js';
import { href, landingPath, loopPath, useTitle } from '../route.js';
import { type Look, RESULT_LOOKS, STATUS_LOOKS, tail } from '../words.js';
import { cancel, landAgain } from './offers.js';

/** Only a result that its target has is called landed, and is green. */
function lookOfLanding(landing: Landing): Look {
  const { status, landed, left, onto, results, target } = landing;
  if (status !== 'done') return STATUS_LOOKS[status];
  if (results.length === 0) return { ...STATUS_LOOKS.unchanged, label: 'Nothing to land' };
  const out = left.length > 0 ? `, ${left.length} left out` : '';
  if (landed.length === 0) return { ...RESULT_LOOKS.FAIL, label: `0 landed${out}` };
  if (!isOffTarget(landing))
    return { tone: out ? 'warn' : 'good', icon: 'check', label: `${landed.length} landed${out}` };
  const where = target === 'reverted' ? 'landed, some reverted' : `passed, not on ${onto}`;
  return { tone: 'warn', icon: 'pause', label: `${landed.length} ${where}${out}` };
}

export function LandingRows({ landings }: { landings: Landing[] }): JSX.Element {
  return (
    <ul class="rows card">
      {landings.map((landing) => {
        const look = lookOfLanding(landing);
        return (
          <li key={landing.id}>
            <a class="row landing" href={href(landingPath(landing.id))} data-row>
              <Mark {...look} />
              <span class="what">
                <b>
                  {some(
                    landing.results.map(({ title }) => title),
                    2,
                  )}
                </b>
                <small>
                  {tail(landing.source)} · onto {landing.onto} · <Ago at={landing.createdAt} /> · {landing.id}
                </small>
              </span>
              <span class={`state ${look.tone === 'good' ? 'muted' : look.tone}`}>{look.label}</span>
            </a>
          </li>
        );
      })}
    </ul>
  );
}

export function LandingPage({ path }: { path: string }): JSX.Element {
  useTitle('Landing');
  const resource = useResource<LandingDetail>(`/api${path}`, { live: true });
  return <Loaded resource={resource}>{(landing) => <Progress landing={landing} path={path} />}</Loaded>;
}

function Progress({ landing, path }: { landing: LandingDetail; path: string }): JSX.Element {
  const { id, source, createdAt, onto, tip, gateRuns, results, warnings } = landing;
  const { buttons, dialog } = useOffers(
    isOpen(landing) ? [cancel(path)] : landing.again ? [landAgain(landing, landing.again)] : [],
  );
  const look = lookOfLanding(landing);
  const commands = mergeCommandsOf(landing);
  const that = (state: LandingEntry['state']): LandingEntry[] => results.filter((one) => one.state === state);
  return (
    <div class="stack land">
      <header>
        <h1>
          Landing onto {onto} in {tail(source)}
        </h1>
        <p class="meta">
          <span>{source}</span>
          <code>{id}</code>
          <span>
            Begun <Ago at={createdAt} />, from <Hash of={tip} />
          </span>
          <span>{plural(gateRuns, 'run')} of the checks</span>
        </p>
      </header>
      <section class="decision card" aria-label="Status" tabIndex={-1} data-outcome>
        <Mark {...look} />
        <div aria-live="polite">
          <h2>{look.label}</h2>
          <p class="muted detail">
            <Linked text={explain(landing)} />
          </p>
        </div>
        {buttons}
        {dialog}
      </section>
      <Listed tone="warn" texts={warnings} />
      <Entries title="Left out" look={RESULT_LOOKS.FAIL} entries={that('left')} />
      <Entries title="To come" look={STATUS_LOOKS.cancelled} entries={that('queued')} />
      <Entries title={passedTitleOf(landing)} look={RESULT_LOOKS.PASS} entries={that('landed')} />
      {commands.length > 0 && (
        <Section title="Or, in a terminal">
          <pre class="card">{commands.join('\n')}</pre>
        </Section>
      )}
    </div>
  );
}

function explain(landing: Landing): string {
  const { status, detail } = landing;
  if (detail) return status === 'running' ? `It is ${detail}.` : detail;
  return whereText(landing) ?? (status === 'running' ? 'It is merging the results.' : 'No branch was made.');
}

function Entries({ title, look, entries }: { title: string; look: Look; entries: LandingEntry[] }): JSX.Element | null {
  return entries.length === 0 ? null : (
    <Section title={title}>
      <ul class="verdicts card">
        {entries.map(({ id, title: task, state, landed, reason, repair }) => (
          <li key={id}>
            <Mark {...look} label={title} />
            <div>
              <b>{task}</b>{' '}
              <a class="loop-id" href={href(loopPath(id))} data-row>
                {id}
              </a>
              {reason && (
                <p class="muted">
                  <Linked text={reason} />
                </p>
              )}
              {state === 'left' && landed && <p class="good">It has landed since.</p>}
              {repair && (
                <p class="muted">
                  {state === 'landed' ? 'Repaired by ' : 'Its repair '}
                  <a href={href(loopPath(repair.id))}>{repair.id}</a>
                  {state === 'landed' ? '.' : ` is ${describeStatus(repair)}.`}
                </p>
              )}
            </div>
          </li>
        ))}
      </ul>
    </Section>
  );
}
