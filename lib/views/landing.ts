import { isDelivered } from '../../workflows/loop/status.js';
import { shellQuote, short } from '../common/text.js';
import type { LeftOut } from '../shipping/merging/spec.js';
import type { LoopSummary } from './loop.js';

/** A landing, as `land` gives it. */
export interface Landing {
  id: string;
  /** It is `waiting` while a gate of its own waits for a person, as after an edit of the rubric. */
  status: 'running' | 'waiting' | 'done' | 'cancelled' | 'failed';
  /** What it is doing, or waits for. */
  detail: string | null;
  /** The repository. */
  source: string;
  createdAt: string;
  onto: string;
  /** The commit of `onto` that it began at. */
  tip: string;
  /** Null until it is done, and where nothing landed. */
  branch: string | null;
  commit: string | null;
  landed: string[];
  left: LeftOut[];
  /** The loops whose commits stand in for those of landed ones. */
  repairs: { id: string; by: string }[];
  /** Whether `onto` was moved to `commit`. Null where that was not asked for. */
  updated: boolean | null;
  /** Every loop that it was given, in order. */
  results: LandingEntry[];
  /**
   * How `onto` stands to `commit` now, as git tells: it has the result, can be fast-forwarded to it, has moved on without
   * it, or has had some of it reverted. Null with no commit, and where git cannot tell.
   */
  target: 'landed' | 'behind' | 'moved' | 'reverted' | null;
  /** How often the gate was run on a combination. */
  gateRuns: number;
  warnings: string[];
}

export interface LandingEntry {
  id: string;
  /** The first line of its task. */
  title: string;
  state: 'queued' | 'landed' | 'left';
  /** Whether `onto` has it now. Null while the landing is under way, with no result, and where git cannot tell. */
  landed: boolean | null;
  /** Why it was left out, or needed a repair. */
  reason: string | null;
  /** Its repair, as that stands now. */
  repair: Pick<LoopSummary, 'id' | 'status' | 'reason'> | null;
}

/** Why `land --all` passes over a result that its target lacks. */
export const HOLDS = {
  superseded: 'continued by a later result',
  continued: 'being continued',
  review: 'only reviewed',
  unknown: 'git cannot tell if it has landed',
  reverted: 'reverted',
  'pull-request': 'on a pull request',
  overridden: 'overridden',
  'overridden-repair': 'its repair was overridden',
  deleted: 'its branch was deleted',
  'built-on': 'builds on one that is passed over',
  outdated: 'has not seen a later step of its plan',
};

export type Hold = keyof typeof HOLDS;

export function isOpen({ status }: Landing): boolean {
  return status === 'running' || status === 'waiting';
}

/** Whether the result is on the landing's branch alone. */
export function isOffTarget({ commit, target, updated, tip }: Landing): boolean {
  return commit !== null && (target === null ? !updated && commit !== tip : target !== 'landed');
}

export function passedTitleOf(landing: Landing): string {
  if (isOpen(landing)) return 'Passed so far';
  return isOffTarget(landing) ? 'Passed' : 'Landed';
}

/** Where the result is now. Words in backticks are code. Null where there is none. */
export function whereText(landing: Landing): string | null {
  const { commit, branch, onto, tip, target, updated } = landing;
  if (commit === null) return null;
  const result = `The result is commit \`${short(commit)}\``;
  const onBranch = `${result} on the branch \`${branch}\`.`;
  if (target === 'reverted') return `${onBranch} Some of it has since been reverted on \`${onto}\`.`;
  if (!isOffTarget(landing)) {
    if (commit === tip) return `\`${onto}\` had all of it already.`;
    return updated ? `${result}, and \`${onto}\` was moved to it.` : `${result}. \`${onto}\` has since taken it in.`;
  }
  if (updated) return `${onBranch} \`${onto}\` was moved to it, and no longer has it.`;
  return `${onBranch} \`${onto}\` ${target === 'moved' ? 'has moved on without it' : 'was not moved, and lacks it'}.`;
}

/** The results that another landing could bring onto the target. */
export function toLandAgain(landing: Landing): string[] {
  const { status, results, target } = landing;
  // Another try would end alike for one that was left out, unless its repair has been delivered since.
  const isWanted = ({ state, landed, repair }: LandingEntry): boolean =>
    landed === false &&
    (status !== 'done' || (state === 'landed' ? target !== 'reverted' : repair !== null && isDelivered(repair)));
  return results.filter(isWanted).map(({ id }) => id);
}

/** The commands that take the landing's own branch, where those can work. */
export function mergeCommandsOf(landing: Landing): string[] {
  const { id, onto, branch, target } = landing;
  if (!branch || !isOffTarget(landing) || target === 'reverted') return [];
  const merge = `git merge --ff-only --no-overwrite-ignore ${shellQuote(branch)}  # on ${onto}`;
  return [...(target === 'moved' ? [] : [merge]), `countersign pr ${id}`];
}

/** What a person would type next. */
export function nextCommandsOf(landing: Landing): string[] {
  const { id, onto, target, results } = landing;
  const waiting = results.flatMap(({ repair }) =>
    repair?.status === 'waiting' || repair?.status === 'escalated' ? `countersign status ${repair.id}` : [],
  );
  if (isOpen(landing)) return [...waiting, `countersign wait ${id}`];
  const again = toLandAgain(landing);
  const isMergeEnough = target !== 'moved' && again.every((one) => landing.landed.includes(one));
  const land = isMergeEnough ? [] : [`countersign land ${again.join(' ')} --onto ${shellQuote(onto)} --update`];
  return [...waiting, ...(again.length > 0 ? land : []), ...mergeCommandsOf(landing)];
}
