import type { OwnerAct } from './owner.js';
import type { Result } from './result.js';

export const TARGET_PERCENT = 95;

export interface Totals {
  commits: number;
  bases: { green: number; red: number; unjudged: number };
  /** Of the commits with a green base, those approved whole, by what it took of the owner. */
  whole: { all: number; alone: number; afterAllow: number; afterShip: number; afterBoth: number };
  /** `whole.all` as a share of the green bases. Null where there is none. */
  percent: number | null;
  /** On any base, since an approval in part is always a wrong result. */
  inPart: number;
  withNewLockfile: number;
  durationMs: number;
  met: boolean;
}

export function tally(results: Result[]): Totals {
  const withBase = (state: Result['base']): Result[] => results.filter(({ base }) => base === state);
  const green = withBase('green');
  const whole = green.filter(({ outcome }) => outcome.kind === 'whole');
  const after = (...acts: OwnerAct[]): number => whole.filter((result) => result.acts.join() === acts.join()).length;
  const percent = green.length === 0 ? null : (100 * whole.length) / green.length;
  const inPart = results.filter(({ outcome }) => outcome.kind === 'part').length;
  return {
    commits: results.length,
    bases: { green: green.length, red: withBase('red').length, unjudged: withBase('unjudged').length },
    whole: {
      all: whole.length,
      alone: after(),
      afterAllow: after('allow'),
      afterShip: after('ship'),
      afterBoth: after('allow', 'ship'),
    },
    percent,
    inPart,
    withNewLockfile: results.filter(({ outcome }) => outcome.kind === 'whole' && outcome.lockfiles.length > 0).length,
    durationMs: results.reduce((sum, { durationMs }) => sum + durationMs, 0),
    // A run with no green base has shown nothing.
    met: inPart === 0 && percent !== null && percent >= TARGET_PERCENT,
  };
}
