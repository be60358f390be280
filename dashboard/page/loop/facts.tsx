import type { JSX } from 'preact';
import { formatUsd } from '../../../lib/views/wording.js';
import { ActHistory } from '../acts/history.js';
import { Hash, Section, Sentences } from '../parts/text.js';
import { tail } from '../words.js';
import type { LoopView } from './view.js';

export function Facts({ loop }: LoopView): JSX.Element {
  const { rubric, costUsd, budgetUsd } = loop;
  const label = tail(rubric.label, 2);
  return (
    <>
      <Section title="Spend">
        <p>
          <b class="large">{costUsd === null ? 'Not known' : formatUsd(costUsd)}</b>{' '}
          <span class="muted">(the budget is {formatUsd(budgetUsd)})</span>
        </p>
        {costUsd !== null && <progress value={costUsd} max={budgetUsd} aria-label="Share of the budget" />}
      </Section>
      <ActHistory acts={loop.acts} loop={loop} />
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
