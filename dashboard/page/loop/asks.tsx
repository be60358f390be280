import type { JSX } from 'preact';
import { LIMITS } from '../../../lib/common/limits.js';
import { asksQuestion, type Round } from '../../../lib/views/loop.js';
import { Diff } from '../parts/diff.js';
import { Loaded, Section, WritersWords } from '../parts/text.js';
import { useDiff } from './round.js';
import type { LoopView } from './view.js';

// What a loop asks of a person. Its page and its dialogs show the same.

/** Those that the loop asks about or, of any other round, those that shipping it would allow. */
export function GuardedChanges(view: LoopView): JSX.Element | null {
  const { loop, round } = view;
  if (round && (!loop.request || round.n !== loop.round))
    return <DraftDiff view={view} round={round} only={round.guarded} />;
  const last = loop.rounds.at(-1);
  const patch = loop.requestDiff ?? '';
  // A diff that was cut would be counted as a smaller one.
  const isCut = last !== undefined && patch.length > LIMITS.diffChars / 2;
  return (
    <div class="stack tight">
      <WritersWords what="reason" text={loop.request?.reason || '(none given)'} />
      {isCut ? <DraftDiff view={view} round={last} only={loop.request?.paths} /> : <Diff patch={patch} />}
    </div>
  );
}

/** The question or the guarded changes that the loop waits on, or that the round on the screen holds. */
export function Request(view: LoopView): JSX.Element | null {
  const { loop, round } = view;
  if (asksQuestion(loop))
    return (
      <Section title="The writer's question">
        <p class="notice warn detail">{loop.request?.reason}</p>
      </Section>
    );
  if (!loop.request && !(loop.open && round?.guarded.length)) return null;
  return (
    <Section title="Guarded changes">
      <GuardedChanges {...view} round={loop.request ? undefined : round} />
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
