import type { JSX } from 'preact';
import { useContext } from 'preact/hooks';
import { watchText } from '../../../lib/views/wording.js';
import { Listed, Section } from '../parts/text.js';
import { tail } from '../words.js';
import { ButtonFor, type LoopView } from './view.js';

/** The loop's pull request and, where it is watched, what that has spent and what it leaves alone. */
export function PullRequest({ loop }: LoopView): JSX.Element | null {
  const buttonFor = useContext(ButtonFor);
  const { pr, watch } = loop;
  if (pr === null) return null;
  const name = `#${tail(pr)}`;
  return (
    <Section title="Its pull request">
      <div class="card stack tight padded">
        <div class="heading">
          <p>
            {/^https?:/.test(pr) ? (
              <a href={pr} target="_blank" rel="noreferrer">
                {name} ↗
              </a>
            ) : (
              name
            )}{' '}
            {watch && `${watchText(loop)}.`}
          </p>
          {buttonFor(pr)}
        </div>
        {watch?.state === 'open' && watch.spentUsd !== null && (
          <progress value={watch.spentUsd} max={watch.budgetUsd} aria-label="Share of the watch's budget" />
        )}
        <Listed tone="warn" title="It leaves these to a person:" texts={watch?.reports ?? []} />
      </div>
    </Section>
  );
}
