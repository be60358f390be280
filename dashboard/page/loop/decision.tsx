import type { JSX } from 'preact';
import { short } from '../../../lib/common/text.js';
import { REASON_TEXTS } from '../../../lib/loop/status.js';
import type { Loop } from '../../../lib/views/loop.js';
import { deliveryText, describeDelay, placedText } from '../../../lib/views/wording.js';
import { Offers } from '../parts/act.js';
import { Mark } from '../parts/icon.js';
import { Prose, Section } from '../parts/text.js';
import { href, loopPath } from '../route.js';
import { headline, STATUS_LOOKS } from '../words.js';
import { offersOn } from './offers.js';
import { Task } from './task.js';
import type { LoopView } from './view.js';

/** How the loop stands, and what a person can do about it. */
export function Decision(view: LoopView): JSX.Element {
  const { loop } = view;
  return (
    <section class="decision card" aria-label="Status">
      <Mark {...STATUS_LOOKS[loop.status]} />
      <div aria-live="polite">
        <h2>
          {!loop.hasWriter && loop.reason === 'cap' ? 'Not approved' : headline(loop)}{' '}
          {loop.status === 'escalated' && <span class="tag bad">escalated</span>}
        </h2>
        <p class="muted detail">
          <Prose text={explain(loop)} />
        </p>
        {loop.waitingFor && (
          <p class="muted detail" aria-live="off">
            It is {describeDelay(loop.waitingFor)}.
          </p>
        )}
        {loop.step?.action && (
          <p class="muted detail" aria-live="off">
            <code>{loop.step.action}</code>
          </p>
        )}
        {loop.continuedBy && <a href={href(loopPath(loop.continuedBy))}>It goes on as {loop.continuedBy}</a>}
        {loop.rubric.pending && <a href={`#/rubrics/${loop.rubric.id}`}>Review the rubric edit</a>}
      </div>
      <Offers offers={offersOn(view)} />
    </section>
  );
}

function explain(loop: Loop): string {
  if (!loop.hasWriter && loop.reason === 'cap') return `The review of ${loop.from} has blocking findings.`;
  if (!loop.branch && loop.status === 'approved' && !loop.hasWriter) return deliveryText(loop) ?? '';
  if (loop.commit && loop.branch)
    return `Round ${loop.resultRound} is commit \`${short(loop.commit)}\` on \`${loop.branch}\`.`;
  if (loop.output !== null) return `Round ${loop.resultRound} was delivered.`;
  if (loop.status === 'running')
    return loop.round === 0 ? 'On the base, before any work.' : `Round ${loop.round} of at most ${loop.maxRounds}.`;
  if (loop.detail) return loop.detail;
  if (loop.reason === 'ship') return `Every judge passed round ${loop.round}. A person has to ship it.`;
  if (!loop.reason) return loop.status === 'unchanged' ? 'The base already passes.' : 'Nothing was delivered.';
  const text = REASON_TEXTS[loop.reason];
  return `${text.charAt(0).toUpperCase()}${text.slice(1)}.`;
}

/** What an escalated loop hands over. */
export function Split({ loop }: LoopView): JSX.Element {
  return (
    <>
      {loop.survived.length > 0 && (
        <Section title={loop.hasWriter ? 'Still against the best draft' : 'Findings'}>
          <ul class="notice bad sentences">
            {loop.survived.map((finding) => (
              <li>
                <Prose text={placedText(finding)} />{' '}
                {finding.sinceRoundOne && loop.round > 1 && <span class="tag">since round 1</span>}
              </li>
            ))}
          </ul>
        </Section>
      )}
      {loop.split.length > 0 && (
        <Section title="Proposed split">
          <div class="stack tight">
            <ol class="verdicts card">
              {loop.split.map(({ task }, i) => (
                <li>
                  <span class="muted">{i + 1}.</span>
                  <Task text={task} />
                </li>
              ))}
            </ol>
            <p class="muted">
              To edit and run these: <code>countersign split {loop.id} &gt; tasks.yaml</code>, then{' '}
              <code>countersign batch tasks.yaml</code>.
            </p>
          </div>
        </Section>
      )}
    </>
  );
}
