import type { JSX } from 'preact';
import { plural, some } from '../../../lib/common/text.js';
import { asksLast, type Round } from '../../../lib/views/loop.js';
import { leftToPerson, obstaclesOf } from '../../../lib/views/rounds.js';
import { type Field, type Offer, OPTIONAL_NOTE } from '../acts/offer.js';
import { Fold, Hash, Listed } from '../parts/text.js';
import { verdictsText } from '../words.js';
import { DraftDiff, GuardedChanges } from './asks.js';
import type { LoopView } from './view.js';

// The two acts that accept a draft, each with all that it accepts.

export function allow(view: LoopView, round: Round): Offer {
  const { path, loop, unable } = view;
  const isLast = asksLast(loop);
  return {
    label: isLast ? 'Allow and ship' : 'Allow',
    confirm: isLast ? 'Allow and ship it' : 'Allow these changes',
    style: 'primary',
    path: `${path}/allow`,
    target: { draft: round.draft },
    meaning: [loop.request, round.retired],
    unable: unable.ship,
    fields: [OPTIONAL_NOTE],
    explanation: isLast ? (
      <>
        <p>{deliveryOf(round, 'approved')}</p>
        <Accepted view={view} round={round} />
      </>
    ) : (
      <>
        <p>
          No judge has seen this yet. It lets the changes to {some(loop.request?.paths ?? [], 10)} be run: by the
          checks, and by the set-up, which has the network and your registry tokens. The draft <Hash of={round.draft} />{' '}
          is then judged whole, and may be approved with no further question.
        </p>
        <GuardedChanges {...view} round={round} />
      </>
    ),
  };
}

const MESSAGE: Field = { kind: 'text', name: 'message', label: 'Commit message (optional)' };

export function ship(view: LoopView, round: Round): Offer {
  const { path, loop, unable, obstacleKeys } = view;
  const ifApproved = loop.approvableRounds.includes(round.n);
  // A draft is shipped by its hash, as the last round that had it.
  const recordedAs = loop.rounds.findLast(({ draft }) => draft === round.draft) ?? round;
  const isLatest = recordedAs.n === loop.rounds.length;
  return {
    label: `Ship round ${round.n}${ifApproved ? '' : ' anyway'}`,
    confirm: ifApproved ? 'Ship it' : 'Override and ship',
    style: ifApproved ? 'primary' : 'danger',
    path: `${path}/ship`,
    target: { draft: round.draft },
    conditions: ifApproved ? { ifApproved } : { obstacles: obstacleKeys[recordedAs.n] },
    meaning: [obstacleKeys[round.n], recordedAs.n, isLatest],
    unable: unable.ship,
    fields: loop.base.commit && loop.hasWriter ? [OPTIONAL_NOTE, MESSAGE] : [OPTIONAL_NOTE],
    explanation: (
      <>
        <p>
          {deliveryOf(round, ifApproved ? 'approved' : 'overridden')}
          {recordedAs !== round && ` Round ${recordedAs.n} has the same files, and is recorded as the result.`}
          {!isLatest && ' The work of later rounds is left out.'}
        </p>
        {!ifApproved && <Listed tone="bad" title={whyOverridden(round)} texts={obstaclesOf(round)} always />}
        <Accepted view={view} round={round} />
      </>
    ),
  };
}

function deliveryOf({ draft, files }: Round, ending: string): JSX.Element {
  return (
    <>
      Delivers draft <Hash of={draft} />, which changes {plural(files.length, 'file')}, and ends the loop as {ending}.
    </>
  );
}

function whyOverridden({ passed, sentBack }: Round): string {
  if (sentBack.length > 0) return 'This draft was sent back.';
  return passed ? 'The rubric has been edited since this draft passed.' : 'This draft has not passed.';
}

/** What the judges found, and all that they leave to a person. The lists come first, so that no long diff hides one. */
function Accepted({ view, round }: { view: LoopView; round: Round }): JSX.Element {
  const { retired, guarded, testFiles } = round;
  return (
    <>
      <p class="muted">{verdictsText(round)}</p>
      <Listed tone="warn" title="The checks cannot tell:" texts={round.doubts} />
      <Listed tone="warn" title="The policy leaves this to you:" texts={leftToPerson(round)} />
      <Listed tone="warn" title={`It allows ${plural(guarded.length, 'guarded change')}:`} texts={guarded} />
      <Listed tone="warn" title={`It retires ${plural(retired.length, 'test')}:`} texts={retired} />
      {guarded.length > 0 && <GuardedChanges {...view} round={round} />}
      {retired.length > 0 && testFiles.length > 0 && (
        <Fold summary={<span>What it does to the tests</span>}>
          <div class="inside">
            <DraftDiff view={view} round={round} only={testFiles} />
          </div>
        </Fold>
      )}
    </>
  );
}
