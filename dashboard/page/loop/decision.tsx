import type { ComponentChildren, JSX } from 'preact';
import { short } from '../../../lib/common/text.js';
import { asksLast, asksQuestion, type Loop } from '../../../lib/views/loop.js';
import { deliveryText, describeDelay, requestsChanges } from '../../../lib/views/wording.js';
import { REASON_TEXTS } from '../../../workflows/loop/status.js';
import { TOKEN, useResource } from '../api.js';
import { Mark } from '../parts/icon.js';
import { Linked, Prose, withLocalTimes } from '../parts/text.js';
import { href, loopPath } from '../route.js';
import { capitalized, headline, lookOf, verdictsText } from '../words.js';
import { revealRound } from './round.js';
import type { LoopView } from './view.js';

/** How the loop stands, and what a person can do about it. */
export function Decision({ view, children }: { view: LoopView; children: ComponentChildren }): JSX.Element {
  const { loop } = view;
  return (
    <section class="decision card" aria-label="Status" tabIndex={-1} data-outcome>
      <Mark {...lookOf(loop)} />
      <div>
        <div aria-live="polite">
          <h2>
            {asksLast(loop) && loop.reason === 'permission' ? 'Passed, and asks for permission' : headline(loop)}{' '}
            {loop.status === 'escalated' && !requestsChanges(loop) && <span class="tag bad">escalated</span>}
          </h2>
          <Detail>
            <Linked text={explain(view)} />
          </Detail>
        </div>
        {loop.waitingFor && <Detail>It is {describeDelay(loop.waitingFor)}.</Detail>}
        {loop.step?.action && (
          <Detail>
            <code>{loop.step.action}</code>
          </Detail>
        )}
        {loop.prProblem && (
          <Detail>
            <Prose text={loop.prProblem} />
          </Detail>
        )}
        <Links {...view} />
      </div>
      {children}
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
      {loop.step && (
        <a href={link({ round: loop.step.round, tab: 'output', from: null })} onClick={revealRound}>
          Watch its output
        </a>
      )}
      {loop.output !== null && (
        <a href={`/api${path}/document?token=${TOKEN}`} download={loop.source.split('/').at(-1)}>
          Download the document
        </a>
      )}
      {loop.commit && loop.branch && !loop.pr && <Target loop={loop} path={path} />}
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
  if (requestsChanges(loop)) return `The review of ${loop.from} has blocking findings.`;
  if (loop.landed || (!loop.branch && loop.status === 'approved' && !loop.hasWriter)) return deliveryText(loop) ?? '';
  if (loop.commit && loop.branch)
    return `Round ${loop.resultRound} is commit \`${short(loop.commit)}\` on \`${loop.branch}\`.`;
  if (loop.output !== null)
    return `Round ${loop.resultRound} is the result. Your own file was not changed. Download it, or run \`countersign export ${loop.id} DIR\`.`;
  if (loop.waitingFor?.what === 'after') return 'It begins by itself, from the results of the steps before it.';
  if (loop.status === 'running')
    return loop.round === 0 ? 'On the base, before any work.' : `Round ${loop.round} of at most ${loop.maxRounds}.`;
  if (asksQuestion(loop)) return 'It goes on from its files once you have answered.';
  const last = loop.rounds.at(-1);
  if (last && asksLast(loop)) return `${verdictsText(last)}\n${loop.detail}`;
  if (loop.detail) return loop.reason === 'limit' ? withLocalTimes(loop.detail) : loop.detail;
  if (loop.reason === 'ship') return `Every judge passed round ${loop.round}. A person has to ship it.`;
  if (loop.status === 'unchanged')
    return last ? 'The reviewer agrees that the task is already done.' : 'The base already passes.';
  return loop.reason ? `${capitalized(REASON_TEXTS[loop.reason])}.` : 'Nothing was delivered.';
}
