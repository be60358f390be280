import { plural } from '../../../lib/common/text.js';
import type { Landing } from '../../../lib/views/landing.js';
import type { Again, Landable, LandableLoop, ReadyResults } from '../../queries/landing-views.js';
import type { Field, Offer } from '../acts/offer.js';
import { Listed } from '../parts/text.js';
import { tail } from '../words.js';

// The ways to start a landing, to stop one, and to tidy up afterwards.

interface Terms {
  source: string;
  loops: LandableLoop[];
  /** Left out where the person may name one. */
  onto?: string;
  update?: boolean;
  repair?: boolean;
}

/** It names the very results that the person has read, and never "whatever is ready by then". */
function landing(label: string, terms: Terms, ontoField: Field[] = []): Offer {
  const { source, loops, onto, update = Boolean(onto), repair = true } = terms;
  const all = (key: 'along' | 'overridden' | 'discarded'): string[] => [...new Set(loops.flatMap((loop) => loop[key]))];
  const along = all('along').filter((id) => !loops.some((one) => one.id === id));
  return {
    label,
    confirm: 'Start the landing',
    style: 'primary',
    path: '/landings',
    target: { ids: loops.map(({ id }) => id), onto },
    fields: [
      ...ontoField,
      {
        kind: 'check',
        name: 'update',
        label: `Also move ${onto ?? 'that branch'} to the result`,
        checked: update,
      },
      {
        kind: 'check',
        name: 'repair',
        label: 'Have a writer repair what does not fit, which costs money',
        checked: repair,
      },
    ],
    explanation: (
      <>
        <p>
          Merges these on a new branch of <b>{tail(source)}</b>, in this order, and runs the checks on the combination.
          What cannot be made to fit is left out.
        </p>
        <ol class="to-land notice quiet listed" tabIndex={0} aria-label="Results">
          {loops.map(({ id, title }) => (
            <li key={id}>
              {title} <small>{id}</small>
            </li>
          ))}
        </ol>
        <Listed tone="warn" title="These land with them, unless they have already:" texts={along} />
        <Listed tone="warn" title="These were shipped against their judges:" texts={all('overridden')} />
        <Listed tone="warn" title="Somebody has reverted these, or deleted their branches:" texts={all('discarded')} />
      </>
    ),
  };
}

export function landPicked(loops: LandableLoop[], onDone: () => void): Offer {
  const targets = [...new Set(loops.flatMap(({ target }) => target ?? []))];
  const placeholder = targets.length > 1 ? `Name one, such as ${targets[0]}` : (targets[0] ?? 'The default branch');
  const offer = landing(`Land ${plural(loops.length, 'result')}`, { source: loops[0]?.source ?? '', loops }, [
    { kind: 'line', name: 'onto', label: 'Onto the branch', placeholder },
  ]);
  return { ...offer, onDone };
}

export function landAll({ source, target, loops }: ReadyResults): Offer {
  const label = `Land ${loops.length > 1 ? `all ${loops.length}` : 'it'} on ${target}`;
  return { ...landing(label, { source, loops, onto: target }), subject: source };
}

export function landAgain({ source, onto }: Landing, again: Again): Offer {
  return landing('Land again', { source, onto, ...again });
}

export function prune(branches: Landable['prunable']): Offer {
  return {
    label: branches.length > 1 ? `Delete ${branches.length} branches` : 'Delete 1 branch',
    confirm: 'Delete',
    style: 'danger',
    subject: 'branches',
    path: '/landings/prune',
    conditions: { ids: branches.map(({ id }) => id) },
    explanation: (
      <>
        <p>Countersign made these branches, and their results have landed. Their commits are kept.</p>
        <Listed tone="quiet" texts={branches.map(({ source, branch }) => `${tail(source)}: \`${branch}\``)} />
      </>
    ),
  };
}

export function cancel(path: string): Offer {
  return {
    label: 'Cancel landing',
    confirm: 'Cancel the landing',
    style: 'danger',
    path: `${path}/cancel`,
    explanation: <p>Stops it, and makes no branch. The results stay on their own branches.</p>,
  };
}
