import type { JSX } from 'preact';
import { leftToPerson, obstaclesOf } from '../../../lib/views/obstacles.js';
import { placedText, shortfall } from '../../../lib/views/wording.js';
import { Listed } from '../parts/listed.js';
import { Ago, Prose, Section } from '../parts/text.js';
import { Task } from './task.js';
import type { LoopView } from './view.js';

/** Who overrode the judges, why, and what stood against the draft. */
export function Override({ loop }: LoopView): JSX.Element | null {
  const result = loop.rounds.find(({ n }) => n === loop.resultRound);
  const ship = loop.acts.findLast(({ kind, accepted }) => kind === 'ship' && accepted);
  if (loop.status !== 'overridden' || !result || !ship) return null;
  return (
    <Section title="The override">
      <div class="stack tight">
        <p>
          <b>{ship.by}</b> shipped round {result.n} <Ago at={ship.at} />, although {shortfall(result)}.
        </p>
        {ship.note ? <blockquote>{ship.note}</blockquote> : <p class="muted">They gave no reason.</p>}
        <Listed tone="bad" title="What stood against it:" texts={obstaclesOf(result)} />
        <Listed tone="warn" title="What the policy left to them:" texts={leftToPerson(result)} />
      </div>
    </Section>
  );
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
      {loop.split.length > 0 && loop.status === 'escalated' && !loop.continuedBy && (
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
