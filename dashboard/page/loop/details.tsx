import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { firstLine } from '../../../lib/common/text.js';
import { defectsOf } from '../../../lib/judging/verdicts/defects.js';
import { leftToPerson, obstaclesOf } from '../../../lib/views/rounds.js';
import { totalCostOf } from '../../../lib/views/loop.js';
import { chainText, formatUsd, placedText, shortfall } from '../../../lib/views/wording.js';
import { ActHistory } from '../acts/history.js';
import { Mark } from '../parts/icon.js';
import { Ago, Hash, Listed, Prose, Section, Sentences } from '../parts/text.js';
import { href, loopPath } from '../route.js';
import { costText, RESULT_LOOKS, STATUS_LOOKS, tail } from '../words.js';
import { Found, Line } from './verdicts.js';
import type { LoopView } from './view.js';

/** A task's first line, and the rest on request. */
export function Task({ text }: { text: string }): JSX.Element {
  const [isWhole, setWhole] = useState(false);
  const start = firstLine(text, 200);
  return (
    <p class="task">
      {isWhole ? text : start}{' '}
      {start !== text.trim() && (
        <button class="link" aria-expanded={isWhole} onClick={() => setWhole(!isWhole)}>
          {isWhole ? 'Less' : 'More'}
        </button>
      )}
    </p>
  );
}

/** The loops that this one continues, or all those of its pull request, with the notes that each was given. */
export function Story({ loop }: LoopView): JSX.Element | null {
  if (loop.story.length === 0) return null;
  const known = loop.story.reduce((sum, { costUsd }) => sum + (costUsd ?? 0), 0);
  const total = known >= 0.01 ? `: ${costText(known, totalCostOf(loop.story) === null)} in all` : '';
  return (
    <Section title={`The story so far${total}`}>
      <ol class="verdicts card">
        {loop.story.map((link) => (
          <li>
            <Mark {...STATUS_LOOKS[link.status]} />
            <div>
              {link.id === loop.id ? <b>This loop</b> : <a href={href(loopPath(link.id))}>{link.id}</a>}{' '}
              <small class="beside">{chainText(link)}</small>
              {link.from && <p class="muted detail">From {link.from}.</p>}
              {link.notes.map(({ by, note }) => (
                <p class="muted detail">
                  {by} wrote: {note}
                </p>
              ))}
            </div>
          </li>
        ))}
      </ol>
    </Section>
  );
}

export function Facts({ loop, actMeanings }: LoopView): JSX.Element {
  const { rubric, costUsd, budgetUsd } = loop;
  const label = tail(rubric.label, 2);
  return (
    <>
      <Section title="Spend">
        <p>
          <b class="large">{costText(costUsd)}</b> <span class="muted">(the budget is {formatUsd(budgetUsd)})</span>
        </p>
        {costUsd !== null && <progress value={costUsd} max={budgetUsd} aria-label="Share of the budget" />}
      </Section>
      <ActHistory acts={loop.acts} loop={loop} meanings={actMeanings} />
      <Section title="Details">
        <dl class="facts">
          <dt>Rubric</dt>
          <dd>{rubric.id ? <a href={`#/rubrics/${rubric.id}`}>{label}</a> : label}</dd>
          <dt>Version</dt>
          <dd>
            <Hash of={rubric.version} />
          </dd>
          {loop.base.commit && (
            <>
              <dt>Base</dt>
              <dd>
                <Hash of={loop.base.commit} />
              </dd>
            </>
          )}
          {loop.from && (
            <>
              <dt>Round 1</dt>
              <dd>{loop.from}</dd>
            </>
          )}
          {loop.defaults && (
            <>
              <dt>Defaults</dt>
              <dd title={loop.defaults.keys.join(', ')}>{tail(loop.defaults.file, 2)}</dd>
            </>
          )}
          <dt>Ship it</dt>
          <dd>{loop.shipIt}</dd>
          {loop.sandbox && (
            <>
              <dt>Sandbox</dt>
              <dd>{loop.sandbox}</dd>
            </>
          )}
        </dl>
      </Section>
      <Sentences title="Not covered" texts={loop.rounds.length > 0 || !loop.open ? loop.notCovered : []} />
    </>
  );
}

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
        <Listed tone="warn" title="What the checks could not tell:" texts={result.doubts} />
        <Listed tone="warn" title="What the policy left to them:" texts={leftToPerson(result)} />
      </div>
    </Section>
  );
}

/** What an escalated loop hands over. */
export function Split({ loop }: LoopView): JSX.Element {
  const best = loop.rounds.find(({ n }) => n === loop.resultRound);
  const defects = best?.items.flatMap(defectsOf) ?? [];
  return (
    <>
      {loop.survived.length > 0 && (
        <Section title={loop.hasWriter ? 'Still against the best draft' : 'Findings'}>
          <ul class="verdicts card">
            {loop.survived.map((finding) => {
              const defect = defects.find(({ id }) => id === finding.id);
              return (
                <Line key={finding.id} look={RESULT_LOOKS.FAIL}>
                  {defect ? <Found defect={defect} /> : <Prose text={placedText(finding)} />}{' '}
                  {finding.sinceRoundOne && loop.round > 1 && <span class="tag">since round 1</span>}
                </Line>
              );
            })}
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
