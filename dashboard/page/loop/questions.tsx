import type { JSX } from 'preact';
import { asksQuestion } from '../../../lib/views/loop.js';
import { Diff } from '../parts/diff.js';
import { Section } from '../parts/text.js';
import type { LoopView } from './view.js';

const RETIRED_SHOWN = 100;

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

/** The tests that the round on the screen retires. */
export function Retired({ round }: LoopView): JSX.Element | null {
  const retired = (round?.checks ?? []).flatMap((check) => check.retired ?? []);
  if (retired.length === 0) return null;
  return (
    <Section title={`Tests that round ${round?.n} retires`}>
      <ul class="notice warn sentences">
        {retired.slice(0, RETIRED_SHOWN).map(({ id, why }) => (
          <li>
            <code>{id}</code> <span class="muted">{why}</span>
          </li>
        ))}
        {retired.length > RETIRED_SHOWN && <li>And {retired.length - RETIRED_SHOWN} more.</li>}
      </ul>
    </Section>
  );
}
