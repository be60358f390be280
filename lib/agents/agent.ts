import type { WorkPart } from '../judging/parts.js';
import type { Convention } from '../workspace/drafts/conventions.js';
import type { Identified } from '../judging/verdicts/defects.js';
import type { Answer, CheckResult, Defect, EvidenceFile, RetiredTest } from '../judging/verdicts/verdict.js';
import type { Item } from '../rubric/rubric.js';
import type { Effort, Source } from '../spec/spec.js';
import type { SplitTask } from '../views/loop.js';
import type { ProgramAccess } from '../workspace/commands/confine.js';
import type { Dropped } from '../workspace/draft.js';
import type { CommandResult } from '../workspace/sandbox/command.js';
import type { Call } from './registry.js';

// What an agent is asked, what it may use, and what it returns.

/** What one attempt of an agent works with. */
export interface Session {
  loopId: string;
  round: number;
  /** The workspace's root. For a policy and for a split it is an empty folder. */
  root: string;
  /** Aborted when the step is cancelled: stop at once, and throw its reason. */
  signal: AbortSignal;
  /** The step timeout. At it a writer returns with its work so far; a reviewer has failed an attempt. */
  timeoutMs: number;
  /** Null leaves it to the model. */
  effort: Effort | null;
  journal: Journal;
  /** Runs a program in the workspace, with the network, in the sandbox where there is one. Throws when cancelled. */
  run(command: AgentCommand): Promise<CommandResult>;
  /** Provides an empty temporary folder outside every workspace. */
  withScratch<T>(use: (dir: string) => Promise<T>): Promise<T>;
}

export interface AgentCommand {
  shell: string;
  input: string;
  /** Added to the worker's variables. */
  env: Record<string, string>;
  /**
   * Gives the program its own home and login files. Without it, it shares the workspace's home and temp folder, and
   * sees every known agent's login.
   */
  programAccess?: ProgramAccess;
  /** Aborting it kills the program. `run` then returns a result and does not throw. */
  stop?: AbortSignal;
  /** Called with each line of standard output as it comes, however long the whole is. */
  onLine?: (line: string) => void;
  /** How much of standard output the result keeps. Default: as much as of a log. */
  stdoutBytes?: number;
  /** Called with each line of standard output and standard error. Very long lines are cut. */
  onAnyLine?: (line: string) => void;
}

/**
 * An agent's memory across attempts, and its budget. Entries are append-only JSON. Each write already retries through
 * an outage of the ledger, so callers must not retry one.
 */
export interface Journal {
  /** What earlier attempts at this same step saved, oldest first. */
  load(): Promise<unknown[]>;
  /** Throws a StepError where the budget is spent or the account is under a limit. Resolves to the dollars left. */
  beforeCall(): Promise<number>;
  /** Saves what a call has spent so far, in case of a crash. The next estimate, or saved call, takes its place. */
  estimate(call: Call): Promise<void>;
  /** Saves the given parts together. `checkpoint` also saves the writer's files, for its next attempt. */
  save(record: { call?: Call; entry?: unknown; checkpoint?: boolean }): Promise<void>;
  /** Keeps readable text for `countersign log`. A follower sees it within a moment. */
  log(text: string): Promise<void>;
  /** Says in one line what the agent is doing now, as in "run npm test". */
  announce(action: string): void;
  /** Adds to the loop's warnings. Each is given once. */
  warn(text: string): Promise<void>;
}

/** The work, as both writer and reviewer are told of it. */
export interface Subject {
  task: string;
  /** The file's name, in a document loop. */
  document: string | null;
  /** The folder of a monorepo that the work is in, or ''. */
  dir: string;
  /** How long the visible checks last took. */
  checksMs?: number;
}

export function subjectOf(task: string, source: Source): Subject {
  return {
    task,
    document: source.kind === 'document' ? source.name : null,
    dir: source.kind === 'repo' ? source.dir : '',
  };
}

/** What a writer can do in its workspace, besides reading and editing files. */
export interface WorkspaceTools {
  /** Runs a shell command with a check's rights, and describes the result. Null if commands cannot be confined. */
  run: ((command: string, timeoutMs: number) => Promise<string>) | null;
  /** Whether those commands have the network. */
  hasNetwork: boolean;
  /** Runs the visible checks on the work so far, and says how they went. Null where there are none. */
  check: (() => Promise<string>) | null;
  /** The files that the writer has changed in this step, by the checkpoints of all its attempts. */
  editedPaths(): Promise<string[]>;
}

/** A writer's question or its reason for giving up, with an owner's answer. */
export interface Exchange {
  kind: 'asked' | 'gave-up';
  said: string;
  answer: string;
}

export interface WriteRequest extends Subject {
  round: number;
  maxRounds: number;
  conventions: Convention[];
  /** The paths of those that hold in other folders. */
  otherConventions?: string[];
  /** The base's files. */
  files: string[];
  workspaceTools: WorkspaceTools;
  /** Whether a person can be asked a question. */
  canAsk: boolean;
  exchanges: Exchange[];
  /** Whether the writer has begun this round before, and an owner has since answered it. */
  isResumed: boolean;
  /** Set where the loop began with a draft. A repair is committed on top of its author's commits. */
  given?: { isRepair: boolean };
  /** The rubric's Markdown, with no front matter. Empty where no reviewer judges. */
  rubricBody: string;
  /** The checks that are not hidden. */
  checks: { name: string; run: string }[];
  /** The JSON Schema that a document must satisfy. */
  schema: string | null;
  /** In round 1, what already fails on the base. In later rounds, the findings against the last draft. */
  findings: { blocking: boolean; text: string }[];
  /** The score before and after, where the last round lowered it. */
  regression: { from: number; to: number } | null;
  /** What the draft in the workspace has changed so far. */
  changedFiles: string[];
  diff: string;
  /** What the writer said when it last finished. */
  lastSummary: string | null;
  /** Changes of the last round that were left out, and why. */
  dropped: { path: string; reason: string }[];
  /** An owner's note, where the draft was sent back. */
  note: string | null;
  /** The guarded paths that an owner has just refused. The rest of this round's work is in the workspace. */
  refused?: string[];
  /** What the writer may change. */
  paths?: PathRules;
  /** Whether what fails on the base may go on failing. */
  allowFailing?: boolean;
  /** Why a path (relative to the root, with `/`) may not be changed, or null if it may. */
  refusal: (path: string) => string | null;
}

export interface PathRules {
  /** Globs, besides the rubric and submodules. */
  locked: string[];
  /** The only globs that can be changed, or null. */
  writable: string[] | null;
  /** Globs that an owner has opened. */
  opened: string[];
  /** Globs of guarded paths that an owner has allowed in advance. */
  allowed: string[];
  /** The guarded files that the base has near its top, as examples. */
  guarded: string[];
}

export type WriteResult =
  /** `said` is its last message, which people see as its summary. No judge sees it. */
  | { ending: 'done'; said?: string }
  | { ending: 'turn-limit' | 'timeout' }
  /** `reason` is the writer's own: why it gave up, or its question. */
  | { ending: 'gave-up' | 'asked'; reason: string };

export interface ReviewRequest extends Subject {
  /** A policy is a review with hidden items and no tools. */
  role: 'reviewer' | 'policy';
  /** The whole Markdown that the items come from. */
  context: string;
  items: Item[];
  /**
   * The whole diff against the base or, in a document loop, the document's text. Empty where the base itself is
   * judged. Without `part`, the prompt shows its first `LIMITS.diffChars`.
   */
  work: string;
  /** Set where the work is reviewed in several parts: the one to show. They count from 1. */
  part?: WorkPart & { number: number; of: number };
  /** It only keeps the conversations apart. The reviewer is not told. */
  isSecondReading?: boolean;
  /** The file that holds all of `work`, relative to the root. A policy reviewer has no such file. */
  workPath: string;
  changedFiles: string[];
  /** The results of the checks that are not hidden. */
  checks: { name: string; run: string; passed: boolean; tests?: CheckResult['tests'] }[];
  facts?: DraftFacts;
  conventions?: Convention[];
  evidence: EvidenceFile[];
  /** Where the same files are, relative to the root. */
  evidenceDir: string;
  /** Set where the reviewer may run commands. It runs one on a throwaway copy, and says how that went. */
  run?: (on: 'draft' | 'base', command: string, timeoutMs: number) => Promise<string>;
  /** Whether a FAIL's proof would be run. */
  takesProofs?: boolean;
  /** Set where the reviewer is asked a second time: its findings whose proofs did not show the fault. */
  unproven?: (Defect & { item: string })[];
  /** Set where the reviewer is asked about earlier findings, after its verdict. Those are then the `items`. */
  earlier?: { findings: Identified[]; fresh: Identified[] };
  /** The findings that an owner has dismissed. */
  dismissed?: { finding: string; note: string }[];
  /** What was wrong with each earlier answer to this same request, oldest first. */
  faults?: string[];
}

/** What the gate found out about a draft that its diff does not show. */
export interface DraftFacts {
  retired: RetiredTest[];
  /** The diff of the test paths alone, where a test is retired. */
  testDiff: string;
  shownBy: string[];
  stillFailing: string[];
  doubts: string[];
  dropped: Dropped[];
  /** Changed paths that an owner has opened. */
  opened: string[];
  /** Changed paths that are guarded: a person has yet to be asked, has allowed this content, or has allowed any. */
  guarded: string[];
  allowed: string[];
  allowedInAdvance: string[];
  /** Those that the workspace has as the base does. */
  heldBack?: string[];
  binaryFiles: string[];
}

export interface SplitRequest extends Subject {
  /** The findings against the best draft, as the writer saw them. */
  findings: string[];
  changedFiles: string[];
  /** Why the writer gave up, where it did. */
  gaveUp?: string;
  /** What was wrong with each earlier answer to this same request, oldest first. */
  faults?: string[];
}

export interface PlanRequest extends Subject {
  /** The base's files. */
  files: string[];
  /** The commands of the checks that are not hidden. */
  checks: string[];
  conventions: Convention[];
  /** What was wrong with each earlier answer to this same request, oldest first. */
  faults?: string[];
}

export interface PlanStep {
  id: string;
  task: string;
  /** The ids of earlier steps. */
  after: string[];
}

/** Agents report a failure by throwing a StepError. */
interface Writer {
  write(request: WriteRequest, session: Session): Promise<WriteResult>;
}

export interface Reviewer {
  /** Resolves only to a complete answer. A partial or unreadable one is a StepError of kind `retry`. */
  review(request: ReviewRequest, session: Session): Promise<Answer>;
}

export interface Agent extends Writer, Reviewer {
  /** Agents with one account share a provider's limits. It is a hash, never a key. */
  account: string;
  /** Reads the workspace, and changes nothing that is kept. */
  plan(request: PlanRequest, session: Session): Promise<PlanStep[]>;
  /** Absent from a `command:` agent. */
  split?(request: SplitRequest, session: Session): Promise<SplitTask[]>;
}

/** How many replies a model gets for one step. */
export const TURNS = { writer: 100, reviewer: 40, policy: 3, split: 3, plan: 40 } as const;

/** The roles that read a workspace, and change nothing. */
export const READS_FILES: (keyof typeof TURNS)[] = ['reviewer', 'plan'];

/** The longest delay that a timer can hold. */
export const MAX_TIMER_MS = 2 ** 31 - 1;
