import type { JSX } from 'preact';
import { asksQuestion, type Loop, type Round } from '../../../lib/views/loop.js';
import { Diff } from '../parts/diff.js';
import { Loaded, Section, WritersWords } from '../parts/text.js';
import { useDiff } from './round.js';
import type { LoopView } from './view.js';

// What a loop asks of a person. Its page and its dialogs show the same.

export function GuardedChanges({ request, requestDiff }: Loop): JSX.Element | null {
  return (
    request && (
      <div class="stack tight">
        <WritersWords what="reason" text={request.reason || '(none given)'} />
        <Diff patch={requestDiff ?? ''} />
      </div>
    )
  );
}

/** The question or the guarded changes that the loop waits on. */
export function Request({ loop }: LoopView): JSX.Element | null {
  if (!loop.request) return null;
  if (asksQuestion(loop))
    return (
      <Section title="The writer's question">
        <p class="notice warn detail">{loop.request.reason}</p>
      </Section>
    );
  return (
    <Section title="Guarded changes">
      <GuardedChanges {...loop} />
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
        {round.testFiles.length > 0 && !pruned && <DraftDiff view={view} round={round} only={round.testFiles} />}
      </div>
    </Section>
  );
}

export function DraftDiff({ view, round, only }: { view: LoopView; round: Round; only?: string[] }): JSX.Element {
  return <Loaded resource={useDiff(view, round)}>{({ patch }) => <Diff patch={patch} only={only} />}</Loaded>;
}
