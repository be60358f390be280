import { plural } from '../../../lib/common/text.js';
import type { Round } from '../../../lib/views/loop.js';
import { leftToPerson, obstaclesOf } from '../../../lib/views/obstacles.js';
import { type Field, type Offer, OPTIONAL_NOTE } from '../acts/offer.js';
import { Listed } from '../parts/listed.js';
import { Hash } from '../parts/text.js';
import type { LoopView } from './view.js';

const MESSAGE: Field = { kind: 'text', name: 'message', label: 'Commit message (optional)' };

export function ship({ path, loop, unable, obstacleKeys }: LoopView, round: Round): Offer {
  const ifApproved = loop.approvableRounds.includes(round.n);
  const obstacles = obstaclesOf(round);
  const toDecide = leftToPerson(round);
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
    meaning: [obstacles, toDecide, round.retired, recordedAs.n, isLatest],
    unable: unable.ship,
    fields: loop.base.commit && loop.hasWriter ? [OPTIONAL_NOTE, MESSAGE] : [OPTIONAL_NOTE],
    explanation: (
      <>
        <p>
          Delivers draft <Hash of={round.draft} />, which changes {plural(round.files.length, 'file')}, and ends the
          loop as {ifApproved ? 'approved' : 'overridden'}.
          {recordedAs !== round && ` Round ${recordedAs.n} has the same files, and is recorded as the result.`}
          {!isLatest && ' The work of later rounds is left out.'}
        </p>
        <Listed tone="warn" title={`It retires ${plural(round.retired.length, 'test')}:`} texts={round.retired} />
        <Listed tone="warn" title="The policy leaves this to you:" texts={toDecide} />
        {!ifApproved && <Listed tone="bad" title={whyOverridden(round)} texts={obstacles} always />}
      </>
    ),
  };
}

function whyOverridden({ passed, sentBack }: Round): string {
  if (sentBack.length > 0) return 'This draft was sent back.';
  return passed ? 'The rubric has been edited since this draft passed.' : 'This draft has not passed.';
}
