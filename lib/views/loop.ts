import { type ActionName, commandFor, offeredActions } from '../../workflows/loop/actions.js';
import type { StepName } from '../../workflows/loop/decide.js';
import type { ActKind } from '../../workflows/loop/signals.js';
import type { Judge, LoopState, ShipMode } from '../../workflows/loop/state.js';
import type { LoopStatus, Reason, Status } from '../../workflows/loop/status.js';
import type { Delay } from '../common/delay.js';
import { shellQuote } from '../common/text.js';
import type { Finding, FindingState } from '../judging/verdicts/findings.js';
import type { Place } from '../judging/verdicts/place.js';
import type { CheckResult, EvidenceVerdict, JudgedItem } from '../judging/verdicts/verdict.js';
import type { WatchState } from '../shipping/forges/types.js';
import type { LoopSpec, SandboxKind } from '../spec/spec.js';

/** A loop as `list` gives it. */
export interface LoopSummary extends LoopStatus {
  id: string;
  /** The first line of the task. */
  title: string;
  /** What the loop waits for, or why it ended, in words. */
  detail: string | null;
  /** The step in flight. Round 0 is the base. `action` is what its agent did last. */
  step: { name: StepName; round: number; since: string; action: string | null } | null;
  /** What holds a running loop up, where that is neither an agent nor a check. */
  waitingFor: { what: Delay; since: string } | null;
  /** False for a review that repairs nothing. */
  hasWriter: boolean;
  /** The latest round that was begun. */
  round: number;
  maxRounds: number;
  /** Null when the cost of any call is not known. */
  costUsd: number | null;
  /** The repository, or the document's name. */
  source: string;
  resultRound: number | null;
  branch: string | null;
  commit: string | null;
  /** Whether its target has its result now. Null with no result, and where git cannot tell. */
  landed: boolean | null;
  /** Set where what has landed for it is a repair that a person shipped over objections: that repair's id. */
  overriddenRepair?: string;
  /** The id of the loop that this one goes on from. */
  continues: string | null;
  /** The latest loop that continues this one. */
  continuedBy: string | null;
  /** The address of its pull request. */
  pr: string | null;
  /** Set where that needs a person, as after a failed push: why, and what to do. */
  prProblem: string | null;
  createdAt: string;
  updatedAt: string;
}

/** A loop in full. */
export interface Loop extends LoopSummary {
  task: string;
  /** Where round 1 came from, if it was given. */
  from: string | null;
  /** The commit that its pull request's branch had, where it began from that. */
  head: string | null;
  /** The file that filled options in, and which. */
  defaults: { file: string; keys: string[] } | null;
  /** The loops that this one continues, oldest first, and itself last. Empty where it continues none. */
  chain: (Pick<LoopSummary, 'id' | 'status' | 'reason' | 'round' | 'commit' | 'costUsd'> & {
    from: string | null;
    notes: Note[];
  })[];
  /** Of this loop and all that it continues. */
  totalCostUsd: number | null;
  shipIt: ShipMode;
  budgetUsd: number;
  allowFailing: boolean;
  /** While it waits for an answer: the guarded paths that the writer changed, and its reason or its question. */
  request: { paths: string[]; reason: string } | null;
  /** The diff of those paths, for reading. */
  requestDiff: string | null;
  /** `id` and `path` are null for a built-in rubric. `pending` is the version of an undecided edit. */
  rubric: { id: string | null; label: string; path: string | null; version: string; pending: string | null };
  sandbox: SandboxKind | 'none' | null;
  warnings: string[];
  /** What a pass under this rubric does not show. */
  notCovered: string[];
  /** The delivered text of a document. */
  output: string | null;
  /** How the base fared, before any work. */
  base: { commit: string | null; score: number | null; gate: Round['gate']; checks: BaseCheck[] };
  rounds: Round[];
  /** What a person can do now, the likeliest first. */
  actions: Action[];
  /** The round that `ship` takes where none is named. */
  roundToShip: number | null;
  /** The rounds that `ship` would now deliver as approved. Any other would end the loop as overridden. */
  approvableRounds: number[];
  acts: Act[];
  /** Who closed the loop, by `cancel` or by `continue`. Null where nobody did, or the request came through Temporal. */
  cancelledBy: { name: string; at: string } | null;
  /** Of an escalated loop: the blocking findings of its best draft, and whether round 1 already had each. */
  survived: ({ id: string; text: string; sinceRoundOne: boolean } & Place)[];
  split: SplitTask[];
  /** The loops of its plan whose results its base holds. */
  builtOn: string[];
  /** Set by `status` where the branch that the loop is meant for has moved. `result` is null where there is no commit. */
  target: {
    branch: string;
    commits: number;
    result: 'merges' | 'conflicts' | 'landed' | null;
    conflicts: string[];
  } | null;
  /** All the loops that have worked on its pull request, oldest first. With none, the same as `chain`. */
  story: Loop['chain'];
  /** Null where its pull request has never been watched. `reports` say what it leaves alone, and why. */
  watch: { state: WatchState; budgetUsd: number; spentUsd: number | null; reports: string[] } | null;
  /** The loop in the Temporal UI, where that address is known. */
  url: string | null;
}

export type BaseCheck = Round['checks'][number] & {
  /** The last lines of its output, where it failed and is not hidden. */
  lastLines: string[];
};

export interface Round {
  n: number;
  draft: string;
  rubricVersion: string;
  /** What the writer said at the end, in its own words. No judge has seen it. */
  summary: string | null;
  /** Whether every judge that is due has spoken. */
  judged: boolean;
  /** Whether every judge passed it, and no person has sent it back. */
  passed: boolean;
  /** The notes that stand against it. */
  sentBack: Note[];
  score: number | null;
  threshold: number;
  gate: 'passed' | 'failed' | null;
  regressed: boolean;
  /** Paths whose changes were left out of the draft. */
  dropped: string[];
  /** Those of them that `--unprotect` would have let through. */
  openable: string[];
  /** Guarded paths whose changes the judges have seen, and no person has allowed. To ship the draft allows them. */
  guarded: string[];
  /** Tests that no longer hold the draft to what they held the base to. */
  retired: string[];
  /** What the gate cannot tell, and leaves to a person. */
  doubts: string[];
  /** Where it retires any: the test files that it changes. */
  testFiles: string[];
  /** The draft's tests that fail on the base's source, and so show the change. */
  shownBy: string[];
  files: string[];
  checks: Omit<CheckResult, 'excerpt'>[];
  evidence: EvidenceVerdict['files'];
  items: Omit<JudgedItem, 'maskedReason'>[];
  policy: {
    decision: 'approve' | 'reject';
    rating: number | null;
    rules: Omit<JudgedItem, 'maskedReason'>[];
    /** Why a person must look although no rule says so. */
    unseen: string | null;
  } | null;
  /** `file` and `line` are null where the judge named no place. */
  findings: (Pick<Finding, 'id' | 'kind' | 'blocking' | 'text' | 'forWriter' | 'forPublic'> &
    Place & { state: FindingState } & OfReviewer)[];
  /** Findings that no longer block: an owner has dismissed them, or the reviewers have withdrawn them. */
  dismissed: { id: string; title: string; by: string; note: string }[];
  withdrawn: { id: string; title: string; reason: string }[];
  /** Findings of the round before that a judge has now cleared. */
  fixed: { id: string; kind: Finding['kind']; text: string }[];
  costUsd: number | null;
}

/** Each is null for a finding that is no reviewer's, and the last two for one with no proof. */
interface OfReviewer {
  item: string | null;
  title: string | null;
  proof: string | null;
  proven: { draft: number; base: number } | null;
}

/** The findings that an owner could dismiss, of the draft that would be shipped. */
export function dismissible({ rounds, roundToShip }: Pick<Loop, 'rounds' | 'roundToShip'>): Round['findings'] {
  const round = rounds.find(({ n }) => n === roundToShip);
  return (round?.findings ?? []).filter(isDismissible);
}

export function isDismissible({ kind, blocking }: Round['findings'][number]): boolean {
  return kind === 'item' && blocking;
}

export interface Act {
  id: string;
  kind: ActKind;
  by: string;
  note: string | null;
  /** The draft or the rubric version that it names. */
  target: string | null;
  /** Null until a worker has looked at it. */
  accepted: boolean | null;
  /** Whether an owner's key signed it. */
  verified: boolean;
  /** Why it was refused. */
  reason: string | null;
  at: string;
}

export interface Note {
  by: string;
  note: string;
}

export interface SplitTask {
  task: string;
}

/** Something that a person can do to a loop now. */
export interface Action {
  name: ActionName;
  /** As it is typed. */
  command: string;
}

export function can({ actions }: Pick<Loop, 'actions'>, name: ActionName): boolean {
  return actions.some((action) => action.name === name);
}

type Standing = LoopSummary & {
  pruned: boolean;
  waitsOn?: string[] | null;
  spec: Pick<LoopSpec, 'contract' | 'rubricFile'>;
};

/** `state` is needed only of an open loop. */
export function actionsOn(loop: Standing, state: LoopState | null, hasFindings = false): Action[] {
  const isGate = loop.spec.contract.delivery.kind === 'landing';
  const canGoOn = !isGate && !loop.pruned && !loop.waitsOn && loop.status !== 'unchanged';
  const file = shellQuote(loop.spec.rubricFile?.path ?? '');
  const names = (): ActionName[] => {
    if (loop.continuedBy) return [];
    if (!loop.open || !state)
      return loop.status === 'escalated' && hasFindings && canGoOn ? ['continue', 'dismiss'] : ['continue'];
    return loop.reason === 'broken' || loop.waitsOn ? ['cancel'] : offeredActions(state);
  };
  return names()
    .filter((name) => name !== 'continue' || canGoOn)
    .map((name) => ({ name, command: commandFor(name, loop.id, file) }));
}

/** Null where the cost of any is not known. */
export function totalCostOf(loops: Pick<LoopSummary, 'costUsd'>[]): number | null {
  return loops.reduce<number | null>(
    (sum, { costUsd }) => (sum === null || costUsd === null ? null : sum + costUsd),
    0,
  );
}

/** The `detail` of a loop that waits only for an answer. */
export const HAS_QUESTION = 'The writer has a question.';

/** Whether a loop waits only for the answer to its writer's question, with nothing to allow. */
export function asksQuestion({ request }: Pick<Loop, 'request'>): boolean {
  return request !== null && request.paths.length === 0;
}

/** Whether every judge has seen the guarded changes that a loop asks to have allowed. */
export function asksLast({ request, rounds }: Pick<Loop, 'request' | 'rounds'>): boolean {
  const last = rounds.at(-1);
  return Boolean(request?.paths.length && last?.judged && last.gate !== null && last.guarded.length > 0);
}

/** A round's summary, unless those words already stand as the writer's request or as its reason for giving up. */
export function summaryToShow({ request, detail }: Loop, round: Round | undefined): string | null {
  const summary = round?.summary ?? null;
  return summary === request?.reason || summary === detail ? null : summary;
}

/** One union feeds the ledger, the terminal and the dashboard. Round 0 is the base. */
export type EventBody =
  | { kind: 'started' }
  | { kind: 'step'; step: StepName; round: number; attempt: number }
  | { kind: 'draft'; round: number; draft: string; files: number; dropped: string[] }
  | { kind: 'verdict'; round: number; judge: Judge; passed: boolean; summary: string; spentUsd: number }
  | { kind: 'attempt-failed'; step: StepName; round: number; message: string; detail: string }
  | { kind: 'act'; act: ActKind; id: string; by: string; accepted: boolean; reason: string | null }
  | { kind: 'warning'; text: string }
  | { kind: 'status'; status: Status; reason: Reason | null; open: boolean; detail: string | null };

export type LoopEvent = EventBody & { seq: number; loop: string; at: string };

export interface LogEntry {
  /** 0 for the base. */
  round: number;
  /** `setup`, `check:NAME`, `evidence`, `writer`, `reviewer`, `policy` or `split`. */
  name: string;
  text: string;
}

/** What the calls of one day, role, model and repository have cost. */
export interface SpendRow {
  /** Counts from 0. */
  day: number;
  role: string;
  model: string;
  source: string;
  usd: number;
  /** Calls whose price is not known, and which `usd` leaves out. */
  unpricedCalls: number;
}
