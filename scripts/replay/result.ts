import type { Loop } from '../../client/index.js';
import { isLockfile } from '../../lib/paths/names.js';
import type { OwnerAct } from './owner.js';

/** `unjudged` is a base on which no check ran, as when the set-up fails there. */
export type BaseState = 'green' | 'red' | 'unjudged';

export type Outcome =
  /** `lockfiles` are those that `setup` wrote again, and so differ from the real commit's. */
  | { kind: 'whole'; lockfiles: string[] }
  /** Approved, although the delivered tree is not the real commit's. */
  | { kind: 'part'; lockfiles: string[]; differing: string[] }
  | { kind: 'not-approved'; status: string; reason: string | null; detail: string | null; findings: string[] };

/** How one commit fared. */
export interface Result {
  commit: string;
  title: string;
  base: BaseState;
  acts: OwnerAct[];
  outcome: Outcome;
  dropped: string[];
  retired: string[];
  durationMs: number;
}

const FINDINGS_KEPT = 3;

export function baseStateOf({ base }: Loop): BaseState {
  if (base.gate === null) return 'unjudged';
  return base.gate === 'passed' ? 'green' : 'red';
}

/** Takes the paths in which the delivered commit differs from the real one, and those in which it differs from the base. */
export function approvedOutcome(fromReal: string[], fromBase: string[]): Outcome {
  // A lockfile that is still the base's was not written again: its change was lost.
  const lockfiles = fromReal.filter((path) => isLockfile(path) && fromBase.includes(path));
  const differing = fromReal.filter((path) => !lockfiles.includes(path));
  return differing.length === 0 ? { kind: 'whole', lockfiles } : { kind: 'part', lockfiles, differing };
}

export function unapprovedOutcome({ status, reason, detail, rounds, acts }: Loop): Outcome {
  const refusals = acts.filter(({ accepted }) => !accepted).map((act) => `${act.kind}: ${act.reason ?? 'no answer'}`);
  const blocking = (rounds.at(-1)?.findings ?? []).filter((finding) => finding.blocking).map(({ text }) => text);
  const findings = [...refusals, ...blocking].slice(0, FINDINGS_KEPT);
  return { kind: 'not-approved', status, reason, detail, findings };
}
