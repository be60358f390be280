import type { ComponentChildren, JSX } from 'preact';
import { short } from '../../../lib/common/text.js';
import { asksQuestion, type Loop, type Round } from '../../../lib/views/loop.js';
import { deliveryText, describeDelay, watchText } from '../../../lib/views/wording.js';
import { REASON_TEXTS } from '../../../workflows/loop/status.js';
import { useOffers } from '../acts/offers.js';
import { TOKEN, useResource } from '../api.js';
import { Diff } from '../parts/diff.js';
import { Mark } from '../parts/icon.js';
import { Loaded, Prose, Section, withLocalTimes } from '../parts/text.js';
import { href, loopPath } from '../route.js';
import { headline, lookOf } from '../words.js';
import { offersOn } from './offers.js';
import { useDiff } from './round.js';
import type { LoopView } from './view.js';

/** How the loop stands, and what a person can do about it. */
export function Decision(view: LoopView): JSX.Element {
  const { loop } = view;
  const { buttons, dialog } = useOffers(offersOn(view));
  return (
    <section class="decision card" aria-label="Status" tabIndex={-1} data-outcome>
      <Mark {...lookOf(loop)} />
      <div>
        <div aria-live="polite">
          <h2>
            {!loop.hasWriter && loop.reason === 'cap' ? 'Not approved' : headline(loop)}{' '}
            {loop.status === 'escalated' && <span class="tag bad">escalated</span>}
          </h2>
          <Detail>
            <Prose text={explain(view)} />
          </Detail>
        </div>
        {loop.waitingFor && <Detail>It is {describeDelay(loop.waitingFor)}.</Detail>}
        {loop.step?.action && (
          <Detail>
            <code>{loop.step.action}</code>
          </Detail>
        )}
        {loop.watch && <Detail>Its pull request {watchText(loop)}.</Detail>}
        {[...(loop.watch?.reports ?? []), ...(loop.prProblem ? [loop.prProblem] : [])].map((text) => (
          <Detail>
            <Prose text={text} />
          </Detail>
        ))}
        <Links {...view} />
      </div>
      {buttons}
      {dialog}
    </section>
  );
}

function Detail({ children }: { children: ComponentChildren }): JSX.Element {
  return <p class="muted detail">{children}</p>;
}

function Links({ loop, n, path, link }: LoopView): JSX.Element {
  const isElsewhere = loop.reason === 'ship' && n !== loop.round;
  return (
    <p class="links">
      {isElsewhere && (
        <a href={link({ round: null, from: null })}>
          You are looking at {n === 0 ? 'the base' : `round ${n}`}. Go to round {loop.round}
        </a>
      )}
      {loop.step && <a href={link({ round: loop.step.round, tab: 'output', from: null })}>Watch its output</a>}
      {loop.output !== null && (
        <a href={`/api${path}/document?token=${TOKEN}`} download={loop.source.split('/').at(-1)}>
          Download the document
        </a>
      )}
      {loop.commit && loop.branch && !loop.pr && <Target loop={loop} path={path} />}
      {loop.pr && /^https?:/.test(loop.pr) && (
        <a href={loop.pr} target="_blank" rel="noreferrer">
          Its pull request ↗
        </a>
      )}
      {loop.continuedBy && <a href={href(loopPath(loop.continuedBy))}>It goes on as {loop.continuedBy}</a>}
      {loop.rubric.pending && <a href={`#/rubrics/${loop.rubric.id}`}>Review the rubric edit</a>}
    </p>
  );
}

/** Git is asked once, and not at every update. */
function Target({ loop, path }: Pick<LoopView, 'loop' | 'path'>): JSX.Element {
  const target = useResource<Loop['target']>(`/api${path}/target`).data;
  if (target?.result === 'landed') return <span class="muted">{target.branch} has this result.</span>;
  const moved =
    target &&
    `${target.branch} has moved on, and the result ${target.result === 'conflicts' ? 'conflicts with it' : 'still merges'}.`;
  return (
    <>
      {moved && <span class="muted">{moved}</span>}
      <a href={href('/landings', { search: loop.id })}>Land it</a>
    </>
  );
}

function explain({ loop, isGate }: LoopView): string {
  if (isGate && loop.status === 'approved') return `The checks passed on ${loop.from}. No reviewer sees a clean merge.`;
  if (loop.continuedBy && loop.status === 'cancelled') return 'Another loop has taken its draft over.';
  if (!loop.hasWriter && loop.reason === 'cap') return `The review of ${loop.from} has blocking findings.`;
  if (!loop.branch && loop.status === 'approved' && !loop.hasWriter) return deliveryText(loop) ?? '';
  if (loop.commit && loop.branch)
    return `Round ${loop.resultRound} is commit \`${short(loop.commit)}\` on \`${loop.branch}\`.`;
  if (loop.output !== null)
    return `Round ${loop.resultRound} is the result. Your own file was not changed. Download it, or run \`countersign export ${loop.id} DIR\`.`;
  if (loop.waitingFor?.what === 'after') return 'It begins by itself, from the results of the steps before it.';
  if (loop.status === 'running')
    return loop.round === 0 ? 'On the base, before any work.' : `Round ${loop.round} of at most ${loop.maxRounds}.`;
  if (loop.detail) return loop.reason === 'limit' ? withLocalTimes(loop.detail) : loop.detail;
  if (loop.reason === 'ship') return `Every judge passed round ${loop.round}. A person has to ship it.`;
  if (!loop.reason) return loop.status === 'unchanged' ? 'The base already passes.' : 'Nothing was delivered.';
  const text = REASON_TEXTS[loop.reason];
  return `${text.charAt(0).toUpperCase()}${text.slice(1)}.`;
}

/** The question or the guarded changes that the loop waits on. */
export function Request({ loop: { request, requestDiff } }: LoopView): JSX.Element | null {
  if (!request) return null;
  if (asksQuestion({ request }))
    return (
      <Section title="The writer's question">
        <p class="notice warn detail">{request.reason}</p>
      </Section>
    );
  return (
    <Section title="Guarded changes">
      <div class="stack tight">
        <p class="notice warn detail">
          <b>The writer's reason, in its own words:</b> {request.reason || '(none given)'}
        </p>
        <Diff patch={requestDiff ?? ''} />
      </div>
    </Section>
  );
}

/** The tests that the round on the screen retires, beside what it did to the test files. */
export function Retired(view: LoopView): JSX.Element | null {
  const { round, pruned } = view;
  const retired = (round?.checks ?? []).flatMap((check) => check.retired ?? []);
  if (!round || retired.length === 0) return null;
  return (
    <Section title={`Tests that round ${round.n} retires`}>
      <div class="stack tight">
        <div class="notice warn listed">
          <ul class="sentences">
            {retired.map(({ id, why }) => (
              <li>
                <code>{id}</code>: <span class="muted">{why}</span>
              </li>
            ))}
          </ul>
        </div>
        {round.testFiles.length > 0 && !pruned && <TestsDiff view={view} round={round} />}
      </div>
    </Section>
  );
}

function TestsDiff({ view, round }: { view: LoopView; round: Round }): JSX.Element {
  return (
    <Loaded resource={useDiff(view, round)}>{({ patch }) => <Diff patch={patch} only={round.testFiles} />}</Loaded>
  );
}
