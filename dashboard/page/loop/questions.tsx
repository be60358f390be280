import type { JSX } from 'preact';
import { asksQuestion, type Round } from '../../../lib/views/loop.js';
import { Diff } from '../parts/diff.js';
import { Loaded } from '../parts/states.js';
import { Section } from '../parts/text.js';
import { useDiff } from './round.js';
import type { LoopView } from './view.js';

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
